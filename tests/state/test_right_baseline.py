"""No green from a baseline that is missing, and no red from another commit's."""

import json
from pathlib import Path

import pytest

from evaldrift.gate import baseline_and_anchor_rules
from tests.running import write_rows
from tests.state.jobs import BRANCH, again, job, level, prepare, requests_of

STRICT = {"on_unknown": "fail"}


@pytest.fixture(params=[BRANCH, "artifact:s", "folder"])
def step(request, platform):
    state = Path("kept").absolute() if request.param == "folder" else request.param
    return lambda *args, **settings: job(platform, *args, state=state, **settings)


def test_a_release_never_begins_a_baseline_unnoticed(step):
    first = step("release", 0.75, **STRICT)
    assert (first.code, first.check("regression/score")["status"]) == (2, "unknown")
    assert "by hand" in first.summary
    assert step("release", 0.75, runner=again(first), **STRICT).code == 2
    assert step("workflow_dispatch", 0.5, runner={"tag": "v1"}, **STRICT).code == 1
    begun = step("workflow_dispatch", 0.95, runner={"tag": "v1"}, **STRICT)
    assert "no earlier release" in begun.summary
    assert [step("release", x, **STRICT).code for x in (0.75, 0.95)] == [1, 0]


def test_a_push_begins_one_and_a_pull_request_does_not(step):
    for event in ("pull_request", "pull_request", "push"):
        found = step(event)
        assert (found.code, found.named("unknown")) == (0, {"regression/score"})
    assert step("release", **STRICT).code == 0
    assert step("pull_request").report["status"] == "pass"


def test_a_wrong_name_or_metric_is_unknown_and_lists_what_is_held(step):
    step(name="golden")
    mistyped = step("release", 0.75, name="goldne", **STRICT)
    assert mistyped.code == 2 and "only of `golden`" in mistyped.report["error"]
    toned = [row | {"tone": 0.75} for row in level(0.9)]
    other = step("release", toned, name="golden", metric="tone", **STRICT)
    assert other.code == 2 and "only for `score (ready scores)`" in other.report["error"]


def test_a_release_after_everything_expired_is_stopped(platform):
    job(platform, "release", 0.95, state="artifact:s")
    platform.expire("s")
    assert job(platform, "release", 0.75, state="artifact:s", **STRICT).code == 2


def test_a_pull_request_is_held_to_the_commit_under_it(step):
    step(score=0.8)
    step(score=0.8)
    unchanged, worse = step("pull_request", 0.8), step("pull_request", 0.75)
    step(score=0.8)
    step("schedule", 0.85)
    step(score=0.9)
    rerun = step("pull_request", 0.8, runner=again(unchanged))
    assert (rerun.code, rerun.report["status"], rerun.gate["baseline_mean"]) == (0, "pass", 0.8)
    assert step("pull_request", 0.75, runner=again(worse)).code == 1
    assert step("pull_request", 0.8).code == 1


def test_the_merge_commit_counts_for_more_than_a_stale_event(platform):
    old = job(platform, score=0.8).env["GITHUB_SHA"]
    job(platform, score=0.9)
    step = prepare(platform, "pull_request", 0.8)
    event = max(Path().glob("job-*/run-*/event.json"))
    event.write_text(event.read_text().replace(platform.git.refs["main"], old))
    assert step().code == 1


def test_the_report_says_when_it_was_another_commit(step, platform, monkeypatch):
    monkeypatch.setattr(baseline_and_anchor_rules, "MAX_EARLIER_SCORES", 6)
    step(score=0.8)
    old = step("pull_request", 0.8)
    step(score=0.85)
    step(score=0.9)
    forgotten = step("pull_request", 0.8, runner=again(old))
    assert forgotten.check("baseline-commit")["status"] == "warn"
    assert "not compared with the commit" in forgotten.summary
    assert "update this branch" in forgotten.summary
    platform.git.push("main")
    assert step("pull_request", 0.9).named("warn") == {"baseline-commit"}
    assert step(score=0.8).code == 1
    assert "`main` is red itself" in step("pull_request", 0.8).summary


def test_a_rerun_of_an_older_commit_never_renews_the_baseline(step):
    old = step(score=0.8)
    step(score=0.9)
    for score in (0.8, 1.0):
        rerun = step(score=score, runner=again(old))
        assert (rerun.code, rerun.gate["baseline_mean"]) == (0, 0.8)
        assert "did not renew" in rerun.summary
    assert step("pull_request", 0.9).gate["baseline_mean"] == 0.9


def test_nor_does_one_whose_baseline_has_no_run_id(platform):
    state = Path("kept").absolute()
    old = job(platform, score=0.8, state=state)
    job(platform, score=0.9, state=state)
    kept = json.loads((state / "state.json").read_text())
    del kept["eval_sets"]["default"]["baselines"][0]["run"], kept["eval_sets"]["default"]["earlier"]
    (state / "state.json").write_text(json.dumps(kept))
    assert job(platform, score=1.0, state=state, runner=again(old)).named("warn")
    assert job(platform, "pull_request", state=state).gate["baseline_mean"] == 0.9


def test_artifacts_as_inputs_say_which_commit_they_are_of(platform):
    def push(score):
        platform.runner_env("build")
        platform.upload("r", write_rows("r.jsonl", level(score)))

    given = {"state": None, "baseline": "artifact:r"}
    assert job(platform, "release", **given, **STRICT).code == 2
    push(0.8)
    pull = job(platform, "pull_request", 0.8, **given)
    push(0.9)
    assert job(platform, "pull_request", 0.8, runner=again(pull), **given).code == 0
    assert job(platform, "schedule", state=None, results="artifact:r").report["status"] == "pass"
    platform.git.push("main")
    assert job(platform, "pull_request", **given).named("warn") == {"baseline-commit"}
    sunday = job(platform, "schedule", state=None, results="artifact:r")
    assert sunday.named("warn") == {"results-commit"}


@pytest.mark.parametrize("shuffles", [False, True])
@pytest.mark.parametrize("newer", [0, 150, 2_999])
def test_three_thousand_artifacts_take_five_listings_at_most(platform, newer, shuffles):
    def pull_requests(n, created):
        for _ in range(n):
            run_id = max(platform.runs, default=1000) + 1
            platform.upload("s", b"unread", branch="feature", run_id=run_id, created=created)

    platform.shuffles = shuffles
    pull_requests(2_999 - newer, "2020-01-01")
    job(platform, state="artifact:s")
    pull_requests(newer, None)
    runs = [("pull_request", {}), ("push", {"branch": "topic"}), ("push", {})]
    for event, runner in runs:
        step = prepare(platform, event, 0.8, state="artifact:s", runner=runner)
        found, asked = requests_of(platform, step)
        assert (found.code, found.gate["baseline_mean"]) == (1, 0.9)
        assert sum(r.path.endswith(("/artifacts", "/runs")) for r in asked) <= 5
