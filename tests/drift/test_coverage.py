import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evaldrift.drift.rulings import TopicStatus
from evaldrift.drift.verdict import Verdict, verdict_of
from evaldrift.text.prepare import prepare
from tests.running import DEMO, read_rows
from tests.synthetic import measure, queries, reworded, rng

RED = {Verdict.STALE, Verdict.ROTTING}
OLD, NEW = range(26), range(26, 40)  # equally busy, so 35% of traffic is new
BUSY_NEW = queries(range(24, 30), 150, 3)


def of_texts(encoder, evals, prod):
    return measure(*map(encoder.encode, prepare(evals, prod)))


def test_samples_of_one_source_are_fresh():
    assert verdict_of(measure(queries(OLD, 20, 1), queries(OLD, 50, 2))) is Verdict.FRESH


def test_new_topics_are_measured_and_pointed_out():
    found = measure(queries(OLD, 20, 1), queries([*OLD, *NEW], 30, 2))
    assert found.estimate.low < found.estimate.share == 0.35 < found.estimate.high
    assert np.flatnonzero(found.uncovered).tolist() == list(range(26 * 30, 40 * 30))


def test_the_share_is_the_missing_topics_plus_the_scattered_traffic():
    prod = np.vstack([queries(range(10), 40, 2), queries(range(40, 60), 1, 3)])
    found = measure(queries(range(7), 8, 1), np.vstack([prod, prod[:400:7]]))
    missing = sum(topic.share for topic in found.topics if topic.status is TopicStatus.MISSING)
    assert found.estimate.share == pytest.approx(missing + found.estimate.scattered, abs=1e-12)
    assert found.estimate.share == found.uncovered.mean()


