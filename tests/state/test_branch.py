import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from xml.etree import ElementTree

import pytest

from evaldrift.app import cli
from evaldrift.state import branch
from tests.running import write_rows
from tests.state.crowd import run_matrix
from tests.state.jobs import BRANCH, job, level, prepare, requests_of

READ_ONLY = {"permissions": {"contents": "read", "pull-requests": "write"}}
WRITER = {"permissions": {"contents": "write"}}


def history(platform, name="data"):
    files = platform.git.files(name)
    paths = [*sorted(path for path in files if path.startswith("history/")), "history.jsonl"]
    return [json.loads(line) for path in paths for line in files[path].splitlines()]


def scores(platform):
    return [line["score"] for line in history(platform)]


def test_pushes_write_an_orphan_branch_and_changes_only_read(platform):
    assert job(platform, runner=WRITER).code == 0
    head = platform.git.refs["data"]
    assert platform.git.log(head) == [head]
    for runner in (READ_ONLY, {"fork": True}, {}):
        step = prepare(platform, "pull_request", 0.8, runner=runner)
        found, asked = requests_of(platform, step)
        assert (found.code, found.gate["baseline_mean"]) == (1, 0.9)
        assert [request.method for request in asked] == ["GET", "GET"]
    assert job(platform, "push", 1.0, runner={"branch": "topic"}).code == 0
    assert platform.git.refs["data"] == head

    assert [job(platform, event, 0.95).code for event in ("push", "schedule", "release")] == [0] * 3
    last = job(platform, score=0.9)
    assert (last.code, scores(platform)) == (1, [0.9, 0.95, 0.95, 0.95, 0.9])
    assert last.history == history(platform) and not platform.artifacts
    assert not any(json.loads(r.body).get("force") for r in platform.requests if r.body)


def test_a_run_on_someone_s_machine_only_reads(platform):
    job(platform)
    env = {"GITHUB_API_URL": platform.api_url, "GITHUB_TOKEN": platform.token}
    env["GITHUB_REPOSITORY"] = "acme/search"
    for score, code in ((1.0, 0), (0.8, 1)):
        results = write_rows("results.jsonl", level(score))
        assert (
            cli.main(["run", f"--results={results}", f"--state={BRANCH}", "--model=none"], env)
            == code
        )
    assert scores(platform) == [0.9]


@pytest.mark.parametrize("name", ["main", "docs", "copied", "refs/heads/main", "", "a..b"])
def test_it_writes_only_to_a_branch_that_it_created(platform, name):
    copy = (job(platform).out / "state.json").read_text()
    platform.git.push("docs", {"README.md": "Ours"})
    platform.git.push("copied", {"state.json": copy})
    found, asked = requests_of(platform, prepare(platform, state=f"branch:{name}"))
    assert (found.code, {request.method for request in asked} - {"GET"}) == (2, set())
    assert "`state`" in found.report["error"]


def test_files_that_people_add_to_the_branch_stay(platform):
    job(platform)
    platform.git.push("data", {"vercel.json": "{}"})
    assert job(platform).code == 0 and platform.git.files("data")["vercel.json"] == "{}"


def test_a_refusal_names_the_fix_and_keeps_the_scores(platform):
    unsaved = job(platform, runner=READ_ONLY)
    assert (unsaved.code, unsaved.gate["mean"]) == (2, 0.9)
    assert "Add `contents: write`" in unsaved.summary and "new baseline" not in unsaved.summary
    job(platform)
    unread = job(platform, "pull_request", runner={"permissions": {"pull-requests": "write"}})
    assert unread.code == 2 and "Add `contents: read`" in unread.summary
    assert job(platform, score=0.8, runner=READ_ONLY).code == 1
    platform.git.protected.add("data")
    assert "rulesets" in job(platform).report["error"] and scores(platform) == [0.9]


