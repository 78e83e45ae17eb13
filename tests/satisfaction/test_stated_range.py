"""`score-range: feedback=0-4` gives the scale of users' ratings."""

from pathlib import Path

import pytest

from tests.reading import save, traffic
from tests.running import DEMO, read_rows, run

ASKED = [row["query"] for row in read_rows(DEMO / "prod-healthy.jsonl")[:100]]


@pytest.mark.parametrize(
    ("stars", "good"), [([0] * 7 + [4] * 3, "30%"), ([1, 2] + [3] * 6 + [4] * 2, "80%")]
)
def test_the_setting_that_the_note_names_works(stars, good):
    inputs = {
        "eval": [{"id": f"a-{n}", "query": text} for n, text in enumerate(ASKED)],
        "prod": [{"query": text, "rating": x} for text in ASKED for x in stars],
        "results": [{"id": f"a-{n}", "score": 0.9} for n in range(len(ASKED))],
    }
    assert "`feedback=0-4`" in run(**inputs).summary
    assert f"Users rate {good} of answers good" in run(**inputs, score_range="feedback=0-4").summary


@pytest.mark.parametrize(
    ("span", "ratings"),
    [((0, 4), (0, 0.5, 1, 1)), ((2, 6), (None, 0, 0.5, 1)), ((0, 3), (None, None, None, 1))],
)
def test_a_stated_range(span, ratings):
    rows = [{"query": f"item {x}", "rating": x} for x in (0, 2, 4)]
    log = save(Path("log.jsonl"), [*rows, {"query": "helmet", "thumbs": 1}])
    found = traffic(log, score_range={"feedback": span})
    assert found.ratings == ratings
    assert bool(found.ratings_doubt) == (span == (0, 3))
