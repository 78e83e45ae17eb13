"""The order of a report: one screen, and everything else folded."""

from evaldrift.metrics import Layer, metric_named
from evaldrift.renderers.comparison_tables import comparison_sections
from evaldrift.renderers.document import (
    Bullets,
    Code,
    Paragraph,
    Section,
    Table,
    first,
    fold,
    mark_of,
)
from evaldrift.renderers.first_screen import first_screen, is_troubled
from evaldrift.renderers.gate_sections import gate_sections, generation_section
from evaldrift.renderers.ledger_tables import ledger_sections
from evaldrift.renderers.trend import trend_section
from evaldrift.report import Check, InputNote, Report, Status
from evaldrift.wording import NOT_MEASURED, percent, quoted

_MOST_STEPS, _MOST_NOTES, _MOST_CLUSTER_ROWS = 10, 20, 20


def sections_of(report: Report) -> list[Section]:
    """Retrieval, then generation, then drift: the order in which to fix them."""
    judged = [
        g
        for g in report.gates
        if report.generation and metric_named(g.metric).layer is Layer.ANSWER
    ]
    screen, checks = first_screen(report), report.checks
    said = " ".join(x.text for x in screen[0].blocks if isinstance(x, Paragraph))
    return [
        *screen,
        *comparison_sections(report.comparison),
        *_all_checks(report, said),
        *(
            part
            for gate in report.gates
            if gate not in judged
            for part in gate_sections(gate, checks)
        ),
        *generation_section(report.generation),
        *(part for gate in judged for part in gate_sections(gate, checks)),
        *ledger_sections(report),
        *trend_section(report.history),
        *_waivers(checks),
        *fold("What was read", inputs_table(report.inputs), logged=report.error is not None),
    ]


def inputs_table(inputs: list[InputNote]) -> Table:
    def row(note: InputNote) -> list[str]:
        span = (
            f"{note.first_time[:10]} to {note.last_time[:10]}"
            if note.first_time and note.last_time
            else ""
        )
        return [
            note.setting,
            note.format,
            ", ".join(f"{role}: {quoted(name)}" for role, name in note.fields.items()),
            f"{note.count:,} of {note.records:,}",
            ", ".join(f"{reason}: {n:,}" for reason, n in note.skipped.items()) or "none",
            span or NOT_MEASURED,
            percent(note.repeat_share),
        ]

    head = ["Input", "Format", "Fields", "Read", "Skipped", "Time span", "Repeats"]
    return Table(head, list(map(row, inputs)))


def _all_checks(report: Report, said: str) -> list[Section]:
    """Clusters' figures have tables of their own. What the first screen `said` is not repeated."""

    def row(check: Check) -> list[str]:
        # Where a plain breach or pass has a value and a limit, they are the whole story.
        is_plain = check.identity.metric and check.value is not None and not check.waived
        is_plain = is_plain and check.status in (Status.PASS, Status.FAIL)
        why = [text for text in (check.detail, check.waived) if text and text not in said]
        figures = (text or NOT_MEASURED for text in (check.value_text, check.limit_text))
        return [check.title, *figures, mark_of(check), "" if is_plain else " ".join(why)]

    excused = [
        c for c in report.checks if c.cluster and is_troubled(c) and (c.waived or c.value is None)
    ]
    shown = [check for check in report.checks if not check.cluster] + excused[:_MOST_CLUSTER_ROWS]
    return fold(
        "All checks",
        Table(["Check", "Value", "Limit", "Status", "Why"], list(map(row, shown))),
        Bullets("More to do", first([x for x in report.next_steps if x not in said], _MOST_STEPS)),
        Bullets("More notes", first([x for x in report.notes if x not in said], _MOST_NOTES)),
    )


def _waivers(checks: list[Check]) -> list[Section]:
    waivers = [check.waiver for check in checks if check.waiver and check.blocking]
    if not waivers:
        return []
    return fold(
        "Waivers that would excuse these reds",
        Paragraph(
            "Add the ones you can justify to `.evaldrift/waivers.yml`, or your `waivers` file."
        ),
        Code("\n".join(waivers).splitlines()),
    )
