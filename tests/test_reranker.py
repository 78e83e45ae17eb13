from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pytest

from tests.running import run, shuffled

START = datetime(2026, 3, 1, tzinfo=UTC).timestamp()


def log(*levels, field="reranker_score"):
    """A thousand queries, one a minute, at each level."""
    scores = np.random.default_rng(0).normal(np.repeat(levels, 1000), 0.1)
    return [{"query": "q", "ts": START + 60 * n, field: score} for n, score in enumerate(scores)]


def watched(**settings):
    return run(model="none", as_of="2026-03-07", **settings)


def test_it_says_when_the_drop_began_whatever_the_row_order():
    found = watched(prod=shuffled(log(0.7, 0.7, 0.6, 0.6)), reranker_baseline=0.7)
    figures = found.report["reranker"]
    assert (found.code, figures["drop"]) == (1, pytest.approx(0.1, abs=0.01))
    assert figures["began"].startswith("2026-03-02 09:") and figures["earlier_dip"] is None


def test_an_earlier_dip_warns():
    found = watched(prod=log(0.7, 0.6, 0.7, field="top"), reranker_field="top")
    assert (found.code, found.check("reranker")["status"]) == (0, "warn")
    assert found.report["reranker"]["earlier_dip"].startswith("2026-03-02")


def test_the_launch_level_is_recorded_once():
    assert [watched(prod=log(x), state="state").code for x in (0.7, 0.67, 0.64)] == [0, 0, 1]
    vanished = watched(prod=["a log without the field"], state="state")
    assert vanished.check("reranker")["status"] == "unknown"


def test_fewer_than_one_window_is_unknown():
    Path("scores.txt").write_text("0.1\n" * 999)
    found = watched(reranker_scores="scores.txt", reranker_baseline=0.7)
    assert (found.code, found.check("reranker")["status"]) == (0, "unknown")
    assert found.report["reranker"]["latest"] is None
