"""Weeks of the demo's traffic, and a weekly run on them."""

import json
import random
from datetime import datetime, timedelta
from pathlib import Path

from tests.running import DEMO, read_rows, run

EVAL = read_rows(DEMO / "eval.jsonl")
FIRST_SUNDAY = datetime(2026, 11, 1)

_LABELS = json.loads((DEMO / "labels.json").read_text())
_ASKED = [
    row["query"]
    for name in ("healthy", "drifted")
    for row in read_rows(DEMO / f"prod-{name}.jsonl")
]


def _about(*documents):
    return [text for text in _ASKED if _LABELS.get(text, "").startswith(documents)]


SEATS, WATCHES, EXPORTS = _about("seats-"), _about("watches-"), _about("exports-")
NEW = SEATS + WATCHES + EXPORTS
USUAL = [text for text in _ASKED if text not in NEW and "employer" not in text]


def sunday(week):
    return FIRST_SUNDAY + timedelta(weeks=week)


def spread(texts, end, days):
    """Give the texts times, in their order, over the days before `end`."""
    step = timedelta(days=days) / (len(texts) + 1)
    return [
        {"query": text, "timestamp": str(end - step * (len(texts) - number))}
        for number, text in enumerate(texts)
    ]


def texts_of(week, new=(), size=500):
    rng = random.Random(week)
    texts = [*rng.sample(USUAL, size - len(new)), *new]
    return rng.sample(texts, size)


def log_of(week, new=(), size=500):
    return spread(texts_of(week, new, size), sunday(week), 7)


def weekly(week, new=(), **settings):
    usual = {"eval": EVAL, "prod": log_of(week, new), "state": "state"}
    return run(**usual | {"as_of": sunday(week).isoformat()} | settings)


def first_month(**settings):
    return [weekly(week, **settings) for week in range(4)]


def stored_memory(folder="state"):
    [entry] = json.loads(Path(folder, "state.json").read_text())["eval_sets"].values()
    return entry.get("traffic")


def new_topics(found):
    return [topic for topic in found.drift["ledger"] if topic["first_seen"]]
