import re
from xml.etree import ElementTree

import pytest

from tests.gate.queries import gate, remembered, rows
from tests.running import DEMO, read_rows, run, run_action

EVAL, DRIFTED = read_rows(DEMO / "eval.jsonl"), read_rows(DEMO / "prod-drifted.jsonl")


def screen(found):
    return found.summary.partition("<details>")[0].strip()


def scores(level, **more):
    return [{"id": row["id"], "mrr": level, **more} for row in EVAL]


def test_the_worst_day_fits_on_one_screen():
    prod = [row | {"ts": "2026-01-01"} for row in DRIFTED] + [{"query": ""}] * 60
    new, old = scores(0.3, toxicity=0.9)[3:], scores(0.9, toxicity=0.0)
    found = run(eval=EVAL, prod=prod, results=new, baseline=old, clusters=20, max_unscored=5)
    assert len(screen(found).splitlines()) <= 25
    assert all(
        word in screen(found) for word in ("Blocked", "Stale", "Traffic not covered", "**Next:**")
    )
    assert "\n### " not in found.summary


def test_a_floor_failure_is_in_the_headline_and_one_row():
    found = gate(rows(mrr=lambda i: 0.9 if i % 5 else 0.43))
    assert screen(found).partition("| Query |")[0].count("0.43") == 2


def test_a_cluster_that_gained_has_no_cross_beside_its_gain():
    found = gate(
        rows(mrr=lambda i: 0.9 if i % 5 else 0.6),
        baseline=rows(mrr=lambda i: 0.9 if i % 5 else 0.5),
    )
    assert "| `c0` | 20 | 0.60 ❌ | 0.50 | +10.0 ✅ |" in found.summary


def test_a_pull_request_leads_with_what_the_change_did(platform):
    settings = {
        "eval": EVAL,
        "prod": DRIFTED,
        "results": scores(0.9),
        "baseline": scores(0.9),
        "fail_on": "regression",
    }
    change, push = (run_action(platform, event, **settings) for event in ("pull_request", "push"))
    assert change.report["headline"] == "Ship: no regression in this change"
    assert "The eval set is Stale" in screen(change) and push.report["headline"].startswith("Stale")


def test_the_trend_is_drawn_from_the_third_run_and_backed_by_a_table():
    summaries = [remembered(rows(mrr=x)).summary for x in (0.8, 0.85, 0.9)]
    assert ["```mermaid" in summary for summary in summaries] == [False, False, True]
    assert "line [0.8000, 0.8500, 0.9000]" in summaries[2] and "| 0.85 `mrr` |" in summaries[2]


def test_the_treemap_s_areas_are_shares_of_traffic():
    found = run(eval=EVAL, prod=DRIFTED)
    svg = ElementTree.fromstring(
        re.search("<svg.*?</svg>", (found.out / "report.html").read_text())[0]
    )
    areas = {"missing": 0, "covered": 0}
    for tile in svg.iter("rect"):
        areas[tile.get("class")] += float(tile.get("width")) * float(tile.get("height")) / 880 / 440
    share = found.drift["uncovered"]["share"]
    assert areas == pytest.approx({"missing": share, "covered": 1 - share}, abs=0.005)
