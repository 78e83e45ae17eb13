import json
import random
from pathlib import Path

import pandas as pd
import pytest

import evaldrift
from evaldrift.app import action
from tests.fake_platform import read_summary
from tests.gate.queries import remembered, rows
from tests.running import DEMO, as_settings, command, read_rows, write_rows

EVAL = read_rows(DEMO / "eval.jsonl")


def noisy(level, seed):
    rng = random.Random(seed)
    return rows(score=lambda _: level + rng.uniform(-0.2, 0.2))


def compare(*files, **settings):
    code = command("compare", *files, **settings)
    return code, json.loads(Path("evaldrift-report/report.json").read_text())


def test_a_clear_lead_names_the_winner_with_its_evidence():
    write_rows("a.jsonl", rows(score=0.7))
    write_rows("b.jsonl", rows(score=lambda i: [0.6, 0.7, 0.9, 0.9, 0.9][i % 5]))
    code, report = compare("a.jsonl", "b.jsonl", eval=rows(), model="none")
    first, second = report["comparison"]["systems"]
    assert (code, report["headline"], report["comparison"]["winner"]) == (0, "Ship `b`", "b")
    assert (first["mean"], first["weighted_mean"], first["best_in"]) == (
        0.8,
        None,
        ["c2", "c3", "c4"],
    )
    lead = second["against_leader"]
    assert [lead[key] for key in ("delta", "wins", "losses", "ties")] == [-0.1, 20, 60, 20]
    assert lead["low"] < -0.1 < lead["high"] < 0 and second["best_in"] == ["c0"]


def test_a_lead_within_noise_names_none_and_says_what_would_tell():
    report = evaldrift.compare(noisy(0.7, 1), noisy(0.71, 2))
    assert (report.exit_code, report.comparison.winner) == (0, None)
    assert f"About {report.comparison.more_queries:,} more" in report.next_steps[0]
    assert evaldrift.compare(noisy(0.7, 1), noisy(0.7, 1)).comparison.winner is None


def test_a_winner_must_beat_every_rival():
    systems = {"low": noisy(0.3, 0), "a": noisy(0.7, 1), "b": noisy(0.7, 2)}
    found = evaldrift.compare(results=systems).comparison
    assert (found.winner, found.systems[-1].name) == (None, "low")


def test_variants_in_one_input_are_the_systems():
    both = rows(score=0.9, provider="large") + rows(score=0.6, provider="small")
    for results in (both, pd.DataFrame(both), write_rows("both.jsonl", both)):
        assert evaldrift.compare(results=results).comparison.winner == "large"


def test_the_lower_cost_wins():
    systems = {"dear": rows(cost=lambda i: 3 + i), "cheap": rows(cost=lambda i: 2 + i)}
    assert evaldrift.compare(results=systems, metric="cost").comparison.winner == "cheap"


def test_a_trade_off_is_told():
    systems = {"a": rows(score=0.9, f1=0.7), "b": rows(score=0.8, f1=0.8)}
    found = evaldrift.compare(results=systems, metric="score, f1")
    assert "But `b` is better in f1" in found.to_markdown()


@pytest.mark.parametrize(
    "other, cause",
    [
        (rows(score=1.0)[:60], "no score for 40 of 100"),
        (rows(score=4), "score-range"),
        (rows(mrr=0.9), "different ways"),
    ],
)
def test_what_cannot_be_compared_names_no_winner(other, cause):
    write_rows("a.jsonl", rows(score=0.9))
    code, report = compare("a.jsonl", write_rows("b.jsonl", other), model="none")
    assert (code, report["comparison"]) == (2, None) and cause in report["error"]


def test_one_system_is_no_comparison_and_equal_stems_stay_apart():
    for folder, score in (("old", 0.5), ("new", 0.9)):
        Path(folder).mkdir()
        write_rows(f"{folder}/r.jsonl", rows(score=score))
    assert compare("old/r.jsonl")[0] == compare("old/r.jsonl", "./old/r.jsonl")[0] == 2
    assert compare("*/r.jsonl")[1]["comparison"]["winner"] == "new/r"


