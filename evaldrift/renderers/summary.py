"""The sections of a report, in order: the first screen, and then everything else, folded."""

from evaldrift.metrics import Layer, metric_named
from evaldrift.renderers.comparison_tables import comparison_sections
from evaldrift.renderers.document import (
    Bullets,
    Code,
    Paragraph,
    Section,
    Table,
    fold,
    shortened,
    status_label,
)
from evaldrift.renderers.first_screen import FirstScreen, first_screen, opening_explains
from evaldrift.renderers.gate_sections import gate_sections, generation_section
from evaldrift.renderers.ledger_tables import ledger_sections
from evaldrift.renderers.markdown import MAX_SUMMARY_BYTES, render_markdown
from evaldrift.renderers.trend import trend_section
from evaldrift.report import Check, InputNote, Report, Status, merged_runs
from evaldrift.wording import NOT_MEASURED, listed, percent, quoted

_MOST_STEPS = 10
_MOST_NOTES = 20
_MOST_CLUSTER_ROWS = 20
_MOST_AUDIT_ROWS = 40
_MOST_AUDIT_IDS = 20


def render_summary(report: Report) -> str:
    """Return the whole report as Markdown."""
    return render_markdown(sections_of(report), MAX_SUMMARY_BYTES)


def sections_of(report: Report) -> list[Section]:
    """Retrieval comes before generation, and drift last, which is the order to fix them in."""
    retrieval_sections: list[Section] = []
    answer_sections: list[Section] = []
    for gate in report.gates:
        if report.generation and metric_named(gate.metric).layer is Layer.ANSWER:
            answer_sections += gate_sections(gate, report.checks)
        else:
            retrieval_sections += gate_sections(gate, report.checks)
    screen = first_screen(report)
    return [
        screen.section,
        *comparison_sections(report.comparison),
        *_all_checks_section(report, screen),
        *retrieval_sections,
        *generation_section(report.generation),
        *answer_sections,
        *ledger_sections(report),
        *_audit_section(report),
        *trend_section(merged_runs(report.history)),
        *_waivers_section(report.checks),
        *fold("What was read", inputs_table(report.inputs), logged=report.error is not None),
    ]


def _audit_section(report: Report) -> list[Section]:
    shown = report.audit[:_MOST_AUDIT_ROWS]
    rows = [[found.kind, listed(found.ids, _MOST_AUDIT_IDS), found.why] for found in shown]
    rest = None
    if len(report.audit) > len(shown):
        rest = Paragraph(f"`report.json` has {len(report.audit) - len(shown):,} more.")
    return fold("Audit", Table(["Fault", "Eval queries", "Why"], rows), rest)


def inputs_table(inputs: list[InputNote]) -> Table:
    head = ["Input", "Format", "Fields", "Read", "Skipped", "Time span", "Repeats"]
    return Table(head, [_input_row(note) for note in inputs])


def _input_row(note: InputNote) -> list[str]:
    time_span = NOT_MEASURED
    if note.first_time and note.last_time:
        time_span = f"{note.first_time[:10]} to {note.last_time[:10]}"
    return [
        note.setting,
        note.format,
        ", ".join(f"{role}: {quoted(name)}" for role, name in note.fields.items()),
        f"{note.count:,} of {note.records:,}",
        ", ".join(f"{reason}: {n:,}" for reason, n in note.skipped.items()) or "none",
        time_span,
        percent(note.repeat_share),
    ]


def _all_checks_section(report: Report, screen: FirstScreen) -> list[Section]:
    checks = [check for check in report.checks if not check.cluster]
    cluster_checks = [check for check in report.checks if _cluster_table_cannot_explain(check)]
    checks += cluster_checks[:_MOST_CLUSTER_ROWS]
    rows = [
        [
            check.title,
            check.value_text or NOT_MEASURED,
            check.limit_text or NOT_MEASURED,
            status_label(check),
            _why(check, report, screen),
        ]
        for check in checks
    ]
    more_steps = [step for step in report.next_steps if step not in screen.steps]
    more_notes = [note for note in report.notes if note not in screen.notes]
    return fold(
        "All checks",
        Table(["Check", "Value", "Limit", "Status", "Why"], rows),
        Bullets("More to do", shortened(more_steps, _MOST_STEPS)),
        Bullets("More notes", shortened(more_notes, _MOST_NOTES)),
    )


def _cluster_table_cannot_explain(check: Check) -> bool:
    """Clusters have a table of their own, but it holds only figures."""
    if not check.cluster or not check.status.needs_attention:
        return False
    return bool(check.waived) or check.value is None


def _why(check: Check, report: Report, screen: FirstScreen) -> str:
    """Return the check's detail and excuse, without what the first screen already gives."""
    is_score = bool(check.identity.metric) and check.value is not None
    if is_score and not check.waived and check.status in (Status.PASS, Status.FAIL):
        return ""  # Its value and its limit say everything.
    is_noted = check in screen.noted_checks
    is_detail_shown = opening_explains(report, check) or (is_noted and not check.waived)
    sentences = []
    if check.detail and not is_detail_shown:
        sentences.append(check.detail)
    if check.waived and not is_noted:
        sentences.append(check.waived)
    return " ".join(sentences)


def _waivers_section(checks: list[Check]) -> list[Section]:
    entries = dict.fromkeys(check.waiver for check in checks if check.waiver and check.blocking)
    if not entries:
        return []
    return fold(
        "Lines for the waivers file",
        Paragraph(
            "Add the ones you can justify to `.evaldrift/waivers.yml`, or your `waivers` file, "
            "with a reason. `accept` lets this fall in once, and moves the baseline when it is "
            "merged. `check` excuses a check until it expires."
        ),
        Code("\n".join(entries).splitlines()),
        logged=any(c.waiver and c.blocking and c.group == "regression" for c in checks),
    )
