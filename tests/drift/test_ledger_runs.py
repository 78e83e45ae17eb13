"""The ledger, the scope file and real logs, through the commands."""

import re
import shlex
from pathlib import Path

import pytest

from evaldrift.app import cli
from tests.running import DEMO, read_rows, run, run_action, write_rows

EVAL = read_rows(DEMO / "eval.jsonl")
HEALTHY, DRIFTED = (
    [row["query"] for row in read_rows(DEMO / f"prod-{name}.jsonl")]
    for name in ("healthy", "drifted")
)
WATCH = [text for text in DRIFTED if "watch" in text]
SEAT = [text for text in DRIFTED if "child seat" in text]


def dated(texts, day):
    return [{"query": text, "timestamp": day} for text in texts]


def with_status(found, status):
    return [entry for entry in found.drift["ledger"] if entry["status"] == status]


def scope(**lists):
    Path(".evaldrift").mkdir(exist_ok=True)
    text = "".join(f"{key}:\n" + "".join(f'  - "{x}"\n' for x in own) for key, own in lists.items())
    Path(".evaldrift/scope.yml").write_text(text)


def test_the_headline_is_the_sum_of_the_ledger_and_each_line_can_be_checked():
    found = run(eval=EVAL, prod=DRIFTED)
    missing, ids = with_status(found, "missing"), {row["id"] for row in EVAL}
    total = sum(entry["share"] for entry in missing) + found.drift["scattered"]
    assert total == pytest.approx(found.drift["uncovered"]["share"], abs=1e-5)
    assert [topic["name"] for topic in found.drift["topics"]] == [x["name"] for x in missing]
    assert all(not x["eval_ids"] and x["nearest"][0]["id"] in ids for x in missing)
    assert all(set(x["eval_ids"]) <= ids and x["eval_ids"] for x in with_status(found, "covered"))
    names = [entry["name"] for entry in found.drift["ledger"]]
    assert len(names) == len(set(names)) and "90% interval" in found.summary


def test_too_little_traffic_shows_no_estimate_and_says_what_would_end_that():
    found = run(eval=EVAL, prod=HEALTHY[:30])
    assert [found.drift[key] for key in ("verdict", "uncovered", "overlap")] == [
        "unknown",
        None,
        None,
    ]
    assert "give about 270 more queries" in found.summary and not found.drift["ledger"]


def test_aging_is_no_green_tick():
    found = run(eval=EVAL, prod=HEALTHY[:450] + WATCH + SEAT)
    assert (found.code, found.drift["verdict"], found.report["status"]) == (0, "aging", "warn")


def test_a_topic_that_grows_is_marked():
    prod = dated(HEALTHY[:300] + SEAT, "2026-03-01") + dated(
        HEALTHY[300:] + SEAT + WATCH, "2026-03-09"
    )
    found = run(eval=EVAL, prod=prod, as_of="2026-03-10")
    rising = [entry["name"] for entry in found.drift["ledger"] if entry["rising"]]
    assert rising and all("watch" in name for name in rising) and "↑" in found.summary


def test_eval_topics_that_nobody_asks_about_are_listed():
    found = run(eval=EVAL, prod=[text for text in HEALTHY if "dock" not in text])
    assert any("dock" in topic["name"] for topic in found.drift["retired_topics"])
    assert not run(eval=EVAL, prod=HEALTHY).drift["retired_topics"]


def test_a_year_s_log_is_judged_on_its_latest_month():
    settings = {"eval": EVAL, "as_of": "2026-12-01"}
    prod = dated(HEALTHY * 4, "2026-03-01") + dated(WATCH + SEAT + HEALTHY[:80], "2026-11-30")
    assert run(prod=prod, **settings).code == 1
    assert run(prod=prod, window="all", **settings).drift["verdict"] == "fresh"


@pytest.mark.parametrize(
    "prod, cause",
    [
        (dated(HEALTHY, "2025-01-01") + dated(HEALTHY[:1], "2099-01-01"), "days old"),
        ([*HEALTHY[:300], *({"utterance_v2": text} for text in HEALTHY * 4)], "2,400 of the log's"),
    ],
)
def test_old_or_mostly_unread_traffic_earns_no_verdict(prod, cause):
    found = run(eval=EVAL, prod=prod)
    assert (found.drift["verdict"], found.report["status"]) == ("unknown", "warn")
    assert cause in found.summary.partition("<details>")[0] and "Fresh" not in found.summary


def test_old_traffic_can_still_show_a_stale_set():
    assert run(eval=EVAL, prod=dated(DRIFTED, "2025-01-01")).drift["verdict"] == "stale"


def test_rows_without_labels_cover_nothing_while_others_have_them():
    pasted = [
        {"id": f"new-{n}", "query": text, "relevant_ids": None}
        for n, text in enumerate(DRIFTED[:150])
    ]
    found = run(eval=EVAL + pasted, prod=DRIFTED)
    assert (
        found.drift["verdict"] == "stale" and "150 eval queries cannot be scored" in found.summary
    )
    bare = [row["query"] for row in EVAL + pasted]
    assert run(eval=bare, prod=DRIFTED).drift["verdict"] == "fresh"


