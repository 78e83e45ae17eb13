"""Whether the results and the baseline are of the commits that they should be of."""

from evaldrift.app.session import Session
from evaldrift.gate.baselines import Baseline
from evaldrift.report import Check, Identity, Status
from evaldrift.state.commits import baselines_at, latest
from evaldrift.state.recall import Memory
from evaldrift.wording import quoted


def stored_baselines(session: Session, memory: Memory) -> list[Baseline]:
    """Code is held to the baseline that it was built on, not to what came after."""
    releases = [baseline for baseline in memory.own.baselines if baseline.track == "release"]
    own = _of_own_commit(session, memory)
    return releases + own if own else memory.own.baselines


def check_commits(session: Session, memory: Memory) -> list[Check]:
    return _check_results(session) + _check_baseline(session, memory) + _check_step(session, memory)


def _of_own_commit(session: Session, memory: Memory) -> list[Baseline] | None:
    context = session.context
    if memory.by_hand or memory.track != "branch" or not latest(memory.own, "branch"):
        return None
    if context.is_change:
        return baselines_at(memory.own, session.sources.merged_onto)
    if memory.outrun:
        return baselines_at(memory.own, context.sha) or baselines_at(memory.own, context.base_sha)
    return None


def _check_results(session: Session) -> list[Check]:
    artifact, sha = session.sources.taken.get("results"), session.context.sha
    if not (artifact and sha) or artifact.commit == sha:
        return []
    detail = (
        f"`results` were uploaded on {artifact.created.date()} for commit "
        f"{_short(artifact.commit)}, and say nothing of this one, {_short(sha)}."
    )
    step = "Run the eval set in this workflow, to judge today's code."
    return [_warning("results-commit", "Commit of the results", artifact.commit, detail, step)]


def _check_baseline(session: Session, memory: Memory) -> list[Check]:
    context, artifact = session.context, session.sources.taken.get("baseline")
    last = None if memory.by_hand or memory.track != "branch" else latest(memory.own, "branch")
    if not (artifact or last) or _of_own_commit(session, memory):
        return []
    used = artifact.commit if artifact else last.sha if last else None
    if memory.outrun and not context.is_change and not artifact:
        detail = f"This commit was compared with a later one, {_short(used)}."
        step = "Go by the run of the latest commit."
    elif (base := session.sources.merged_onto) and base != used:
        detail = (
            f"This change was not compared with the commit that it was merged onto, "
            f"{_short(base)}, but with {_short(used)}, so a difference may not be its doing."
        )
        branch = quoted(context.base_branch or "the base branch")
        step = f"Once the gate has run on the tip of {branch}, update this branch from it."
        if _is_red_at(memory, base):
            step = f"{branch} is red itself. Fix it, or accept its regression, and run again."
        detail += f" {step}"  # A red's own next step comes first, and would blame this change.
    else:
        return []
    return [_warning("baseline-commit", "Commit of the baseline", used, detail, step)]


def _check_step(session: Session, memory: Memory) -> list[Check]:
    context, last = session.context, latest(memory.own, memory.track)
    if memory.by_hand or context.is_rerun or context.upstream_run_id:
        return []
    if not (last and last.run and last.run == context.run_number):
        return []
    step = "Give each step that gates this eval set its own `name`."
    detail = f"The baseline was written by another step of this very run. {step}"
    return [_warning("baseline-step", "Origin of the baseline", last.sha, detail, step)]


def _is_red_at(memory: Memory, sha: str) -> bool:
    last = memory.own.history[-1] if memory.own.history else {}
    return last.get("sha") == sha and bool(last.get("exit_code"))


def _warning(kind: str, title: str, sha: str | None, detail: str, step: str) -> Check:
    identity = Identity("regression", kind)
    return Check(identity, title, Status.WARN, detail, value_text=_short(sha), next_step=step)


def _short(sha: str | None) -> str:
    return quoted(sha[:7]) if sha else "a run outside GitHub"