def test_a_damaged_state_is_left_as_it_is(platform):
    job(platform)
    head = platform.git.push("data", {"state.json": "{"})
    assert (job(platform).code, platform.git.refs["data"]) == (2, head)


@pytest.mark.parametrize("exists", [False, True])
@pytest.mark.parametrize("later_is_first", [False, True])
def test_two_writers_keep_both_lines_and_the_later_commit_s_baseline(
    platform, exists, later_is_first
):
    if exists:
        job(platform, score=0.8)
    steps = [prepare(platform, score=0.85), prepare(platform, score=0.9)]
    loser, winner = steps if later_is_first else steps[::-1]
    platform.before("/git/refs", winner)
    lost = loser()
    assert lost.code == 0 and sorted(scores(platform)) == [0.8] * exists + [0.85, 0.9]
    assert ("new baseline" in (lost.out / "summary.md").read_text()) != later_is_first
    assert job(platform, "pull_request").gate["baseline_mean"] == 0.9


def test_a_fall_between_two_overlapping_runs_is_caught_by_the_next(platform):
    job(platform, score=0.8)
    better, back = prepare(platform, score=0.9), prepare(platform, score=0.8)
    platform.before("/git/refs", better)
    assert (back().code, job(platform, score=0.8).code) == (0, 1)


def test_a_matrix_of_writers_loses_nothing(platform):
    steps = [prepare(platform, "schedule", name=f"set {n}") for n in range(6)]
    with ThreadPoolExecutor(6) as pool:
        assert [found.code for found in pool.map(lambda step: step(), steps)] == [0] * 6
    assert sorted(line["name"] for line in history(platform)) == [f"set {n}" for n in range(6)]


def test_twenty_matrix_jobs_make_under_300_requests_and_lose_nothing(platform):
    first = [round(0.75 + n / 100, 2) for n in range(20)]
    second = [round(score + 0.02, 2) for score in first]
    for levels in (first, second):  # The first twenty race to create the branch.
        outcomes, requests, _ = run_matrix(platform, levels)
        assert [found.code for found in outcomes] == [0] * 20
        assert len(requests) < 300
    assert [found.gate["baseline_mean"] for found in outcomes] == pytest.approx(first)
    assert sorted(scores(platform)) == pytest.approx(sorted(first + second))


def test_a_job_outside_a_matrix_writes_without_waiting(platform, pauses):
    assert (job(platform, matrix="null").code, pauses) == (0, [])


def test_matrix_jobs_without_names_keep_their_own_baselines(platform):
    for _ in range(2):
        for model, score in (("large", 0.9), ("small", 0.8)):
            found = job(platform, score=score, matrix=json.dumps({"model": model}))
    assert (found.code, found.gate["baseline_mean"]) == (0, 0.8)
    assert found.report["name"] == "default (small)"
    assert job(platform, matrix="null").report["name"] == "default"


def test_two_steps_with_one_name_are_told(platform):
    step = prepare(platform)
    step()
    assert "its own `name`" in step().check("baseline-step")["detail"]


def test_accepting_on_a_side_branch_moves_nothing_and_says_so(platform):
    job(platform)
    topic = {"runner": {"branch": "topic"}, "accept_regression": "cheaper"}
    assert "this run alone" in job(platform, "workflow_dispatch", 0.8, **topic).summary
    assert job(platform, score=0.8).code == 1


@pytest.mark.parametrize("state", ["brnach:data", "Branch:data", "artifact:a, branch:b"])
def test_a_mistyped_prefix_is_no_folder(platform, state):
    assert "`state` is not valid" in job(platform, state=state).report["error"]


def test_a_write_whose_answer_was_lost_counts_once(platform):
    answer = platform.git.answer

    def landed(route, request):
        found = answer(route, request)
        return (502, "Bad Gateway") if route == "POST /git/refs" and found[0] == 201 else found

    platform.git.answer = landed
    assert (job(platform).code, scores(platform)) == (0, [0.9])


