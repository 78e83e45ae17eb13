import json
from pathlib import Path

import pytest

from evaldrift.metrics import metric_named
from tests.gate.queries import gate, remembered, rows


@pytest.mark.parametrize(
    "fields", [{"rating": 1}, {"score": 3}, {"score": 1, "max_score": 5}, {"groundedness": 1.0}]
)
def test_a_scale_that_cannot_be_known_is_asked_for(fields):
    found = gate(rows(**fields))
    assert found.code == 2 and "score-range" in found.report["error"]


@pytest.mark.parametrize(
    "fields",
    [{"score": 1, "success": True}, {"score": True}, {"passed": True}, {"is_correct": "yes"}],
)
def test_a_perfect_run_needs_no_range(fields):
    assert gate(rows(**fields)).report["status"] == "pass"


def test_nothing_but_ones_under_the_name_score_is_not_a_plain_pass():
    assert "score-range" in gate(rows(score=1)).check("scale/score")["next_step"]
    for proof in ({"score_range": "0-1"}, {"baseline": rows(score=0.9)}):
        assert gate(rows(score=1), **proof).report["status"] == "pass"


def test_a_range_maps_the_scores_and_their_limits():
    assert gate(rows(rating=1), score_range="1-5").gate["mean"] == 0
    good = rows(rating=4)
    assert gate(good, score_range="rating=1 to 5").gate["mean"] == 0.75
    codes = [gate(good, score_range="1-5", min_score=x).code for x in (3.5, 4.5, 0.7, 0.8)]
    assert codes == [0, 1, 0, 1]
    assert gate(good, score_range="0-3").code == 2


def test_an_explicit_floor_keeps_raw_units():
    found = gate(rows(score=4), baseline=rows(score=4.5), min_score=3.5)
    assert (found.code, found.gate["mean"]) == (1, 4)
    assert found.report["headline"] == "Blocked: score fell 0.5"
    assert gate(rows(score=3), min_score=0.7).check("scale/score")["status"] == "warn"


@pytest.mark.parametrize("settings", [{}, {"min_score": 10}, {"score_range": "0-100"}])
def test_two_scales_are_never_compared(settings):
    found = gate(rows(score=80), baseline=rows(score=0.95), **settings)
    assert found.code == 2 and "score-range" in found.summary


def test_a_change_of_scale_can_be_accepted_and_scores_jsonl_keeps_its_units():
    remembered(rows(score=0.95))
    new = {"results": rows(score=80), "score_range": "0-100"}
    assert remembered(**new).code == 2
    assert remembered(accept_regression="new judge", out="old", **new).code == 0
    assert remembered(**new).gate["delta"] == gate(baseline="old/scores.jsonl", **new).gate["delta"]


@pytest.mark.parametrize("name", ["hallucination_rate", "Toxicity", "biasScore", "error rate"])
@pytest.mark.parametrize("beside", [{}, {"score": 0.9}, {"correctness": 0.9}])
def test_harm_is_better_low(name, beside):
    low, high = (rows(**{name: x}, **beside) for x in (0.01, 0.25))
    assert gate(low).code == gate(low, baseline=high).code == 0
    found = gate(high, baseline=low)
    assert found.code == 1 and "rose 24.0 points" in found.report["headline"]
    assert "over the ceiling of 0.30" in gate(rows(**{name: 0.95}, **beside)).report["headline"]


@pytest.mark.parametrize(
    "name", ["non_toxic", "hallucination_free", "tokens_per_second", "token_f1"]
)
def test_the_absence_of_harm_is_better_high(name):
    assert metric_named(name).direction_is_known and not metric_named(name).lower_is_better


def test_the_settings_overrule_the_name():
    assert gate(rows(tone=0.9), metric="tone", lower_is_better="tone").code == 1
    assert gate(rows(toxicity=0.9), lower_is_better="none").code == 0
    assert gate(rows(toxicity=0.2), min_score="toxicity=0.1").code == 1
    assert gate(rows(score=0.9), lower_is_better="scroe").code == 2


def test_a_bare_floor_is_not_a_ceiling_for_the_harm_beside_it():
    assert gate(rows(score=0.9, toxicity=0.5), min_score=0.8).code == 1


@pytest.mark.parametrize("passes_when_low, code", [(True, 1), (False, 0)])
def test_the_tool_s_own_verdicts_show_the_direction(passes_when_low, code):
    metric = {
        "name": "Hallucination",
        "score": 0.9,
        "threshold": 0.5,
        "success": not passes_when_low,
    }
    assert gate(rows(metricsData=[metric]), metric="hallucination").code == code


def test_promptfoo_s_named_scores_are_better_high():
    assert gate(rows(score=1, namedScores={"toxicity": 1}), metric="toxicity").code == 0


@pytest.mark.parametrize("verdict", [{"Status": "FAIL"}, {"success": False}])
def test_failed_tests_do_not_pass_on_a_good_score(verdict):
    assert gate(rows(score=0.8, **verdict)).code == 1


@pytest.mark.parametrize("chosen", [{"score_field": "latency_ms"}, {"metric": "latency_ms"}])
def test_latency_is_gated_by_a_share_and_a_ceiling(chosen):
    def timed(factor):
        return rows(latency_ms=lambda i: factor * (200 + i))

    def code(factor, **limits):
        return gate(timed(factor), baseline=timed(1), **chosen, **limits).code

    assert [code(5), code(1.05), code(0.2)] == [1, 0, 0]
    assert [code(1.05, max_drop="2%"), code(1.4, max_drop="50%")] == [1, 0]
    assert [code(1, min_score=200), code(1, min_score=400)] == [1, 0]
    assert gate(timed(1), **chosen).report["status"] == "warn"


def test_limits_for_scores_do_not_reach_the_cost_beside_them():
    old, new = rows(score=0.9, cost=0.0004), rows(score=0.9, cost=0.002)
    found = gate(new, baseline=old, metric="score, cost", min_score=0.8, max_drop=0.02)
    assert found.report["headline"] == "Blocked: cost rose 0.0016"


@pytest.mark.parametrize(
    "name, value",
    [
        ("status_code", 200),
        ("elapsed_s", 0.9),
        ("temperature", 0.7),
        ("attempt", 1),
        ("line_number", 7),
        ("streamed", True),
    ],
)
def test_a_number_is_not_the_metric_for_being_alone(name, value):
    found = gate(rows(**{name: value}))
    assert found.code == 2 and f"`{name}`" in found.report["error"]


@pytest.mark.parametrize(
    "column, metric", [("P@5", "P@5"), ("AP", "map"), ("P_5", "precision@5"), ("recip_rank", "RR")]
)
def test_ready_columns_are_found_by_any_alias(column, metric):
    assert gate(rows(**{column: 0.8}, other=0.1), metric=metric).gate["mean"] == pytest.approx(0.8)


def test_scores_that_are_not_gated_are_named():
    assert "Not gated: `correctness`" in gate(rows(score=0.9, correctness=0.1)).summary


def test_a_stored_alias_is_the_same_metric():
    remembered(rows(mrr=0.9))
    state = json.loads(Path("state/state.json").read_text())
    state["eval_sets"]["default"]["baselines"][0] |= {"metric": "rr", "scorer": "ready scores"}
    Path("state/state.json").write_text(json.dumps(state))
    assert remembered(rows(rr=0.8)).code == 1
