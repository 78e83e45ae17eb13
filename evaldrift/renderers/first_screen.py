"""The part of a report that is not folded away, which must fit on one screen.

It holds the headline, the answers, the checks that are not passing, the queries that broke, the
topics that matter most, and a few notes and next steps.
"""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from evaldrift.renderers.comparison_tables import systems_table
from evaldrift.renderers.document import (
    ICONS,
    Block,
    Paragraph,
    Section,
    Table,
    section,
    status_label,
    title_of,
)
from evaldrift.renderers.ledger_tables import leading_topics
from evaldrift.renderers.query_tables import hit_queries_table
from evaldrift.report import Check, Identity, Report, Status
from evaldrift.wording import NOT_MEASURED, counted, quoted

# These count lines of Markdown, blank ones included.
_MOST_LINES = 25
_LINES_OF_TITLE = 2
_LINES_OF_PARAGRAPH = 2
_LINES_OF_EMPTY_TABLE = 3

_MOST_CHECK_ROWS = 4
_MOST_NOTES = 6
_MOST_STEPS = 2


@dataclass(frozen=True)
class FirstScreen:
    """The first screen, and what it showed, so that the rest of the report need not repeat it."""

    section: Section
    noted_checks: set[Check]  # A note gives the excuse of each, or its detail if it has none.
    notes: list[str]
    steps: list[str]


class _Urgency(NamedTuple):
    """How much a check deserves a place. Each field only breaks ties in the ones above it."""

    stops_the_run: bool
    severity: int
    is_overlap: bool
    size_of_breach: float
    is_about_all_queries: bool


def first_screen(report: Report) -> FirstScreen:
    checks_by_note = _checks_by_note(report)
    notes = list(checks_by_note)[:_MOST_NOTES]
    notes_text = " ".join(notes)
    if len(checks_by_note) > _MOST_NOTES:
        notes_text += f" {len(checks_by_note) - _MOST_NOTES} more are under All checks."
    steps = _leading_steps(report)[:_MOST_STEPS]

    opening = _opening(report)
    closing: list[Block] = []
    if notes_text:
        closing.append(Paragraph(notes_text, "Note"))
    if steps:
        closing.append(Paragraph(" ".join(steps), "Next"))

    tables: list[Block] = []
    if not report.comparison:
        makers = [leading_topics, hit_queries_table]
        if any(
            x.group in ("floor", "regression") and x.status is Status.FAIL for x in report.checks
        ):
            makers.reverse()
        for make_table in makers:
            lines_used = _LINES_OF_TITLE + sum(map(_line_count, opening + tables + closing))
            table = make_table(report, _MOST_LINES - lines_used - _LINES_OF_EMPTY_TABLE)
            if table and table.rows:
                tables.append(table)

    title = title_of(report)
    sections = section(title, *opening, *tables, *closing) or [Section(title, [])]
    noted_checks = {check for note in notes for check in checks_by_note[note]}
    return FirstScreen(sections[0], noted_checks, notes, steps)


def opening_explains(report: Report, check: Check) -> bool:
    """Whether the error or the answers, with which a report opens, give this check's detail."""
    if report.comparison and check.status is Status.UNKNOWN:
        return True
    return check.in_error


def _opening(report: Report) -> list[Block]:
    if report.comparison:
        return [Paragraph(" ".join(report.answers)), systems_table(report.comparison)]
    blocks: list[Block] = [Paragraph(text) for text in (report.error, *report.answers) if text]
    if report.checks:
        blocks.append(_checks_table(report.checks))
    return blocks


def _line_count(block: Block) -> int:
    if isinstance(block, Table):
        return _LINES_OF_EMPTY_TABLE + len(block.rows)
    return _LINES_OF_PARAGRAPH


