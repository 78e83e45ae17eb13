import numpy as np
import pytest

from evaldrift.drift.picks import pick_for_gaps
from evaldrift.drift.rulings import Ruling, TopicStatus, rulings_for
from evaldrift.drift.topics import find_topics
from evaldrift.text.prepare import prepare
from tests.running import DEMO, read_rows
from tests.synthetic import measure, queries, rng

PROD = queries(range(10), 40, 2)
# The last eval query is on topic 9, but worded so oddly that only a person can tell.
EVALS = np.vstack([queries(range(7), 8, 1), queries([9], 1, 4, noise=1.6)])


def ruling(subject, status, noise=0.7):
    return Ruling(queries([subject], 1, 9, noise)[0], status)


def ruled(found):
    return {x.prod_rows[0] // 40: x.status for x in found.topics if x.ruling}


@pytest.mark.parametrize(
    ("subject", "status", "share"),
    [
        (0, TopicStatus.COVERED, 3 / 10),
        (0, TopicStatus.MISSING, 4 / 10),
        (0, TopicStatus.OUT_OF_SCOPE, 3 / 9),
        (9, TopicStatus.COVERED, 2 / 10),
        (9, TopicStatus.MISSING, 3 / 10),
        (9, TopicStatus.OUT_OF_SCOPE, 2 / 9),
    ],
)
def test_a_phrase_rules_on_its_topic_and_the_ledger_still_adds_up(subject, status, share):
    found = measure(EVALS, PROD, [ruling(subject, status)])
    missing = sum(topic.share for topic in found.topics if topic.status is TopicStatus.MISSING)
    assert ruled(found) == {subject: status}
    assert [found.estimate.share, missing] == pytest.approx([share, share])


def test_covered_ends_when_no_eval_query_is_left_near():
    found = measure(EVALS[:-1], PROD, [ruling(9, TopicStatus.COVERED)])
    assert (ruled(found), found.estimate.share, found.ended_rulings) == ({}, 0.3, 1)


def test_a_phrase_on_no_topic_rules_on_nothing():
    found = measure(EVALS, PROD, [ruling(39, TopicStatus.OUT_OF_SCOPE)])
    assert (ruled(found), found.estimate) == ({}, measure(EVALS, PROD).estimate)


def test_of_two_phrases_on_one_topic_the_closer_decides():
    rulings = [ruling(9, TopicStatus.COVERED, noise=0.1), ruling(9, TopicStatus.OUT_OF_SCOPE)]
    for given in (rulings, rulings[::-1]):
        assert ruled(measure(EVALS, PROD, given)) == {9: TopicStatus.COVERED}


def test_missing_lapses_with_the_phrase_or_the_first_pick():
    rulings = [ruling(0, TopicStatus.MISSING)]
    first = pick_for_gaps(EVALS, PROD, measure(EVALS, PROD, rulings), 1, rng())
    for added in (rulings[0].vector, PROD[first]):
        after = measure(np.vstack([EVALS, added]), PROD, rulings)
        assert (ruled(after), after.estimate.share) == ({}, 0.3)


def test_all_out_of_scope_is_unknown():
    prod = PROD[:1].repeat(200, axis=0)
    found = measure(EVALS, prod, [Ruling(prod[0], TopicStatus.OUT_OF_SCOPE)])
    assert (found.estimate, found.out_of_scope) == (None, 1)


@pytest.mark.parametrize(
    ("name", "word"), [("child seats", "child seat"), ("watches", "watch"), ("lentil soup", "soup")]
)
def test_a_short_name_rules_on_all_of_its_topics_and_no_other(encoder, name, word):
    texts = [
        [row["query"] for row in read_rows(DEMO / file)]
        for file in ("eval.jsonl", "prod-drifted.jsonl")
    ]
    evals, prod, vectors = map(encoder.encode, prepare(*texts, extra=[name]))
    rulings = rulings_for(
        [(name, TopicStatus.OUT_OF_SCOPE)], vectors, texts[1], find_topics(prod, rng())
    )
    excused = ~measure(evals, prod, rulings).in_scope
    assert excused.tolist() == [word in text for text in texts[1]]