def test_a_topic_shows_its_own_eval_queries_or_else_the_nearest():
    evals = queries(range(7), 8, 1)
    for topic in measure(evals, queries(range(10), 40, 2)).topics:
        subject = topic.prod_rows[0] // 40
        assert {row // 8 for row in topic.eval_rows} == {subject} & set(range(7))
        assert len(topic.nearest_eval_rows) == 3
        assert topic.eval_rows[:1] in ((), topic.nearest_eval_rows[:1])


def test_more_eval_queries_on_tested_topics_change_nothing():
    prod = queries([*OLD, *NEW], 30, 2)
    for each in (1, 3, 30):
        assert measure(queries(OLD, each, 1, noise=0.5), prod).estimate.share == 0.35


@pytest.mark.parametrize("family", [3, 10])
def test_paraphrases_in_the_eval_set_neither_raise_nor_hide_an_alarm(family):
    evals = reworded(np.repeat(queries(OLD, 3, 1), family, axis=0), 3, noise=0.3)
    assert verdict_of(measure(evals, queries(OLD, 60, 2))) is Verdict.FRESH
    assert verdict_of(measure(evals, queries([*OLD, *NEW], 40, 2))) in RED


def test_two_queries_per_topic_are_enough_when_much_is_new():
    evals = queries(range(24), 2, 1)
    assert verdict_of(measure(evals, queries(range(24), 60, 2))) is Verdict.FRESH
    assert verdict_of(measure(evals, np.vstack([queries(range(24), 25, 2), BUSY_NEW]))) in RED


def test_a_gap_that_a_random_sample_would_nearly_have_is_aging():
    # 48 queries cannot reach 60 topics, however they are chosen.
    found = measure(queries(range(24), 2, 1), queries(range(60), 25, 2))
    assert found.estimate.share >= 0.6 and verdict_of(found) is Verdict.AGING


def test_a_changed_mix_of_known_topics_is_not_uncovered():
    prod = np.vstack([queries(OLD, 20, 2), queries([0], 500, 3)])
    assert verdict_of(measure(queries(OLD, 20, 1), prod)) not in RED


def test_one_off_topic_query_counts_as_often_as_it_is_asked():
    prod = np.vstack([queries(OLD, 25, 2), np.tile(queries([50], 1, 3), (350, 1))])
    found = measure(queries(OLD, 20, 1), prod)
    assert verdict_of(found) in RED
    assert found.uncovered[-350:].min() == 1


def test_a_busy_covered_query_hides_nothing():
    evals = queries(OLD, 20, 1)
    busy = np.tile(reworded(evals[:1], 4, noise=0.2), (600, 1))
    assert measure(evals, np.vstack([busy, queries(NEW, 30, 2)])).estimate.share > 0.35


@pytest.mark.parametrize(("distinct", "in_eval", "in_prod"), [(60, 1, 1), (60, 1, 5), (1, 40, 400)])
def test_the_same_queries_on_both_sides_are_covered(distinct, in_eval, in_prod):
    rows = queries(range(distinct), 1, 1)
    found = measure(np.tile(rows, (in_eval, 1)), np.tile(rows, (in_prod, 1)))
    assert (found.estimate.share, found.uncovered.max(), verdict_of(found)) == (0, 0, Verdict.FRESH)


@pytest.mark.parametrize("evals", [1, 5, 100])
@pytest.mark.parametrize("prod", [1, 2, 6, 15])
def test_a_handful_of_queries_is_unknown(evals, prod):
    found = measure(queries([0], evals, 1), queries(range(prod), 1, 2))
    assert (found.estimate, found.wanted_rows) == (None, 300 - prod)


@pytest.mark.parametrize(("repeats", "wanted"), [(114, 150), (164, 0)])
def test_thin_traffic_with_much_in_no_topic_earns_no_fresh(repeats, wanted):
    rows = queries(range(19), 1, 1)
    found = measure(reworded(rows, 2, 0.1), np.repeat(rows, [repeats] + [2] * 18, axis=0))
    assert (found.wanted_rows, found.uncovered.any()) == (wanted, False)
    assert verdict_of(found) is (Verdict.UNKNOWN if wanted else Verdict.FRESH)


def test_one_eval_query_covers_one_topic():
    assert measure(queries([0], 1, 1), queries(range(10), 30, 2)).estimate.share == 0.9


def test_thin_traffic_can_show_a_plain_gap():
    assert measure(queries(range(2), 10, 1), queries(range(8), 12, 2)).estimate.share == 0.75


@pytest.mark.parametrize("each", [10, 60])
def test_row_order_changes_no_figure(each):
    evals, prod = queries(OLD, 10, 1), queries([*OLD, *NEW], each, 2)
    order = rng().permutation(len(prod))
    first, second = measure(evals, prod), measure(evals[::-1], prod[order])
    assert first.estimate == second.estimate
    assert [x.prod_rows[0] for x in first.topics] == [order[x.prod_rows[0]] for x in second.topics]
    assert np.array_equal(first.uncovered[order], second.uncovered)


@given(*[st.lists(st.integers(0, 59), min_size=1, max_size=90)] * 2, st.integers(1, 96))
def test_any_input_gives_an_ordered_interval_or_asks_for_more(eval_rows, prod_rows, dimensions):
    rows = queries(range(6), 10, 1)[:, :dimensions]
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    found = measure(rows[eval_rows], rows[prod_rows])
    if known := found.estimate:
        assert 0 <= known.low <= known.share <= known.high <= 1
    assert bool(known) != (found.wanted_rows > 0)


@pytest.mark.parametrize("prepared", [True, False])
def test_templates_are_judged_by_topic_and_not_by_number(encoder, prepared):
    def orders(topics, seed):
        topics, numbers = topics.split(), np.random.default_rng(seed).integers(10**5, size=300)
        return [f"how do i {topics[n % len(topics)]} my order {n}" for n in numbers]

    def verdict(prod):
        sides = orders("refund login billing", 1), prod
        return verdict_of(measure(*map(encoder.encode, prepare(*sides) if prepared else sides)))

    assert verdict(orders("refund login billing", 2)) not in {*RED, Verdict.UNKNOWN}
    assert verdict(orders("refund login billing export sync timezone", 2)) in RED
    assert verdict(orders("export sync timezone", 2)) is Verdict.ROTTING


def test_a_real_shops_gap_is_over_the_limit_but_within_the_doubt_about_style(encoder, data):
    sides = [
        [json.loads(line)["text"] for line in path.read_text(encoding="utf-8").splitlines()]
        for path in (data / "hint3-sofmattress" / name for name in ("eval.jsonl", "prod.jsonl"))
    ]
    found = of_texts(encoder, *sides)
    assert 0.25 < found.estimate.share < 144 / 397 < found.estimate.high
    assert verdict_of(found) is Verdict.AGING


def test_plainly_new_topics_are_red_even_against_a_small_eval_set(encoder):
    evals, prod = (
        [row["query"] for row in read_rows(DEMO / name)]
        for name in ("eval.jsonl", "prod-drifted.jsonl")
    )
    whole, third = (of_texts(encoder, own, prod) for own in (evals, evals[::3]))
    assert whole.estimate.share == pytest.approx(0.35, abs=0.02)
    assert third.uncovered[whole.uncovered].all() and verdict_of(third) is Verdict.STALE