def _checks_table(checks: list[Check]) -> Table:
    """Give the most urgent checks a row each, and sum up the others in one or two rows."""
    within_noise = [check for check in checks if _is_cluster_within_noise(check)]
    room = _MOST_CHECK_ROWS - 1 if within_noise else _MOST_CHECK_ROWS
    leading = _checks_by_row(checks)[:room]

    rows = [_row(row_checks) for row_checks in leading]
    if within_noise:
        clusters = counted(len({check.cluster for check in within_noise}), "cluster")
        worst = max(within_noise, key=lambda check: check.size_of_breach)
        value = "past a limit, but within noise"
        if worst.value is not None:
            value += f"; at worst {quoted(worst.cluster or '', 40)}, {worst.value_text}"
        rows.append([clusters, value, NOT_MEASURED, f"{ICONS[Status.WARN]} warn"])

    shown = set(within_noise).union(*leading)
    rest = [check for check in checks if check not in shown and check.status is not Status.SKIPPED]
    if rest:
        title = counted(len(rest), "other check" if rows else "check")
        not_passing = sum(check.status.needs_attention for check in rest)
        value = f"{not_passing} not passing" if not_passing else ""
        rows.append([title, value, "", status_label(max(rest, key=_urgency))])
    return Table(["Check", "Value", "Limit", "Status"], rows)


def _checks_by_row(checks: list[Check]) -> list[list[Check]]:
    """Group the checks that deserve a row, with the most urgent row first.

    The floor check and the regression check of one cluster and metric share a row.
    """
    rows: dict[Identity | tuple[str, str | None], list[Check]] = defaultdict(list)
    for check in checks:
        if not _deserves_a_row(check):
            continue
        identity = check.identity
        is_floor_or_regression = identity.kind == identity.group
        if identity.metric and is_floor_or_regression and check.value is not None:
            rows[identity.metric, check.cluster].append(check)
        else:
            rows[identity].append(check)
    return sorted(rows.values(), key=lambda row: max(map(_urgency, row)), reverse=True)


def _deserves_a_row(check: Check) -> bool:
    if check.identity.kind == "overlap":
        return check.status is not Status.SKIPPED
    return check.status.needs_attention and not _is_cluster_within_noise(check)


def _is_cluster_within_noise(check: Check) -> bool:
    return bool(check.cluster) and check.status is Status.WARN and not check.waived


def _urgency(check: Check) -> _Urgency:
    prevents_judging = check.essential and check.status.needs_attention
    return _Urgency(
        stops_the_run=check.blocking and (check.status is Status.FAIL or prevents_judging),
        severity=check.status.severity,
        is_overlap=check.identity.kind == "overlap",
        size_of_breach=check.size_of_breach if check.identity.metric else 0.0,
        is_about_all_queries=not check.cluster,
    )


def _row(checks: list[Check]) -> list[str]:
    values = ", ".join(check.value_text for check in checks if check.value_text)
    limits = ", ".join(check.limit_text for check in checks if check.limit_text)
    status = status_label(max(checks, key=_urgency))
    return [checks[0].title, values or NOT_MEASURED, limits or NOT_MEASURED, status]


def _checks_by_note(report: Report) -> dict[str, list[Check]]:
    """Return each note once, the most urgent first, with the checks that it explains."""
    notes: dict[str, list[Check]] = {}
    for check in sorted(report.checks, key=_urgency, reverse=True):
        if check.detail and _needs_a_note(check) and not opening_explains(report, check):
            notes.setdefault(check.waived or check.detail, []).append(check)
    for note in report.notes:
        notes.setdefault(note, [])
    return notes


def _needs_a_note(check: Check) -> bool:
    """Whether a reader needs more than the check's value and limit to understand its status."""
    if check.waived or check.identity.kind in ("unjudged-answers", "scope"):
        return True
    if check.status is Status.FAIL:
        return check.value is None or check.group in ("reranker", "satisfaction")
    if check.status is Status.WARN:
        return check.cluster is None and check.identity.kind not in ("overlap", "new-topic")
    return check.status is Status.UNKNOWN


def _leading_steps(report: Report) -> list[str]:
    if not report.comparison:
        return report.leading_steps
    # All the checks of a comparison are about drift, so one of their steps stands for them all.
    drift_steps = [check.next_step for check in report.checks if check.next_step]
    other_steps = [step for step in report.next_steps if step not in drift_steps]
    return drift_steps[:1] + other_steps