def test_old_lines_go_to_files_of_their_own(platform, monkeypatch):
    monkeypatch.setattr(branch, "LINES_KEPT", 2)
    monkeypatch.setattr(branch, "MAX_LINES", 3)
    for day in range(1, 10):
        job(platform, "schedule", 0.8 + day / 100, as_of=f"2026-01-0{day}")
    assert scores(platform) == pytest.approx([0.8 + day / 100 for day in range(1, 10)])
    assert len(platform.git.files("data")["history.jsonl"].splitlines()) == 3


def test_a_state_too_large_for_a_tree_request_is_saved(platform):
    first = json.loads((job(platform, state="artifact:data").out / "state.json").read_text())
    first["eval_sets"]["default"]["history"] *= 8_000
    platform.upload("data", {"state.json": json.dumps(first)})
    moved = job(platform, state=f"{BRANCH}, artifact:data")
    assert (moved.code, len(history(platform))) == (0, 8_001)


def test_the_readme_shows_the_trend_and_the_badge_the_worst_eval_set(platform):
    def badge():
        return ElementTree.fromstring(platform.git.files("data")["badge.svg"])[0].text

    hostile = "<script>@team | [x](//e)"
    job(platform, name=hostile)
    assert badge() == "evals: warning"
    job(platform, score=0.95, name=hostile)
    assert badge() == "evals: passing"
    job(platform, score=0.5, name="other")
    job(platform, score=0.95, name=hostile)
    assert badge() == "evals: failing"
    files = platform.git.files("data")
    readme = files["README.md"]
    assert f"## `{hostile}`" in readme and readme.count("| 0.95 `score` | – | – | passing |") == 2
    assert "(https://github.com/acme/search/raw/data/badge.svg)" in readme
    charts = [
        ElementTree.fromstring(text) for path, text in files.items() if f"]({path})" in readme
    ]
    lines = [line.get("points") for svg in charts for line in svg.findall("{*}polyline")]
    assert sorted(lines) == ["40.0,120.0", "40.0,48.0 390.0,39.0 740.0,39.0"]


def test_a_move_from_artifacts_keeps_the_history_and_both_baselines(platform):
    job(platform, "push", 0.9, state="artifact:old")
    job(platform, "release", 0.95, state="artifact:releases")
    job(platform, "schedule", 0.92, state="artifact:old")
    moving = {"state": f"{BRANCH}, artifact:old, artifact:releases"}
    assert job(platform, "pull_request", 0.8, **moving).gate["baseline_mean"] == 0.92
    assert "data" not in platform.git.refs
    assert "now on the branch" in job(platform, "push", 0.92, **moving).summary
    _, asked = requests_of(platform, prepare(platform, "push", 0.92, **moving))
    assert not [request for request in asked if "/actions/" in request.path]
    assert sorted(scores(platform)) == [0.9, 0.92, 0.92, 0.92, 0.95]
    release = job(platform, "release", 0.92)
    assert (release.code, release.gate["baseline_mean"]) == (1, 0.95)


def test_a_listed_artifact_moves_a_state_of_the_first_release(platform):
    platform.upload("data", Path(__file__).parent / "first-release-out")
    moved = job(platform, score=0.8, state=f"{BRANCH}, artifact:data")
    assert (moved.code, scores(platform)) == (1, [0.9, 0.8])
    mistyped = job(platform, state=f"{BRANCH}, artifact:dat")
    assert mistyped.check("state")["status"] == "warn" and "`dat`" in mistyped.summary


def test_an_artifact_that_is_not_listed_is_not_read(platform):
    platform.upload("data", Path(__file__).parent / "first-release-out")
    first, asked = requests_of(platform, prepare(platform, score=0.8))
    assert (first.code, first.gate["baseline_mean"], scores(platform)) == (0, None, [0.8])
    assert not [request for request in asked if "/actions/" in request.path]
