"""What GitHub tells a run about itself: its repository, event, branch and pull request."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from evaldrift.errors import InputError
from evaldrift.github import other_ci


@dataclass(frozen=True)
class Context:
    in_actions: bool = False
    in_ci: bool = False  # This is true in any CI system, whose log other people may read.
    api_url: str = "https://api.github.com"
    server_url: str = "https://github.com"
    repository: str | None = None
    run_id: str | None = None
    run_url: str | None = None
    is_rerun: bool = False
    event: str = ""
    branch: str | None = None  # This is the branch of the code under test, or None for a tag.
    # This is the branch that a change would merge into. For other runs it is the default branch.
    base_branch: str | None = None
    default_branch: str | None = None
    is_protected: bool = False  # Rules or branch protection apply to `branch`.
    pull_request: int | None = None
    from_fork: bool = False
    is_change: bool = False  # The code under test is proposed, and not yet merged.
    is_release: bool = False
    upstream_run_id: str | None = None  # That run triggered this one. A fork's run is left out.
    sha: str | None = None
    base_sha: str | None = None  # The event says that the change or push is on top of this commit.
    workflow: str | None = None
    job: str | None = None
    in_matrix: bool = False
    workspace: Path | None = None

    @property
    def run_number(self) -> int | None:
        """Runs of newer code have larger numbers, since ids grow and a re-run keeps its id."""
        run_id = self.upstream_run_id or self.run_id or ""
        return int(run_id) if run_id.isdecimal() else None

    @classmethod
    def from_env(cls, env: Mapping[str, str]) -> Context:
        payload = _read_payload(env.get("GITHUB_EVENT_PATH"))
        context = _from_variables(env, _nested(payload, "repository", "default_branch"))
        if not context.in_actions and not context.event:
            return _in_other_ci(context, env)
        if context.event == "workflow_run":
            return _on_workflow_run(context, payload.get("workflow_run") or {})
        if context.event == "merge_group":
            base = _branch_of(_nested(payload, "merge_group", "base_ref") or "")
            return replace(
                context,
                is_change=True,
                base_branch=base or context.base_branch,
                base_sha=_nested(payload, "merge_group", "base_sha"),
            )
        if context.event.startswith("pull_request"):
            return _on_pull_request(context, payload.get("pull_request") or {}, env)
        if _nested(payload, "issue", "pull_request") is not None:  # It is a comment on a PR.
            return replace(
                context, is_change=True, pull_request=_nested(payload, "issue", "number")
            )
        return replace(context, base_sha=payload.get("before"))


def _from_variables(env: Mapping[str, str], default_branch: str | None) -> Context:
    event, ref = env.get("GITHUB_EVENT_NAME", ""), env.get("GITHUB_REF", "")
    repository, run_id = env.get("GITHUB_REPOSITORY") or None, env.get("GITHUB_RUN_ID") or None
    server = env.get("GITHUB_SERVER_URL") or Context.server_url
    workspace = env.get("GITHUB_WORKSPACE")
    if event == "schedule":  # It may have no payload, but only ever runs on the default branch.
        default_branch = default_branch or _branch_of(ref)
    return Context(
        in_actions=env.get("GITHUB_ACTIONS") == "true",
        in_ci=other_ci.is_in_ci(env),
        is_protected=env.get("GITHUB_REF_PROTECTED") == "true",
        api_url=(env.get("GITHUB_API_URL") or Context.api_url).rstrip("/"),
        server_url=server,
        repository=repository,
        run_id=run_id,
        run_url=f"{server}/{repository}/actions/runs/{run_id}" if repository and run_id else None,
        is_rerun=env.get("GITHUB_RUN_ATTEMPT", "1") not in ("", "1"),
        event=event,
        branch=_branch_of(ref),
        base_branch=default_branch,
        default_branch=default_branch,
        is_release=event == "release" or ref.startswith("refs/tags/"),
        sha=env.get("GITHUB_SHA") or None,
        workflow=env.get("GITHUB_WORKFLOW") or None,
        job=env.get("GITHUB_JOB") or None,
        # No variable of the runner's says so, but the action fills in this input.
        in_matrix=env.get("INPUT_MATRIX", "").strip() not in ("", "null", "{}"),
        workspace=Path(workspace) if workspace else None,
    )


def _in_other_ci(context: Context, env: Mapping[str, str]) -> Context:
    """Only GitLab names its default branch, so elsewhere a branch is taken for the default one."""
    default_branch = env.get("CI_DEFAULT_BRANCH") or context.default_branch
    return replace(
        context,
        is_change=other_ci.is_proposed_change(env),
        branch=env.get("CI_COMMIT_BRANCH") or context.branch,
        base_branch=other_ci.target_branch(env) or default_branch,
        default_branch=default_branch,
        is_protected=env.get("CI_COMMIT_REF_PROTECTED") == "true",
        is_release=context.is_release or bool(env.get("CI_COMMIT_TAG")),
        sha=context.sha or env.get("CI_COMMIT_SHA") or None,
    )


def _on_pull_request(context: Context, pull: Mapping[str, Any], env: Mapping[str, str]) -> Context:
    return replace(
        context,
        is_change=True,
        pull_request=pull.get("number"),
        branch=_nested(pull, "head", "ref") or env.get("GITHUB_HEAD_REF") or None,
        base_branch=_nested(pull, "base", "ref")
        or env.get("GITHUB_BASE_REF")
        or context.base_branch,
        base_sha=_nested(pull, "base", "sha"),
        from_fork=_is_fork(context, _nested(pull, "head", "repo")),
    )


def _on_workflow_run(context: Context, run: Mapping[str, Any]) -> Context:
    """Such a job runs on the default branch, but judges the code of the run that triggered it."""
    event = run.get("event") or ""
    from_fork = _is_fork(context, run.get("head_repository"))
    proposed = event.startswith("pull_request") or event == "merge_group"
    # GitHub lists this job's artifacts under the default branch. Another branch's work therefore
    # counts as a proposed change, so that it cannot renew the default branch's baseline.
    on_other_branch = event != "release" and run.get("head_branch") != context.branch
    pull = {}
    if proposed and not from_fork and run.get("pull_requests"):
        pull = run["pull_requests"][0]
    upstream_run_id = None
    if "id" in run and not from_fork:
        upstream_run_id = str(run["id"])
    return replace(
        context,
        branch=None if event == "release" else run.get("head_branch"),
        base_branch=_nested(pull, "base", "ref") or context.base_branch,
        base_sha=_nested(pull, "base", "sha"),
        pull_request=pull.get("number"),
        from_fork=from_fork,
        is_change=proposed or from_fork or on_other_branch,
        is_release=event == "release" and not from_fork,
        upstream_run_id=upstream_run_id,
        sha=run.get("head_sha") or context.sha,
    )


def _is_fork(context: Context, head_repository: Any) -> bool:
    """A deleted fork leaves a null repository, so only a matching name counts as our own."""
    return _nested(head_repository, "full_name") != (context.repository or "")


def _branch_of(ref: str) -> str | None:
    return ref.removeprefix("refs/heads/") if ref.startswith("refs/heads/") else None


def _read_payload(path: str | None) -> dict[str, Any]:
    if not path or not Path(path).is_file():
        return {}
    try:
        payload = json.loads(Path(path).read_bytes().strip() or b"{}")
    except ValueError as error:
        raise InputError("GITHUB_EVENT_PATH names a file that is not JSON. Unset it.") from error
    return payload if isinstance(payload, dict) else {}


def _nested(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def relative_to_workspace(path: Path, context: Context) -> str:
    """The workspace has another path outside the container, so only a relative one works there."""
    if context.workspace and path.is_relative_to(context.workspace):
        path = path.relative_to(context.workspace)
    return path.as_posix()
