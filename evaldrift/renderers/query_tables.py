"""The tables that show single eval queries and slices: what broke, and what changed in it."""

from collections.abc import Sequence
from dataclasses import replace

from evaldrift.renderers.document import Section, Table, section
from evaldrift.report import Check, Gate, QueryNote, Report, Status
from evaldrift.wording import NOT_MEASURED, amount, bare_movement, listed, percent, quoted

_MOST_ON_FIRST_SCREEN = 5
_SHORT_ANSWER = 90


def hit_queries_table(report: Report, most_rows: int) -> Table | None:
    """Return the first screen's table of the queries behind the headline."""
    gate, notes = _leading_queries(report)
    notes = notes[: max(min(most_rows, _MOST_ON_FIRST_SCREEN), 0)]
    if not gate or not notes:
        return None
    columns = {"Query": [quoted(note.query or note.id, 80) for note in notes]}
    has_baseline = any(note.baseline is not None for note in notes)
    if has_baseline:
        columns["Before"] = [amount(note.baseline, gate.raw_units) for note in notes]
    columns["Now"] = [amount(note.score, gate.raw_units) for note in notes]
    changes = list(map(_what_changed, notes))
    if notes[0].withheld_answers and not changes[0]:
        changes[0] = "`show-examples` shows the answers"
    if any(changes):
        title = "What changed" if has_baseline else "What is wrong"
        columns[title] = [change or NOT_MEASURED for change in changes]
    return Table.from_columns(columns)


def withheld_answers_section(report: Report) -> list[Section]:
    """This is for a terminal outside CI, and is never saved."""
    notes = _leading_queries(report)[1][:_MOST_ON_FIRST_SCREEN]
    return section(
        "Answers", answers_table([replace(x, answers=x.withheld_answers) for x in notes])
    )


def slices_table(gate: Gate) -> Table:
    slices = gate.slices
    columns = {
        "Slice": [quoted(each.name) for each in slices],
        "Queries": [listed(each.ids) for each in slices],
        "Score": [amount(each.score, gate.raw_units) for each in slices],
    }
    if any(each.change is not None for each in slices):
        title = "Change" if gate.raw_units else "Change, points"
        columns[title] = [bare_movement(each.change, gate.raw_units) for each in slices]
    if any(each.traffic_share is not None for each in slices):
        columns["Traffic"] = [percent(each.traffic_share) for each in slices]
    return Table.from_columns(columns)


def worst_queries_table(gate: Gate) -> Table:
    notes = gate.worst
    columns = {
        "Query": list(map(id_and_query, notes)),
        "Cluster": [quoted(note.cluster or "", 60) for note in notes],
        "Score": [amount(note.score, gate.raw_units) for note in notes],
        "Baseline": [amount(note.baseline, gate.raw_units) for note in notes],
    }
    if any(note.what_changed for note in notes):
        columns["What changed"] = [note.what_changed or NOT_MEASURED for note in notes]
    return Table.from_columns(columns)


def answers_table(notes: Sequence[QueryNote]) -> Table:
    shown = [(note, note.answers) for note in notes if note.answers]
    texts: dict[str, list[str | None]] = {
        "Reference": [answers.reference for _, answers in shown],
        "Answer before": [answers.before for _, answers in shown],
        "Answer now": [answers.now for _, answers in shown],
    }
    columns = {"Query": [quoted(note.query or note.id) for note, _ in shown]}
    for title, column in texts.items():
        if any(text is not None for text in column):
            columns[title] = [NOT_MEASURED if x is None else quoted(x, 300) for x in column]
    return Table.from_columns(columns)


def id_and_query(note: QueryNote) -> str:
    if note.query:
        return f"{quoted(note.id, 60)} {quoted(note.query)}"
    return quoted(note.id, 60)


def _leading_queries(report: Report) -> tuple[Gate | None, list[QueryNote]]:
    """Return the queries that the worst check is about, and the gate that scored them."""
    for gate in report.gates:
        if gate.must_pass:
            return gate, gate.must_pass
    gates = {gate.metric: gate for gate in report.gates}
    failed = [check for check in report.checks if check.status is Status.FAIL]
    failed = [x for x in failed if x.identity.metric in gates and x.value is not None]
    if failed:
        worst = max(failed, key=_urgency)
        gate = gates[worst.identity.metric or ""]
        is_fall = worst.group == "regression"
        if gate.slices and (gate.slices[0].change is not None) == is_fall:
            return gate, gate.slices[0].worst
        return gate, [note for note in gate.worst if note.cluster == worst.cluster] or gate.worst
    warned = {check.identity.metric for check in report.checks if check.identity.kind == "slice"}
    for gate in report.gates:
        if gate.slices and (gate.slices[0].change is None or gate.metric in warned):
            return gate, gate.slices[0].worst
    return None, []


def _urgency(check: Check) -> tuple[bool, bool, float]:
    return check.blocking, check.group == "regression", check.size_of_breach


def _what_changed(note: QueryNote) -> str:
    sentences = [note.what_changed] if note.what_changed else []
    answers = note.answers
    if answers and answers.before not in (None, answers.now):
        before, now = (quoted(x or "", _SHORT_ANSWER) for x in (answers.before, answers.now))
        sentences.append(f"The answer was {before}, and is {now}")
    elif answers:
        sentences.append(f"The answer is {quoted(answers.now, _SHORT_ANSWER)}")
    return ". ".join(sentences)
