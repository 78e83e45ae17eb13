"""Warnings that the results or the baseline come from another commit than they should."""

from dataclasses import dataclass
from datetime import date

from evaldrift.gate.baseline import StoredBaselines
from evaldrift.gate.baseline_and_anchor_rules import (
    Run,
    baselines_of_own_commit,
    branch_baseline_in_use,
    is_older_than_baseline,
    newest_baseline,
)
from evaldrift.report import Check, Identity, Status
from evaldrift.wording import quoted


@dataclass(frozen=True)
class Upload:
    """Where an input came from, if it was read from an artifact."""

    sha: str | None
    day: date


def check_results_commit(run: Run, results: Upload | None) -> list[Check]:
    if not results or not run.sha or results.sha == run.sha:
        return []
    detail = (
        f"`results` were uploaded on {results.day} for commit "
        f"{_short(results.sha)}, and say nothing of this one, {_short(run.sha)}."
    )
    step = "Run the eval set in this workflow, to judge today's code."
    return [_warning("results-commit", "Commit of the results", results.sha, detail, step)]


def check_baseline_commit(
    run: Run,
    stored: StoredBaselines,
    baseline_file: Upload | None,
    base_branch: str | None,
    red_sha: str | None,
) -> list[Check]:
    """`red_sha` is the commit of the latest run in the history, if that run did not pass."""
    baseline = baseline_file or branch_baseline_in_use(run, stored)
    if not baseline or baselines_of_own_commit(run, stored):
        return []
    if not run.is_change and not baseline_file and is_older_than_baseline(run, stored):
        detail = f"This commit was compared with a later one, {_short(baseline.sha)}."
        step = "Go by the run of the latest commit."
    elif run.merged_onto and run.merged_onto != baseline.sha:
        branch = quoted(base_branch or "the base branch")
        if run.merged_onto == red_sha:
            step = f"{branch} is red itself. Fix it, or accept its regression, and run again."
        else:
            step = f"Once the gate has run on the tip of {branch}, update this branch from it."
        # The step is in the detail too: a red's own step comes first, and would blame this change.
        detail = (
            "This change was not compared with the commit that it was merged onto, "
            f"{_short(run.merged_onto)}, but with {_short(baseline.sha)}, so a difference may not "
            f"be its doing. {step}"
        )
    else:
        return []
    return [_warning("baseline-commit", "Commit of the baseline", baseline.sha, detail, step)]


def check_baseline_step(run: Run, stored: StoredBaselines) -> list[Check]:
    """Warn if two steps of one workflow run share a baseline."""
    if run.has_baseline_file or run.is_rerun or run.is_triggered_by_workflow:
        return []
    baseline = newest_baseline(stored, run.track)
    if not baseline or not baseline.run or baseline.run != run.number:
        return []
    step = "Give each step that gates this eval set its own `name`."
    detail = f"The baseline was written by another step of this very run. {step}"
    return [_warning("baseline-step", "Origin of the baseline", baseline.sha, detail, step)]


def _warning(kind: str, title: str, sha: str | None, detail: str, step: str) -> Check:
    identity = Identity("regression", kind)
    return Check(identity, title, Status.WARN, detail, value_text=_short(sha), next_step=step)


def _short(sha: str | None) -> str:
    return quoted(sha[:7]) if sha else "a run outside GitHub"