def test_unlabelled_rows_do_not_shift_the_weights_of_the_others():
    results, pasted = DEMO / "results.jsonl", [{"id": "new", "query": WATCH[0]}]
    weighted = [
        run(eval=rows, prod=HEALTHY, results=results, max_unscored=1).gate["weighted_mean"]
        for rows in (EVAL, pasted + EVAL)
    ]
    assert weighted[0] == pytest.approx(weighted[1])


def test_the_suggested_command_runs_as_printed_and_reaches_fresh(shared_cache):
    Path("my logs").mkdir()
    rows = [{"said": text, "env": "prod", "ts": "2026-03-01"} for text in DRIFTED]
    settings = {"query_field": "said", "where": "env = prod", "window": "7d", "as_of": "2026-03-02"}
    found = run(eval=EVAL, prod=write_rows("my logs/it's.jsonl", rows), **settings)
    label, suggested = re.findall(r"`evaldrift ([^`]+)`", found.summary)
    assert label.split()[1:] == suggested.split()[1:-1]
    assert cli.main(shlex.split(suggested), {"EVALDRIFT_CACHE": str(shared_cache)}) == 0
    labelled = [row | {"relevant_ids": ["page"]} for row in read_rows("to-label.jsonl")]
    assert (
        len(labelled) < 30 and run(eval=EVAL + labelled, prod=DRIFTED).drift["verdict"] == "fresh"
    )


def test_a_secret_in_a_suggested_command_is_a_placeholder(platform):
    url = platform.serve("prod.jsonl", (DEMO / "prod-drifted.jsonl").read_text())
    found = run(eval=EVAL, prod=url, auth_header="Bearer hush")
    assert '--prod="$PROD_URL" --auth-header="$AUTH_HEADER"' in found.summary
    assert "hush" not in found.published() and "url-secret" not in found.published()


def test_out_of_scope_traffic_is_shown_and_leaves_the_denominator():
    before = run(eval=EVAL, prod=HEALTHY + WATCH + SEAT * 2)
    scope(**{"Out of scope": SEAT[:12]})
    after = run(eval=EVAL, prod=HEALTHY + WATCH + SEAT * 2)
    excused = sum(entry["share"] for entry in with_status(after, "out_of_scope"))
    assert after.drift["out_of_scope"] == pytest.approx(excused) == pytest.approx(0.13, abs=0.01)
    assert after.drift["uncovered"]["share"] == pytest.approx(len(WATCH) / 669, abs=0.01)
    assert (before.drift["verdict"], after.drift["verdict"]) == ("aging", "fresh")
    assert "13% of all traffic is out of scope" in after.summary


def test_a_phrase_rules_on_its_topic_alone():
    scope(covered=["can I get a child seat for my toddler"], missing=["why was I charged twice"])
    about_seats = EVAL[0] | {"id": "kids", "query": "Is there equipment for carrying kids?"}
    found = run(eval=[*EVAL, about_seats], prod=DRIFTED)
    ruled = {entry["status"]: entry["name"] for entry in found.drift["ledger"] if entry["ruled"]}
    assert "seat" in ruled["covered"] and "charged" in ruled["missing"]
    scope(**{"out-of-scope": ["recipes for lentil soup"]})
    assert run(eval=EVAL, prod=DRIFTED).drift["out_of_scope"] == 0


def test_a_pull_request_that_edits_the_scope_is_told_what_that_excuses(platform):
    path = Path("scope.yml").absolute()
    settings = {"eval": EVAL, "prod": DRIFTED, "scope": path, "state": "artifact:s"}
    path.write_text("covered: []")
    run_action(platform, **settings)
    path.write_text("out-of-scope:\n" + "".join(f'- "{text}"\n' for text in WATCH))
    found = run_action(platform, "pull_request", **settings)
    assert "now excuse 12% of traffic, against 0% before" in found.summary.partition("<details>")[0]


@pytest.mark.parametrize(
    "text, cause",
    [
        ("coverd:\n- a", "scope.yml:1: `coverd` is not"),
        ("missing: []\ncovered: a phrase", "scope.yml:2: expected a list"),
        ("covered: [a]\nmissing: [A]", "scope.yml:2: a phrase of this list is in another"),
        ("covered: [a]\ncovered: [b]", "there twice"),
    ],
)
def test_a_faulty_scope_file_is_named_with_its_line(text, cause):
    Path("scope.yml").write_text(text)
    assert cause in run(eval=EVAL, prod=HEALTHY, scope="scope.yml").report["error"]


def test_an_expected_answer_is_a_label_too():
    written = [{"query": row["query"], "expected_output": "See the help page."} for row in EVAL]
    pasted = [{"query": text, "expected_output": ""} for text in DRIFTED[:150]]
    assert run(eval=written + pasted, prod=DRIFTED).drift["verdict"] == "stale"