def test_traffic_can_change_the_winner(encoder):
    busy = {row["id"] for row in EVAL[:40]}
    systems = {
        "broad": [row | {"score": 0.6 if row["id"] in busy else 0.9} for row in EVAL],
        "focused": [row | {"score": 0.9 if row["id"] in busy else 0.7} for row in EVAL],
    }
    prod = [row["query"] for row in EVAL[:40] * 30 + EVAL]
    report = evaldrift.compare(results=systems, eval=EVAL, prod=prod, encoder=encoder)
    assert (report.comparison.winner, report.comparison.unweighted_leader) == ("focused", "broad")
    assert "Traffic changes the winner" in report.to_markdown()


def test_a_stale_set_warns_first_and_a_rotting_one_has_no_winner(encoder):
    def against(evals, prod):
        systems = {name: [r | {"score": x} for r in evals] for name, x in (("a", 0.9), ("b", 0.6))}
        return evaldrift.compare(results=systems, eval=evals, prod=DEMO / prod, encoder=encoder)

    stale, rotting = against(EVAL, "prod-drifted.jsonl"), against(EVAL[:80], "prod-drifted.jsonl")
    assert "Stale" in stale.to_markdown().splitlines()[0] and stale.comparison.winner == "a"
    assert (rotting.exit_code, rotting.drift.verdict, rotting.comparison.winner) == (
        0,
        "rotting",
        None,
    )


def test_the_action_compares_and_leaves_the_state_alone(platform, workspace):
    remembered(rows(score=0.9), out="state")
    before = {
        path: path.read_bytes() for path in map(Path, ("state/state.json", "state/scores.jsonl"))
    }
    files = [workspace / write_rows(f"{x}.jsonl", rows(score=x)) for x in (0.5, 0.6)]
    inputs = {
        "command": "compare",
        "results": "\n".join(map(str, files)),
        "state": "state",
        "out": "state",
    }
    env = platform.runner_env(workspace, "pull_request", inputs=as_settings(inputs))
    assert action.main(env) == 0
    assert "Ship `0.6`" in read_summary(env) and len(platform.comments) == 1
    assert before == {path: path.read_bytes() for path in before}


@pytest.mark.parametrize(
    ("leader", "other"),
    [
        ({"toxicity": 0.9, "passed": False}, {"toxicity": 0.0, "passed": True}),
        ({"toxicity": 0.1}, {"toxicity": 0.0}),
        ({"toxicity": 0.9}, {"toxicity": 0.9}),
        ({"passed": lambda i: i % 5 > 0}, {"passed": True}),
        ({}, {"toxicity": 0.0}),
    ],
)
def test_no_lead_makes_up_for_harm_or_failed_tests(leader, other):
    found = evaldrift.compare(
        results={"a": rows(score=0.9, **leader), "b": rows(score=0.8, **other)}
    )
    assert found.comparison.winner is None and found.comparison.blocked
    assert found.headline == "No winner: `a` leads, but the gate would block it against `b`"


def test_a_leader_that_is_better_in_everything_wins_even_under_a_floor():
    systems = {"a": rows(passed=lambda i: i < 60), "b": rows(passed=lambda i: i < 30)}
    assert evaldrift.compare(results=systems).comparison.winner == "a"


def test_a_system_that_mostly_refuses_does_not_win():
    def answers(answer):
        return rows(40, contexts=["The night fee is 4 euros."], answer=answer)

    refusing = answers(
        lambda i: "I cannot answer that." if i >= 10 else "The night fee is 4 euros."
    )
    trying = answers("The night fee is 4 euros. Helmets are free on Mondays.")
    found = evaldrift.compare(results={"refusing": refusing, "trying": trying}).comparison
    assert (found.systems[0].name, found.winner) == ("refusing", None)


def test_a_system_whose_trials_crash_is_not_compared():
    crashing = rows(passed=True) + rows(error="Timeout")
    with pytest.raises(evaldrift.InputError, match="some of their trials"):
        evaldrift.compare(results={"a": crashing, "b": rows(passed=lambda i: i > 20)})
