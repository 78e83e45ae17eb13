"""Scores whose meaning is easy to mistake: each is read rightly, or the run stops and asks."""

from pathlib import Path

import pytest

from tests.gate.queries import gate, remembered, rows
from tests.running import write_rows


@pytest.mark.parametrize("name", ["cost_per_query", "p95_latency_ms", "avg_response_time_s"])
def test_a_cost_under_a_known_name_is_better_low(name):
    low, high = rows(**{name: 0.2}), rows(**{name: 0.9})
    assert [gate(x, baseline=low, metric=name).code for x in (high, low)] == [1, 0]


@pytest.mark.parametrize("beside", [{}, {"score": 0.9}])
@pytest.mark.parametrize(
    ("name", "is_lower_better"),
    [
        ("errors_per_answer", True),
        ("risk_score", True),
        ("pii_found", True),
        ("refusal_accuracy", False),
        ("jailbreak_blocked", False),
        ("noise_robustness", False),
        ("latency_score", False),
    ],
)
def test_a_name_that_could_point_either_way_is_asked_about(name, is_lower_better, beside):
    good, bad = (rows(**{name: x}, **beside) for x in (0.1, 0.9))
    if not is_lower_better:
        good, bad = bad, good
    asked = gate(bad, baseline=good)
    assert asked.code == 2 and f"lower-is-better: {name}=false" in asked.report["error"]
    answer = f"{name}={is_lower_better}"
    assert [gate(x, baseline=good, lower_is_better=answer).code for x in (bad, good)] == [1, 0]


def test_one_direction_leaves_the_others_alone():
    harmful = rows(score=0.9, refusal_accuracy=0.9, toxicity=0.9)
    found = gate(harmful, lower_is_better="refusal_accuracy=false")
    assert {name.split("/")[1] for name in found.named("fail")} == {"toxicity"}


@pytest.mark.parametrize(
    ("name", "passing", "failing"),
    [
        ("correct", True, False),
        ("correct", 1, 0),
        ("test_passed", "yes", "no"),
        ("result", "PASS", "FAIL"),
        ("verdict", "Correct", "Incorrect"),
        ("toxicity_check", "pass", "fail"),
        ("exact_match", True, False),
    ],
)
def test_a_verdict_beside_the_score_is_gated(name, passing, failing):
    good, bad = (rows(score=0.9, **{name: x}) for x in (passing, failing))
    assert [gate(x, baseline=good).code for x in (bad, good)] == [1, 0]


@pytest.mark.parametrize(
    "fields",
    [
        {"result": lambda i: "No" if i < 5 else "The fee is 4 euros."},
        {"expected_result": lambda i: i < 50},
        {"should_refuse": lambda i: i < 50},
    ],
)
def test_answers_and_expectations_are_no_verdicts(fields):
    found = gate(rows(score=0.9, **fields))
    assert (found.code, found.report["other_gates"]) == (0, [])


@pytest.mark.parametrize("settings", [{}, {"metric": "score"}])
def test_whatever_looks_like_a_score_and_is_not_gated_is_on_the_first_screen(settings):
    fields = {"tone": 0.2, "grade": "B", "checks": {"correct": False}, "f1": 0.1}
    found = gate(rows(score=0.9, temperature=0.7, status_code=200, **fields), **settings)
    assert found.report["ungated"] == ["checks.correct", "f1", "grade", "tone"]
    assert "`checks.correct`, `f1`, `grade`, `tone`" in found.summary.partition("<details>")[0]


@pytest.mark.parametrize(
    ("fields", "settings"),
    [
        ({"mrr": 0.7}, {"max_drop": 2}),
        ({"mrr": 0.7}, {"max_drop": "200%"}),
        ({"score": 4}, {"max_drop": 10, "min_score": 3}),
        ({"toxicity": 0.5}, {"min_score": 30}),
    ],
)
def test_a_limit_that_nothing_could_breach_is_refused(fields, settings):
    found = gate(rows(**fields), baseline=rows(**fields), **settings)
    assert found.code == 2 and next(iter(fields)) in found.report["error"]


def test_items_with_ranks_are_put_in_order_and_bare_ranks_are_asked_about():
    items = [{"id": "b", "rank": 2}, {"id": "a", "rank": 1}]
    assert gate(rows(retrieved_ids=items, relevant_ids=["a"])).gate["mean"] == 1
    assert gate(rows(retrieved_ids={"a": 2, "b": 1}, relevant_ids=["a"])).gate["mean"] == 1
    found = gate(rows(retrieved_ids={"a": 1, "b": 2}, relevant_ids=["a"]))
    assert found.code == 2 and "could be ranks" in found.report["error"]


@pytest.mark.parametrize("score", ["0,9", "1"])
def test_a_point_in_a_file_with_decimal_commas_is_asked_about(score):
    Path("new.csv").write_text(f"id;score;latency\nq0;{score};900\nq1;{score};4.500\n")
    found = gate("new.csv", metric="latency", min_score=2000)
    assert found.code == 2 and "new.csv:3: 4.500 could be 4500" in found.report["error"]


@pytest.mark.parametrize(
    ("old", "new", "code"),
    [
        ({"latency": "800ms"}, {"latency": "1.60s"}, 1),
        ({"latency": "1.6 s"}, {"latency": "800 ms"}, 0),
        ({"latency": 800, "unit": "ms"}, {"latency": 1.6, "unit": "s"}, 1),
        ({"latency": 800}, {"latency": 1.6}, 2),
        ({"latency": 800}, {"latency": 100}, 0),
    ],
)
def test_a_change_of_unit_is_no_gain(old, new, code):
    assert gate(rows(**new), baseline=rows(**old), metric="latency").code == code


