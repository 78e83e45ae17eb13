"""Baselines for long-lived branches other than the default one, such as `release/1`.

Each has a part of its own inside its eval set's entry, with its own history and baselines. A
feature branch has none, and is compared with the default branch.
"""

import re
from dataclasses import replace

from evaldrift.gate.baseline_and_anchor_rules import Run, baselines_to_branch_from
from evaldrift.github.context import Context
from evaldrift.state.model import EvalState

_LONG_LIVED = re.compile(
    r"(releases?|stable|support|maint(enance)?|lts)([/_-].*)?|v?\d+(\.(\d+|x))+([/_-].*)?|v\d+"
    r"|.*[-_]stable|develop(ment)?|dev|next|staging|prod(uction)?|main|master",
    re.IGNORECASE,
)


def is_long_lived(context: Context) -> bool:
    """Whether the branch of this run, which is not the default one, has baselines of its own."""
    return context.is_protected or bool(_LONG_LIVED.fullmatch(context.branch or ""))


def side_branch_of(run: Run, context: Context, entry: EvalState) -> str | None:
    """Return the side branch whose baselines this run uses, or None for the default branch's."""
    if run.is_change:
        return context.base_branch if context.base_branch in entry.branches else None
    if run.is_release:
        if entry.has_run(run.sha):
            return None
        return next((name for name, own in entry.branches.items() if own.has_run(run.sha)), None)
    return context.branch if run.on_side_branch and run.on_long_lived_branch else None


def seen_from(entry: EvalState, branch: str, run: Run) -> EvalState:
    """Return the entry with that branch's history and baselines in place of the default's."""
    own = entry.branches.get(branch, EvalState())
    baselines = own.baselines
    if not baselines and run.is_change:
        baselines = own.red_baselines
    return replace(
        entry,
        history=own.history,
        baselines=baselines or baselines_to_branch_from(run, entry.stored_baselines),
        earlier=own.earlier,
        grouping=own.grouping or entry.grouping,
        open_alerts=own.open_alerts,
        claude_replies=entry.claude_replies | own.claude_replies,
    )
