import json

import pytest

from evaldrift.drift.intents import DEFAULT_INTENTS, nearest_intents, with_intents
from evaldrift.drift.sides import Side
from evaldrift.models import DEFAULT_MODEL
from evaldrift.models.encoder import ModelEncoder


def intents(texts):
    encoder = ModelEncoder(DEFAULT_MODEL)
    return nearest_intents(encoder.encode(texts), DEFAULT_INTENTS, encoder)


@pytest.mark.parametrize(
    ("ours", "theirs", "shared"),
    [
        ("pay ride lock", "thumbs_up thumbs_down", False),
        ("pay ride other", "good other", False),
        (" ".join(map(str, range(20))), "1 2 3 4 5", False),
        ("1 2 3", "1 2 3 4", True),
        ("pay ride", "Pay ride a b c d e f", True),
        ("pay ride lock dock", "pay", True),
    ],
)
def test_labels_are_intents_only_if_shared(ours, theirs, shared):
    sides = [Side(range(len(x)), len(x), labels=x) for x in (ours.split(), theirs.split())]
    found = with_intents(*sides, None, None, None, [], foreign_vectors=False)
    assert [side.intents is not None for side in found] == [shared, shared]


def test_a_query_near_no_class_is_other():
    expected = {
        "What is a vector index?": "definition",
        "Which is better, foam or spring?": "comparison",
        "Why did my upload fail?": "troubleshooting",
        "How do I enable two-factor login?": "configuration",
        "Is it legal to ride on the pavement?": "compliance",
        "can my dog catch the virus": "other",
        "price of a king size mattress": "other",
    }
    assert intents(list(expected)) == list(expected.values())


@pytest.mark.parametrize("name", ["covid-q", "hint3-sofmattress"])
def test_real_sets_are_mostly_other(data, name):
    lines = (data / name / "eval.jsonl").read_text(encoding="utf-8").splitlines()
    found = intents([json.loads(line)["text"] for line in lines])
    assert found.count("other") > 0.6 * len(found)
    assert found.count("troubleshooting") < 0.05 * len(found)
