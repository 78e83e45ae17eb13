"""What fits on one screen: the three answers, what is not passing, and the topics that matter."""

from collections import defaultdict

from evaldrift.renderers.comparison_tables import systems_table
from evaldrift.renderers.document import (
    ICONS,
    Block,
    Paragraph,
    Section,
    Table,
    mark_of,
    section,
    title_of,
)
from evaldrift.renderers.ledger_tables import leading_topics
from evaldrift.report import Check, Report, Status
from evaldrift.wording import NOT_MEASURED, counted

_LINES = 25  # of Markdown, blank ones included
_MOST_CHECKS, _MOST_NOTES, _MOST_STEPS = 4, 6, 2
_GRAVITY = [Status.FAIL, Status.UNKNOWN, Status.WARN, Status.PASS, Status.SKIPPED]


def first_screen(report: Report) -> list[Section]:
    above: list[Block] = [Paragraph(text) for text in (report.error, *report.answers) if text]
    if report.comparison:
        above = [Paragraph(" ".join(report.answers)), systems_table(report.comparison)]
    elif report.checks:
        above.append(_checks_table(report))
    below = [
        Paragraph(" ".join(_notes(report)), "Note"),
        Paragraph(" ".join(_steps(report)), "Next"),
    ]
    below = [block for block in below if block.text]
    used = 2 + sum(len(x.rows) + 3 if isinstance(x, Table) else 2 for x in [*above, *below])
    topics = None if report.comparison else leading_topics(report, _LINES - used - 3)
    return section(title_of(report), *above, topics, *below) or [Section(title_of(report), [])]


def is_troubled(check: Check) -> bool:
    return check.status not in (Status.PASS, Status.SKIPPED)


def _checks_table(report: Report) -> Table:
    """A row for each subject in trouble. A cluster's floor and its change share one."""
    subjects = defaultdict(list)
    noisy = [c for c in report.checks if c.cluster and c.status is Status.WARN and not c.waived]
    for check in report.checks:
        identity = check.identity
        if (
            identity.kind == "overlap"
            and check.status is not Status.SKIPPED
            or is_troubled(check)
            and check not in noisy
        ):
            is_score = (
                identity.metric and identity.kind == identity.group and check.value is not None
            )
            subjects[(identity.metric, check.cluster) if is_score else identity].append(check)
    ranked = sorted(subjects.values(), key=lambda own: min(map(_urgency, own)))
    shown = ranked[: _MOST_CHECKS - bool(noisy)]
    rows = [_row(own) for own in shown]
    if noisy:
        clusters = counted(len({check.cluster for check in noisy}), "cluster")
        rows.append(
            [clusters, "past a limit, but within noise", NOT_MEASURED, f"{ICONS[Status.WARN]} warn"]
        )
    told = [check for own in shown for check in own] + noisy
    rest = [c for c in report.checks if c not in told and c.status is not Status.SKIPPED]
    if rest:
        gravest, troubled = min(rest, key=_urgency), sum(map(is_troubled, rest))
        title = counted(len(rest), "other check" if rows else "check")
        rows.append([title, f"{troubled} not passing" * bool(troubled), "", mark_of(gravest)])
    return Table(["Check", "Value", "Limit", "Status"], rows)


def _urgency(check: Check) -> tuple[bool, int, bool, bool]:
    stops = check.blocking and (
        check.status is Status.FAIL or check.essential and is_troubled(check)
    )
    return (
        not stops,
        _GRAVITY.index(check.status),
        check.identity.kind != "overlap",
        bool(check.cluster),
    )


def _row(own: list[Check]) -> list[str]:
    gravest, title = min(own, key=_urgency), own[0].title
    values, limits = (
        ", ".join(filter(None, x))
        for x in zip(*((c.value_text, c.limit_text) for c in own), strict=True)
    )
    return [title, values or NOT_MEASURED, limits or NOT_MEASURED, mark_of(gravest)]


def _notes(report: Report) -> list[str]:
    """Why something is unknown, doubted or excused. A plain breach speaks for itself."""
    told = " ".join([report.error or "", *report.answers])
    details = [
        check.waived or check.detail
        for check in sorted(report.checks, key=_urgency)
        if _needs_explaining(check) and check.detail not in told
    ]
    notes = list(dict.fromkeys([*details, *report.notes]))
    return notes[:_MOST_NOTES] + [f"{len(notes) - _MOST_NOTES} more are under All checks."] * (
        len(notes) > _MOST_NOTES
    )


def _needs_explaining(check: Check) -> bool:
    if check.waived or check.identity.kind in ("unjudged-answers", "scope"):
        return True
    if check.status is Status.FAIL:
        return check.value is None or check.group in ("reranker", "satisfaction")
    is_measure = check.cluster is not None or check.identity.kind == "overlap"
    return check.status is Status.UNKNOWN or (check.status is Status.WARN and not is_measure)


def _steps(report: Report) -> list[str]:
    """One step for each group of checks, so that five red clusters leave room for a stale set."""
    groups = {check.next_step: check.group for check in report.checks}
    steps: dict[str, str] = {}
    for step in report.next_steps:
        steps.setdefault(groups.get(step, step).replace("floor", "regression"), step)
    return list(steps.values())[:_MOST_STEPS]