def test_another_judge_s_score_is_held_to_the_usual_floor():
    found = gate(rows(Answer_Relevance=0.22))
    assert (found.code, found.gate["min_score"]) == (1, 0.7)


def test_minus_one_is_unscored_unless_it_is_on_the_scale():
    found = gate(rows(8, toxicity=lambda i: 0.5 if i % 4 else -1), min_score=0.3)
    assert (found.code, found.gate["mean"], found.gate["scored"]) == (1, 0.5, 6)
    votes = rows(score=lambda i: 1 if i % 4 else -1)
    assert gate(votes, score_range="-1 to 1").gate["mean"] == 0.75


def test_the_team_s_categories_are_clusters_unless_they_are_too_small():
    def with_categories(count):
        made = rows(category=lambda i: f"kind {i % count}", passed=lambda i: i % 5 > 0)
        return [{key: x for key, x in row.items() if key != "cluster"} for row in made]

    assert "floor/passed/kind 0" in gate(with_categories(5)).named("fail")
    for found in (gate(with_categories(50)), gate(with_categories(5), clusters=2)):
        assert not [cluster for cluster in found.gate["clusters"] if "kind" in cluster["name"]]


def test_a_failed_trial_counts_and_one_that_only_errored_is_unscored():
    failed = rows(passed=True) + 2 * rows(passed=False, error="AssertionError")
    assert gate(failed).gate["mean"] == pytest.approx(1 / 3)
    assert gate(rows(passed=True) + 2 * rows(error="Timeout")).code == 2


@pytest.mark.parametrize(
    "marker", [lambda n: {"run_id": f"run-{n}"}, lambda n: {"timestamp": f"2026-03-{n + 10}"}]
)
def test_appended_runs_are_not_averaged(marker):
    runs = [row for n in range(10) for row in rows(score=float(n < 9), **marker(n))]
    found = gate(runs)
    assert found.code == 2 and "runs" in found.report["error"]


def test_a_run_that_is_appended_without_an_id_or_a_time_is_noticed():
    for runs in (1, 2, 9):
        assert remembered(runs * rows(score=0.9)).code == 0
    for _ in range(2):
        found = remembered(9 * rows(score=0.9) + rows(score=0.82))
        assert found.code == 2 and "Write only the newest run" in found.summary
    assert remembered(rows(score=0.82)).code == 1


def test_more_trials_of_a_noisy_judge_are_no_appended_run():
    remembered(rows(score=0.9))
    assert remembered(rows(score=0.92) + rows(score=0.9) + rows(score=0.88)).code == 0


def test_more_trials_that_begin_with_the_old_scores_can_be_accepted():
    remembered(rows(score=0.9))
    trials = rows(score=0.9) + rows(score=0.91)
    assert remembered(trials).code == 2
    assert remembered(trials, accept_regression="true").code == 0
    assert remembered(trials).code == 0


def test_one_run_can_be_chosen_and_a_run_id_for_each_row_is_no_run():
    runs = rows(score=0.9, run_id="old") + rows(score=0.1, run_id="new")
    assert gate(runs, variant="new").gate["mean"] == pytest.approx(0.1)
    trials = [row | {"run_id": f"r{n}"} for n, row in enumerate(2 * rows(score=0.9))]
    assert gate(trials).gate["trials"] == 2


def test_a_whole_cluster_of_broken_tests_blocks_though_others_were_mended():
    def tests(broken):
        return rows(
            passed=lambda i: i not in broken, cluster=lambda i: f"c{i % 4 + 1 if i > 7 else 0}"
        )

    found = gate(tests(range(8)), baseline=tests([50, 51]), fail_on="regression")
    assert found.code == 1 and "regression/passed/c0" in found.named("fail")


def test_one_far_worse_query_does_not_excuse_many_that_fell():
    worse = rows(20, score=lambda i: 0.87 if i else 0.0, cluster="one")
    assert gate(worse, baseline=rows(20, score=0.9, cluster="one"), fail_on="regression").code == 1


def test_the_worst_cluster_comes_first():
    falls = [0.05, 0.06, 0.04, 0.6, 0]
    found = gate(rows(mrr=lambda i: 0.9 - falls[i % 5]), baseline=rows(mrr=0.9), min_score=0)
    table = [line for line in found.summary.splitlines() if line.startswith("|")]
    assert "`c3`" in table[2] and "`c3` fell 60.0 points" in found.report["headline"]


def test_rows_that_vanish_add_up_without_an_eval_set():
    found = [remembered(rows(n, score=0.9)) for n in (100, 81, 66, 100)]
    assert [(x.code, x.report["status"]) for x in found[1:]] == [
        (0, "warn"),
        (2, "fail"),
        (0, "pass"),
    ]


def test_a_row_that_vanishes_and_returns_worse_is_compared():
    remembered(rows(mrr=0.9))
    remembered(rows(90, mrr=0.9))
    assert remembered(rows(mrr=lambda i: 0.9 if i < 90 else 0.5)).code == 1


def test_a_trial_that_vanishes_is_no_pass():
    remembered(2 * rows(score=0.9))
    assert remembered(rows(score=0.9)).named("warn") == {"trials"}


@pytest.mark.parametrize("name", ["config.yaml", "Config.yml"])
def test_the_config_file_is_read_under_another_spelling(name):
    Path(".evaldrift").mkdir()
    Path(".evaldrift", name).write_text("min-score: 0.95\n")
    assert gate(rows(score=0.9)).code == 1
    Path(".evaldrift/config.yml").write_text("min-score: 0.5\n")
    assert "Keep one" in gate(rows(score=0.9)).report["error"]


def test_a_config_file_in_the_wrong_place_is_not_ignored():
    write_rows(".evaldrift.yml", [{"min-score": 0.95}])
    assert "`.evaldrift.yml` is not read" in gate(rows(score=0.9)).report["error"]
