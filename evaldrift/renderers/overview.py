"""The first screen, and the order of everything after it."""

from evaldrift.metrics import Layer, metric_named
from evaldrift.renderers.comparison_tables import comparison_sections, systems_table
from evaldrift.renderers.document import (
    Bullets,
    Code,
    Paragraph,
    Section,
    Table,
    first,
    mark_of,
    section,
    title_of,
)
from evaldrift.renderers.drift_sections import drift_sections, missing_line, trend_section
from evaldrift.renderers.gate_sections import gate_sections, generation_section
from evaldrift.report import Check, Identity, InputNote, Report, Status
from evaldrift.wording import NOT_MEASURED, percent, quoted

_MOST_CLUSTER_ROWS, _MOST_STEPS, _MOST_DETAILS = 12, 5, 20


def sections_of(report: Report) -> list[Section]:
    """Retrieval, then generation, then drift: the order in which to fix them."""
    judged = [
        g
        for g in report.gates
        if report.generation and metric_named(g.metric).layer is Layer.ANSWER
    ]
    return [
        *_first_screen(report),
        *comparison_sections(report.comparison),
        *(part for gate in report.gates if gate not in judged for part in gate_sections(gate)),
        *generation_section(report.generation),
        *(part for gate in judged for part in gate_sections(gate)),
        *drift_sections(report.drift),
        *trend_section(report.history),
        *_waivers(report.checks),
        *section("What was read", inputs_table(report.inputs), folded=True),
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


def _first_screen(report: Report) -> list[Section]:
    troubled = [c for c in report.checks if c.status not in (Status.PASS, Status.SKIPPED)]
    clusters = [check for check in troubled if check.cluster]
    left_out = clusters[_MOST_CLUSTER_ROWS:]
    shown = [c for c in report.checks if not c.cluster or c in clusters[:_MOST_CLUSTER_ROWS]]
    rows = [
        [c.title, c.value_text or NOT_MEASURED, c.limit_text or NOT_MEASURED, mark_of(c)]
        for c in shown
    ]
    told = " ".join([report.error or "", *report.answers])
    details = dict.fromkeys(
        f"{check.detail} {check.waived or ''}"
        for check in shown
        if check.waived or (_needs_explaining(check) and check.detail not in told)
    )
    return section(
        title_of(report),
        Paragraph(report.error) if report.error else None,
        *map(Paragraph, report.answers),
        systems_table(report.comparison) if report.comparison else None,
        Table(["Check", "Value", "Limit", "Status"], rows),
        Paragraph(f"{len(left_out):,} more cluster checks are left out of this table.")
        if left_out
        else None,
        missing_line(report.drift),
        Bullets("Next", first(report.next_steps, _MOST_STEPS)),
        Bullets("Details", first([*details, *report.notes], _MOST_DETAILS)),
    )


def _needs_explaining(check: Check) -> bool:
    if check.status is Status.SKIPPED:
        return check.value is None
    return check.status is not Status.PASS or check.identity == Identity("reranker", "reranker")


def _waivers(checks: list[Check]) -> list[Section]:
    waivers = [check.waiver for check in checks if check.waiver and check.blocking]
    if not waivers:
        return []
    return section(
        "Waivers that would excuse these reds",
        Paragraph(
            "Add the ones you can justify to `.evaldrift/waivers.yml`, or your `waivers` file."
        ),
        Code("\n".join(waivers).splitlines()),
        folded=True,
    )
