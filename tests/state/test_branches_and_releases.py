"""Releases, side branches, moved files and other CI systems each find the right baseline."""

import json
from pathlib import Path

import pytest

from evaldrift.app import cli
from tests.gate.queries import remembered, rows
from tests.running import Outcome, ranked, write_rows
from tests.state.jobs import BRANCH, job


@pytest.fixture(params=[BRANCH, "artifact:s", "folder"])
def step(request, platform):
    state = Path("kept").absolute() if request.param == "folder" else request.param
    return lambda *args, **settings: job(platform, *args, state=state, **settings)


def test_a_release_is_blocked_by_queries_that_were_added_since_the_last_one(step):
    step("push", rows(50, mrr=0.9))
    step("release", rows(50, mrr=0.9))
    step("push", rows(mrr=0.9))
    worse = rows(mrr=lambda i: 0.9 if i < 50 else 0.8)
    assert [step(event, worse).code for event in ("push", "release")] == [1, 1]


def test_edits_that_each_passed_on_the_branch_do_not_block_the_release(step):
    def relabelled(count):
        made = [row | ranked(row["id"], 1) for row in rows()]
        return [x | {"relevant_ids": ["right", "more"]} for x in made[:count]] + made[count:]

    events = [("push", 0), ("release", 0), ("push", 15), ("push", 30), ("release", 30)]
    assert [step(event, relabelled(n), min_score=0).code for event, n in events] == [0] * 5


def test_a_fall_that_the_branch_accepted_does_not_block_the_release(step):
    step("push", 0.9)
    step("release", 0.9)
    step("workflow_dispatch", 0.8, accept_regression="a smaller model")
    assert [step("release", score).code for score in (0.75, 0.8)] == [1, 0]


def test_a_fall_that_was_accepted_on_a_tag_holds_for_later_releases_and_not_for_the_branch(step):
    step("push", 0.9)
    step("workflow_dispatch", 0.8, runner={"tag": "v1"}, accept_regression="urgent")
    assert [step(event, 0.8).code for event in ("release", "push")] == [0, 1]


def test_a_change_is_compared_with_its_own_base_branch(step):
    def into_release(score):
        return step("pull_request", score, runner={"base": "release/1"})

    step("push", 0.8)
    step("push", 0.85, runner={"branch": "release/1"})
    assert [into_release(score).code for score in (0.8, 0.85)] == [1, 0]
    step("push", 0.95)
    assert [into_release(score).code for score in (0.8, 0.85)] == [1, 0]
    assert step("pull_request", 0.85).code == 1


def test_a_side_branch_begins_from_the_default_one_and_stays_out_of_its_history(platform):
    job(platform, "push", 0.9)
    assert job(platform, "push", 0.8, runner={"branch": "release/1"}).code == 1
    changes = [job(platform, "pull_request", x, runner={"base": "release/1"}) for x in (0.8, 0.75)]
    assert [found.code for found in changes] == [0, 1]
    assert job(platform, "push", 0.8, runner={"branch": "release/1"}).code == 1
    assert job(platform, "push", 0.95, runner={"branch": "release/1"}).code == 0
    assert [line["score"] for line in job(platform, "push", 0.9).history] == [0.9, 0.9]


def test_a_tag_on_a_side_branch_is_held_to_that_branch(platform):
    job(platform, "push", 0.8)
    job(platform, "push", 0.85, runner={"branch": "release/1"})
    job(platform, "push", 0.95)
    job(platform, "release", 0.95)
    platform.git.refs["main"] = platform.git.refs["release/1"]  # The fake tags the tip of main.
    assert [job(platform, "release", score).code for score in (0.8, 0.85)] == [1, 0]


def in_other_ci(score, **env):
    results = write_rows("results.jsonl", rows(mrr=score))
    flags = [f"--results={results}", "--state=state", "--model=none", "--cache=none"]
    return Outcome(cli.main(["run", *flags], env), Path("evaldrift-report"))


@pytest.mark.parametrize(
    "env",
    [
        {"CI_PIPELINE_SOURCE": "merge_request_event"},
        {"CI_MERGE_REQUEST_IID": "7"},
        {"CI_COMMIT_BRANCH": "feature", "CI_DEFAULT_BRANCH": "main"},
        {"CHANGE_ID": "7"},
        {"BITBUCKET_PR_ID": "7"},
        {"EVALDRIFT_KEEP_BASELINE": "true"},
    ],
)
def test_a_merge_request_is_neither_the_baseline_nor_in_the_trend(env):
    in_other_ci(0.8, BUILDKITE_PULL_REQUEST="false")
    assert in_other_ci(0.97, **env).code == 0
    unchanged = in_other_ci(0.8)
    assert (unchanged.code, unchanged.gate["delta"]) == (0, 0)
    assert "Trend" in unchanged.summary and "0.97" not in unchanged.summary


def test_the_data_branch_s_chart_has_one_metric(platform):
    for metric in ("ndcg@10", "ndcg@10", "mrr"):
        job(platform, "push", [ranked(f"q{n}", 1) for n in range(6)], metric=metric)
    [chart] = [text for path, text in platform.git.files("data").items() if "trends/" in path]
    assert chart.partition('<polyline class="score" points="')[2].partition('"')[0].count(",") == 1


def ranks(rank):
    return [row | ranked(row["id"], rank) for row in rows()]


@pytest.mark.parametrize("old_file_stays", [False, True])
def test_a_moved_eval_set_keeps_its_baseline(old_file_stays):
    remembered(ranks(1), eval=write_rows("old.jsonl", rows()))
    write_rows("new.jsonl", rows())
    if not old_file_stays:
        Path("old.jsonl").unlink()
    codes = [remembered(ranks(n), eval="new.jsonl", min_score=0).code for n in (4, 4, 1, 4)]
    assert codes == [1, 1, 0, 1]
    entries = json.loads(Path("state/state.json").read_text())["eval_sets"]
    lengths = {name: len(entry["history"]) for name, entry in entries.items()}
    assert lengths == ({"old.jsonl": 1, "new.jsonl": 4} if old_file_stays else {"new.jsonl": 5})


def test_another_eval_set_with_the_same_ids_is_not_taken_for_it():
    remembered(ranks(1), eval=write_rows("old.jsonl", rows()))
    other = [row | {"query": f"something else {row['id']}"} for row in ranks(4)]
    assert remembered(other, eval=write_rows("new.jsonl", other), min_score=0).gate["delta"] is None


@pytest.mark.parametrize(("before", "after"), [("ndcg@5", "mrr"), ("ndcg@10, hit@10", "hit@10")])
def test_a_pull_request_cannot_hide_a_fall_by_changing_the_metric(step, before, after):
    step("push", ranks(1), metric=before)
    codes = [step("pull_request", ranks(n), metric=after, min_score=0).code for n in (4, 1)]
    assert codes == [1, 0]
    step("push", ranks(1), metric=after)
    assert len(step("pull_request", ranks(1), metric=after).report["other_gates"]) == 0
