"""Whole runs, held to the figures and statuses that they last gave. Two are held word for word.

After a change that is meant to move them, run this with EVALDRIFT_REFREEZE=1 and read the diff.
The commit that refreezes must say which figures moved, and why.
"""

import json
import os
import random
from pathlib import Path

import pytest
import yaml

from tests.running import DEMO, command, ranked, read_rows, scored

FIXTURES = Path(__file__).parent / "fixtures"
FORMATS = FIXTURES / "formats"
FROZEN = FIXTURES / "frozen"
STEADY = {"billing": [0.9] * 6, "login": [0.8] * 6, "misc": [0.75] * 2}
FELL = {"billing": [0.8] * 6, "login": [0.8] * 6, "misc": [0.75] * 2}


def demo(name, step=1):
    return read_rows(DEMO / f"{name}.jsonl")[::step]


def noisy(seed, drop):
    rng = random.Random(seed)
    levels = {"billing": 0.85 - drop, "login": 0.8, "export": 0.9}
    return scored(
        {name: [round(rng.gauss(x, 0.04), 3) for _ in range(8)] for name, x in levels.items()}
    )


def answered(fee):
    return [
        {
            "id": item,
            "question": f"What does a {item} cost?",
            "cluster": "prices",
            "contexts": [f"A {item} costs 4 euros."],
            "reference_contexts": [f"A {item} costs 4 euros."],
            "answer": f"The price of a {item} is {fee} euros."
            if item != "map"
            else "I don't know.",
        }
        for item in ("helmet", "lock", "basket", "bell", "pump", "map")
    ]


def logged(level):
    rng = random.Random(0)
    return [
        {
            "query": row["query"],
            "timestamp": f"2026-03-{1 + n // 100:02}",
            "reranker_score": round(rng.gauss(0.7 if n < 1000 else level, 0.1), 3),
        }
        for n, row in enumerate(demo("prod-healthy", 3) * 11)
    ]


def waivers():
    Path("w.yml").write_text("- {cluster: billing, reason: known, expires: 2026-04-01}")
    return "w.yml"


NO_MODEL = {"model": "none"}
REMEMBERED = {"model": "none", "state": "state"}
# Each is a list of runs, one after another in one folder.
RUNS = {
    "healthy": lambda: [{"eval": demo("eval", 2), "prod": demo("prod-healthy", 2)}],
    "drifted": lambda: [
        {"eval": demo("eval", 2), "prod": demo("prod-drifted", 2), "results": demo("results", 2)}
    ],
    "words": lambda: [
        {"eval": demo("eval"), "prod": demo("prod-drifted"), "verdict_from": "words", **NO_MODEL}
    ],
    "k-means": lambda: [
        {"eval": demo("eval", 4), "results": demo("results", 4), "clusters": 8, "state": "state"},
        {
            "eval": demo("eval", 4)[3:],
            "results": demo("results", 4),
            "clusters": 8,
            "state": "state",
        },
    ],
    "trec": lambda: [
        {
            "eval": FORMATS / "eval/trec_topics.tsv",
            "results": FORMATS / "results/trec.run",
            "qrels": FORMATS / "results/trec.qrels",
            "name": "trec",
            "metric": "nDCG@10, AP, P@5",
            "min_score": "0.4, p@5=0.2",
            **NO_MODEL,
        }
    ],
    "promptfoo": lambda: [{"results": FORMATS / "results/promptfoo_results.json", **NO_MODEL}],
    "noise": lambda: [{"results": noisy(1, 0.12), "baseline": noisy(2, 0), **NO_MODEL}],
    "waived": lambda: [
        {"results": scored(STEADY), **REMEMBERED},
        {"results": scored(FELL), "waivers": waivers(), **REMEMBERED},
    ],
    "accepted": lambda: [
        {"results": scored(STEADY), **REMEMBERED},
        {"results": scored(FELL), "accept_regression": "cheaper", **REMEMBERED},
    ],
    "not-blocking": lambda: [
        {
            "results": [ranked(f"q{n}", 3) for n in range(6)],
            "baseline": [ranked(f"q{n}", 1) for n in range(6)],
            "prod": "absent.jsonl",
            "fail_on": "regression/ndcg@10",
            **NO_MODEL,
        }
    ],
    "answers": lambda: [{"eval": answered(4), "results": answered(9), "baseline": answered(4)}],
    "reranker": lambda: [{"eval": demo("eval", 4), "prod": logged(0.6), **REMEMBERED}],
    "error": lambda: [{"results": [{"id": "a", "tone": 1, "style": 0.5}], **NO_MODEL}],
}


WITH_WHOLE_SUMMARY = ("drifted", "noise")
# The texts that are frozen. All others are sentences, which only the whole summaries hold.
NAMES_AND_STATUSES = {
    "against",
    "cluster",
    "drop_rule",
    "headline",
    "id",
    "layer",
    "metric",
    "name",
    "scorer",
    "status",
    "track",
    "verdict",
}
LISTS_OF_ROWS = {"ids", "eval_ids", "prod_rows", "nearest", "members"}


def figures_of(value):
    """Keep numbers, names and statuses. A list of rows is frozen as its length."""
    if isinstance(value, list):
        return [figures_of(item) for item in value if not isinstance(item, str)]
    if isinstance(value, float):
        return round(value, 4)
    if not isinstance(value, dict):
        return value
    kept = {}
    for key, item in value.items():
        if isinstance(item, str) and key not in NAMES_AND_STATUSES:
            continue
        figures = len(item) if key in LISTS_OF_ROWS else figures_of(item)
        if figures not in (None, [], {}):
            kept[key] = figures
    return kept


def written_by_run(out):
    report = json.loads((out / "report.json").read_text())
    del report["history"]  # The state holds the same lines.
    scores = read_rows(out / "scores.jsonl")
    for row in scores:
        row.pop("relevant_ids", None)
    state = json.loads((out / "state.json").read_text())
    return figures_of({"report": report, "scores": scores, "state": state})


def near(value):
    """Embeddings differ in their last digits from one processor to another."""
    if isinstance(value, dict):
        return {key: near(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(near, value))
    return pytest.approx(value, abs=2e-4) if isinstance(value, float) else value


@pytest.mark.parametrize("name", RUNS)
def test_a_run_gives_what_it_gave_before(name, workspace):
    for settings in RUNS[name]():
        command("run", as_of="2026-03-25", **settings)
    out = workspace / "evaldrift-report"
    figures, summary = written_by_run(out), (out / "summary.md").read_text("utf-8")
    frozen_figures, frozen_summary = FROZEN / f"{name}.yml", FROZEN / f"{name}.md"
    if os.environ.get("EVALDRIFT_REFREEZE"):
        text = yaml.safe_dump(
            figures, sort_keys=False, default_flow_style=None, allow_unicode=True, width=110
        )
        frozen_figures.write_text(text, "utf-8")
        if name in WITH_WHOLE_SUMMARY:
            frozen_summary.write_text(summary, "utf-8")
    assert figures == near(yaml.safe_load(frozen_figures.read_text("utf-8")))
    if name in WITH_WHOLE_SUMMARY:
        assert summary == frozen_summary.read_text("utf-8")
