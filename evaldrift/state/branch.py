"""Reading and writing the state on a data branch, which shares no commit with the code."""

import hashlib
import secrets
from collections.abc import Callable
from dataclasses import replace
from random import SystemRandom

import msgspec

from evaldrift import http
from evaldrift.errors import InputError, Unavailable
from evaldrift.github import git
from evaldrift.github.client import GitHub, NotFound, Rejected
from evaldrift.renderers.branch_page import render_branch_page
from evaldrift.report import merged_runs
from evaldrift.state.model import (
    HISTORY_FILE,
    STATE_FILE,
    VERSION,
    EvalSets,
    EvalState,
    State,
    decode_state,
    history_text,
)
from evaldrift.wording import quoted

MAX_ATTEMPTS = 20
# Every run moves the whole state, so old lines go to files that are written once and never read.
LINES_KEPT = 1_000
MAX_LINES = 2_000
_MAX_REFUSALS = 3  # of a branch that nobody else has moved
_WRITES_KEPT = 50
# A write takes a few seconds and six requests, and of those that overlap only one succeeds. A
# repository has 1,000 requests an hour, so writers spread out over far longer than a write takes.
_SPREAD_SECONDS = 75
_MAX_SPREAD_SECONDS = 225


def read_branch(github: GitHub, branch: str) -> State | None:
    """This takes one request, or two if there is no such branch."""
    context = github.context
    if branch in (context.default_branch, context.base_branch):
        raise _not_ours(branch, "holds your code")
    try:
        return _state_at(github, branch, f"refs/heads/{branch}")
    except NotFound:
        head = git.head_of(github, branch)
        return _required_state_at(github, branch, head) if head else None


def write_branch(
    github: GitHub, branch: str, name: str, change: Callable[[EvalSets], EvalSets]
) -> EvalSets:
    """When another writer is first, `change` is applied again, to what that one left."""
    token = secrets.token_hex(8)
    heads: list[str | None] = []
    if github.context.in_matrix:  # Its jobs start together, so they tend to finish together.
        _wait_for_turn(rounds=1)
    for _ in range(MAX_ATTEMPTS):
        head = git.head_of(github, branch)
        heads.append(head)
        state = _required_state_at(github, branch, head) if head else State(VERSION, "branch", {})
        if token in state.writes:  # An earlier attempt succeeded, and its reply was lost.
            return state.eval_sets
        if heads.count(head) > _MAX_REFUSALS:
            raise Unavailable(
                f"GitHub refuses to write to the branch {quoted(branch)}. Exclude it from the "
                f"repository's rulesets and branch protection, or give `state` another name."
            )
        eval_sets = change(state.eval_sets)
        eval_sets[name], files = _archive_old_history(eval_sets[name])
        state = State(VERSION, "branch", eval_sets, [*state.writes, token][-_WRITES_KEPT:])
        files[STATE_FILE] = msgspec.json.encode(state).decode()
        files[HISTORY_FILE] = history_text(eval_sets)
        histories = {key: merged_runs(entry.history) for key, entry in eval_sets.items()}
        histories = {key: history for key, history in histories.items() if history}
        repository_url = f"{github.context.server_url}/{github.context.repository}"
        if name in histories:
            files |= render_branch_page(histories, name, branch, repository_url)
        commit = git.make_commit(github, head, files, "Record a run [skip ci]")
        try:
            git.move_branch(github, branch, commit, is_new=head is None)
            return eval_sets
        except Rejected:
            _wait_for_turn(rounds=len(set(heads)))
    raise Unavailable(
        f"Other runs kept writing to the branch {quoted(branch)} first. Run again, or give some "
        "of them a branch of their own."
    )


def _wait_for_turn(rounds: int) -> None:
    """Wait a random time, which tends to be longer with each round lost to another writer."""
    longest = min(_SPREAD_SECONDS * rounds, _MAX_SPREAD_SECONDS)
    http.sleep(SystemRandom().uniform(0, longest))


def _required_state_at(github: GitHub, branch: str, head: str) -> State:
    try:
        return _state_at(github, branch, head)
    except NotFound:
        raise _not_ours(branch, f"has no {STATE_FILE}") from None


def _state_at(github: GitHub, branch: str, ref: str) -> State:
    state = decode_state(github.file(STATE_FILE, ref), f"the branch {quoted(branch)}")
    if not state.writes:
        raise _not_ours(branch, "was made by someone else")
    return state


def _not_ours(branch: str, why: str) -> InputError:
    return InputError(
        f"The branch {quoted(branch)} {why}, and evaldrift writes only to a branch that it "
        "created. Set `state` to `branch:` and a name that is not in use."
    )


def _archive_old_history(entry: EvalState) -> tuple[EvalState, dict[str, str]]:
    """Return the entry without its oldest history, and the file to keep that in."""
    if len(entry.history) <= MAX_LINES:
        return entry, {}
    old, recent = entry.history[:-LINES_KEPT], entry.history[-LINES_KEPT:]
    text = history_text({"": EvalState(history=old)})
    digest = hashlib.sha256(text.encode()).hexdigest()[:8]
    return replace(entry, history=recent), {f"history/{old[0].get('date')}-{digest}.jsonl": text}
