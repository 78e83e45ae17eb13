import json

import pytest

from evaldrift.github.context import Context

OURS, FORK = {"full_name": "acme/search"}, {"full_name": "outsider/search"}


def standing(context):
    flags = {name for name in ("from_fork", "is_change", "is_release") if getattr(context, name)}
    return context.branch, context.base_branch, context.pull_request, flags


def test_outside_actions_nothing_is_known():
    assert Context.from_env({}) == Context()


@pytest.mark.parametrize(
    ("event", "options", "expected"),
    [
        ("push", {"branch": "a/b"}, ("a/b", "main", None, set())),
        ("push", {"tag": "v2"}, (None, "main", None, {"is_release"})),
        ("release", {}, (None, "main", None, {"is_release"})),
        ("schedule", {}, ("main", "main", None, set())),
        ("workflow_dispatch", {}, ("main", "main", None, set())),
        ("pull_request", {"base": "stable"}, ("feature", "stable", 7, {"is_change"})),
        (
            "pull_request",
            {"fork": True, "branch": "main"},
            ("main", "main", 7, {"is_change", "from_fork"}),
        ),
    ],
)
def test_common_events(start_run, event, options, expected):
    context = start_run(event, **options)
    assert standing(context) == expected
    assert (context.in_actions, context.default_branch) == (True, "main")
    assert context.run_url == f"https://github.com/acme/search/actions/runs/{context.run_id}"


def fed_by(event, repository, **more):
    run = {"id": 5, "event": event, "head_branch": "topic", "head_repository": repository, **more}
    return "workflow_run", {"workflow_run": run}


@pytest.mark.parametrize(
    ("event", "payload", "expected", "upstream"),
    [
        (*fed_by("push", OURS, head_branch="main"), ("main", "main", None, set()), "5"),
        (*fed_by("push", OURS), ("topic", "main", None, {"is_change"}), "5"),
        (*fed_by("release", OURS), (None, "main", None, {"is_release"}), "5"),
        (
            *fed_by("pull_request", OURS, pull_requests=[{"number": 3, "base": {"ref": "stable"}}]),
            ("topic", "stable", 3, {"is_change"}),
            "5",
        ),
        (*fed_by("pull_request", FORK), ("topic", "main", None, {"is_change", "from_fork"}), None),
        (
            "merge_group",
            {"merge_group": {"base_ref": "refs/heads/stable"}},
            ("main", "stable", None, {"is_change"}),
            None,
        ),
        (
            "pull_request_review",
            {"pull_request": {"number": 3, "head": {"ref": "topic", "repo": None}}},
            ("topic", "main", 3, {"is_change", "from_fork"}),
            None,
        ),
        (
            "issue_comment",
            {"issue": {"number": 3, "pull_request": {}}},
            ("main", "main", 3, {"is_change"}),
            None,
        ),
    ],
)
def test_indirect_events(platform, tmp_path, event, payload, expected, upstream):
    path = tmp_path / "event.json"
    path.write_text(json.dumps({"repository": {"default_branch": "main"}, **payload}))
    env = platform.runner_env(tmp_path, event) | {"GITHUB_EVENT_PATH": str(path)}
    context = Context.from_env(env)
    assert (standing(context), context.upstream_run_id) == (expected, upstream)
