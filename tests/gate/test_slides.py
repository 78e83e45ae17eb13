import random

import pytest

from tests.gate.queries import gate, remembered, rows


def test_broken_tests_add_up_until_they_block():
    found = [remembered(rows(60, passed=lambda i, n=n: i >= n)) for n in (0, 4, 8, 8)]
    assert [x.report["status"] for x in found[1:]] == ["warn", "fail", "fail"]
    assert found[2].check("regression/passed/all queries")["against"] == "anchor"


def test_small_falls_add_up_and_accepting_them_moves_the_anchor():
    def at(level, **settings):
        return remembered(rows(**{"ndcg@10": level}), **settings)

    assert [at(x).code for x in (0.95, 0.941, 0.932, 0.932)] == [0, 0, 1, 1]
    assert "against the anchor" in at(0.932).summary
    assert at(0.9).check("regression/ndcg@10/all queries")["against"] == "baseline"
    assert [at(0.9, accept_regression="smaller index").code, at(0.891).code] == [0, 0]


def test_a_real_gain_moves_the_anchor():
    codes = [remembered(rows(mrr=x)).code for x in (0.8, 0.9, 0.892, 0.884)]
    assert codes == [0, 0, 0, 1]


def test_a_lucky_run_does_not():
    remembered(rows(passed=lambda i: i >= 15))
    remembered(rows(passed=lambda i: i >= 11))
    assert remembered(rows(passed=lambda i: i >= 15)).gate["anchor_delta"] == 0


def test_a_cluster_cannot_slide_under_a_rising_mean():
    def step(n):
        return remembered(rows(mrr=lambda i: 0.8 + n * (0.05 if i % 5 else -0.009)))

    assert [step(0).code, step(1).code] == [0, 0]
    assert step(2).named("fail") == {"regression/mrr/c0"}


def test_a_baseline_file_does_not_reset_the_state_s_anchor():
    remembered(rows(mrr=0.9))
    assert remembered(rows(mrr=0.895), baseline=rows(mrr=0.895)).code == 0
    assert remembered(rows(mrr=0.887)).code == 1


def test_a_red_says_what_fell_what_the_whole_did_and_which_setting_rules():
    found = gate(rows(mrr=lambda i: 0.83 if i % 5 else 0.768), baseline=rows(mrr=0.8))
    headline = "Blocked: `c0` fell 3.2 points, though MRR rose 1.8 points overall"
    assert found.report["headline"] == headline
    assert "`max-drop`" in found.report["next_steps"][0]


def test_a_fall_within_noise_warns_and_says_what_would_settle_it():
    rng = random.Random(0)
    old = rows(60, score=lambda _: rng.random())
    new = rows(60, score=lambda i: (1 - old[i]["score"]) * 1.0)
    found = gate(new, baseline=old, min_score=0)
    check = found.check("regression/score/all queries")
    assert (found.code, check["status"], found.gate["delta"] < -0.05) == (0, "warn", True)
    assert "cannot be ruled out" in check["detail"] and "about" in check["next_step"]


@pytest.mark.parametrize("failing, status", [(5, "warn"), (11, "fail")])
def test_a_cluster_under_its_floor_blocks_only_beyond_noise(failing, status):
    found = gate(rows(60, passed=lambda i: bool(i % 5) or i >= 5 * failing))
    assert found.check("floor/passed/c0")["status"] == found.cluster("c0")["status"] == status


def test_the_aggregate_s_floor_is_strict():
    assert gate(rows(passed=lambda i: i >= 31)).named("fail") == {"floor/passed/all queries"}


@pytest.mark.parametrize("key", ["id", "query"])
def test_trials_are_averaged_and_repeats_count(key):
    trials = [{key: r[key], "passed": ok} for r in rows(10) for ok in (True, True, True, False)]
    for settings in ({}, {"eval": rows(10)}):
        found = gate(trials, clusters=1, **settings).gate
        assert (found["n"], found["mean"], found["trials"]) == (10, 0.75, 4)


def test_trials_with_ids_of_their_own_are_averaged_in_both_runs():
    def trials(*scores):
        return [
            r | {"id": f"{r['id']}-{n}", "score": x} for r in rows(10) for n, x in enumerate(scores)
        ]

    found = gate(trials(1, 0.5), baseline=trials(0.5, 1), eval=rows(10)).gate
    assert (found["mean"], found["delta"], found["removed"]) == (0.75, 0, [])


def test_an_unscored_trial_counts_against_max_unscored():
    trials = rows(score=0.9) + rows(3, score=None) + rows(score=0.9)[3:]
    found = gate(trials)
    assert found.code == 2 and "3 queries had a trial without a score" in found.summary
    assert gate(trials, max_unscored=3).report["status"] == "warn"


def test_trials_lower_the_noise():
    def width(trials):
        rng = random.Random(0)
        old, new = (
            [row for _ in range(trials) for row in rows(score=lambda _: rng.uniform(0.6, 1))]
            for _ in range(2)
        )
        return gate(new, baseline=old).cluster("c0")["detectable_drop"]

    assert width(9) < width(1) / 2
