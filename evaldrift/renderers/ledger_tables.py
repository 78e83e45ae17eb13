"""The tables of production's topics (the ledger), and of how users rate the answers."""

from collections.abc import Sequence

from evaldrift.renderers.document import (
    Bullets,
    Paragraph,
    Section,
    Table,
    fold,
    share_bar,
    shortened,
)
from evaldrift.report import Bar, Correlation, Drift, LedgerTopic, ProductionAnswers, Report
from evaldrift.wording import (
    NOT_MEASURED,
    amount,
    counted,
    figure,
    judge_title,
    percent,
    queries,
    quoted,
)

_MOST_IN_SENTENCE = 3
_MOST_ON_FIRST_SCREEN = 5
_MOST_MISSING = 30
_MOST_OF_OTHER_STATUS = 15
_MOST_WITH_EXAMPLES = 10
_MOST_RETIRED = 10
_CHART_TITLES = {"intent": "Intent", "length": "Length in words"}


def missing_topics_sentence(drift: Drift | None) -> str | None:
    if not drift or not drift.topics or drift.verdict == "fresh":
        return None
    parts = [
        f"{quoted(topic.name)} ({percent(topic.share)} of traffic)"
        for topic in drift.topics[:_MOST_IN_SENTENCE]
    ]
    if len(drift.topics) > _MOST_IN_SENTENCE:
        parts.append(f"and {len(drift.topics) - _MOST_IN_SENTENCE} more")
    return f"Missing from the eval set: {'; '.join(parts)}."


def leading_topics(report: Report, most_rows: int) -> Table | None:
    """Return the first screen's table of blind spots and missing topics.

    Its last row sums the uncovered traffic that did not fit, so that the shares still add up.
    """
    drift = report.drift
    most_rows = min(most_rows, _MOST_ON_FIRST_SCREEN)
    if drift is None or most_rows < 2:
        return None
    blind_spots = _blind_spots(report, drift)
    missing = _with_status(drift, "missing")
    if not missing or drift.verdict == "fresh":
        return _topics_table(report, blind_spots[:most_rows])

    blind_spots = blind_spots[: most_rows // 2]
    room_for_missing = most_rows - len(blind_spots) - 1
    table = _topics_table(report, blind_spots + missing[:room_for_missing])
    left_out = missing[room_for_missing:]
    share_left_out = sum(topic.share for topic in left_out) + (drift.scattered or 0)
    if share_left_out <= 0:
        return table
    title = "Scattered queries"
    if left_out:
        title = f"{counted(len(left_out), 'smaller topic')}, and strays"
    return _with_row(table, title, percent(share_left_out), "none")


def ledger_sections(report: Report) -> list[Section]:
    drift = report.drift
    if drift is None:
        return []
    covered = _with_status(drift, "covered")
    out_of_scope = _with_status(drift, "out_of_scope")
    return [
        *_missing_section(report, drift),
        *fold(
            f"Covered topics ({len(covered):,})",
            _detailed_table(report, covered, _MOST_OF_OTHER_STATUS),
        ),
        *fold(
            f"Out of scope ({percent(drift.out_of_scope)} of all traffic)",
            _detailed_table(report, out_of_scope, _MOST_OF_OTHER_STATUS),
        ),
        *_satisfaction_section(report, drift),
        *_distributions_section(drift),
    ]


def _with_status(drift: Drift, status: str) -> list[LedgerTopic]:
    return [topic for topic in drift.ledger if topic.status == status]


def _blind_spots(report: Report, drift: Drift) -> list[LedgerTopic]:
    if not report.satisfaction:
        return []
    covered = _with_status(drift, "covered")
    names = report.satisfaction.blind_spots
    return [topic for name in names for topic in covered if topic.name == name]


def _missing_section(report: Report, drift: Drift) -> list[Section]:
    missing = _with_status(drift, "missing")
    table = _detailed_table(report, missing, _MOST_MISSING)
    if drift.uncovered and drift.uncovered.share:
        table = _with_row(table, "Scattered queries", _precise_percent(drift.scattered or 0))
        table = _with_row(table, "Not covered, in all", _precise_percent(drift.uncovered.share))
    examples = [
        f"{quoted(topic.name)}: {quoted(example, 200)}"
        for topic in drift.topics[:_MOST_WITH_EXAMPLES]
        for example in topic.examples
    ]
    advice = None
    if missing:
        advice = Paragraph(
            "If a topic is misjudged or not the product's job, the `review` command records that."
        )
    title = f"Missing topics ({len(missing):,})"
    return fold(title, table, Bullets("Examples", examples), advice, logged=bool(examples))


def _detailed_table(report: Report, topics: list[LedgerTopic], most: int) -> Table:
    """Give the first `most` topics a row each, and sum the others in one more."""
    table = _topics_table(report, topics[:most], detailed=True)
    left_out = topics[most:]
    if not left_out:
        return table
    share = sum(topic.share for topic in left_out)
    return _with_row(table, counted(len(left_out), "smaller topic"), _precise_percent(share))


def _topics_table(
    report: Report, topics: Sequence[LedgerTopic], *, detailed: bool = False
) -> Table:
    columns = {
        "Topic": [_name_cell(topic) for topic in topics],
        "Traffic": [_traffic_cell(topic, detailed) for topic in topics],
        "Eval queries": [_eval_count_cell(topic) for topic in topics],
    }
    if any(topic.eval_score is not None for topic in topics):
        raw_units = report.gate is not None and report.gate.raw_units
        columns["Eval score"] = [amount(topic.eval_score, raw_units) for topic in topics]
    if any(topic.rated for topic in topics):
        columns["Rated good"] = [_rating_cell(topic) for topic in topics]
    if detailed:
        columns["Nearest eval queries"] = [_nearest_cell(topic) for topic in topics]
    return Table.from_columns(columns)


def _name_cell(topic: LedgerTopic) -> str:
    return f"{quoted(topic.name)} (by `scope`)" if topic.ruled else quoted(topic.name)


def _traffic_cell(topic: LedgerTopic, detailed: bool) -> str:
    share = _precise_percent(topic.share) if detailed else percent(topic.share)
    return f"{share} ↑" if topic.rising else share


def _eval_count_cell(topic: LedgerTopic) -> str:
    return f"{len(topic.eval_ids):,}" if topic.eval_ids else "none"


def _rating_cell(topic: LedgerTopic) -> str:
    return f"{percent(topic.rated_good)} of {topic.rated:,}" if topic.rated else NOT_MEASURED


def _nearest_cell(topic: LedgerTopic) -> str:
    return "; ".join(quoted(near.query or near.id, 80) for near in topic.nearest[:2])


def _precise_percent(share: float) -> str:
    return f"{share:.1%}"


def _with_row(table: Table, *first_cells: str) -> Table:
    blank_cells = [""] * (len(table.head) - len(first_cells))
    return Table(table.head, [*table.rows, [*first_cells, *blank_cells]])


def _satisfaction_section(report: Report, drift: Drift) -> list[Section]:
    satisfaction = report.satisfaction
    if satisfaction is None:
        return []
    blocks: list[Table | Paragraph] = []
    if satisfaction.rated:
        columns = {
            "Queries rated": [f"{satisfaction.rated:,} of {drift.prod_n:,}"],
            "Rated good": [percent(satisfaction.overall)],
            "On covered topics": [percent(satisfaction.covered)],
            "On uncovered topics": [percent(satisfaction.uncovered)],
        }
        blocks.append(Table.from_columns(columns))
    if satisfaction.correlation:
        blocks.append(_correlation_paragraph(satisfaction.correlation))
    if satisfaction.answers:
        blocks.append(_faithfulness_table(satisfaction.answers))
    return fold("Does the score track users?", *blocks, logged=True)


def _correlation_paragraph(correlation: Correlation) -> Paragraph:
    if correlation.low > 0:
        relation = "tracks"
    elif correlation.high < 0:
        relation = "runs against"
    else:
        relation = "is not shown to track"
    return Paragraph(
        f"The eval score {relation} users' ratings: across {counted(correlation.topics, 'topic')}, "
        f"their correlation is {correlation.r:.2f} "
        f"(95% interval: {correlation.low:.2f} to {correlation.high:.2f})."
    )


def _faithfulness_table(answers: ProductionAnswers) -> Table:
    groups = {
        "All production": answers.overall,
        "Covered topics": answers.covered,
        "Uncovered topics": answers.uncovered,
        f"Queries of up to {answers.short_words} words": answers.short,
        "Longer queries": answers.long,
    }
    rows = [[name, figure(group.mean), f"{group.scored:,}"] for name, group in groups.items()]
    if answers.eval_set is not None:
        rows.append(["The eval set", figure(answers.eval_set), ""])
    return Table(["Answers", f"Faithfulness, by the {judge_title(answers.judge)}", "Scored"], rows)


def _distributions_section(drift: Drift) -> list[Section]:
    sample = f"all {drift.prod_n:,}"
    if drift.prod_n != drift.prod_total:
        sample = f"a random sample of {drift.prod_n:,} of the {drift.prod_total:,}"
    charts = [
        _bar_chart(kind, drift.charts[kind]) for kind in _CHART_TITLES if kind in drift.charts
    ]
    retired = [f"{quoted(topic.name)}: {queries(topic.eval_n)}" for topic in drift.retired_topics]
    return fold(
        "Eval set against production",
        Paragraph(f"{queries(drift.eval_n, 'eval ')} against {sample} production queries."),
        *charts,
        Bullets(
            "Eval topics that production no longer asks about", shortened(retired, _MOST_RETIRED)
        ),
    )


def _bar_chart(kind: str, bars: list[Bar]) -> Table:
    rows = []
    for bar in bars:
        # An intent's label may be a user's own words, whereas a range of lengths is ours.
        label = bar.label if kind == "length" else quoted(bar.label)
        rows.append([label, share_bar(bar.eval_share), share_bar(bar.prod_share)])
    return Table([_CHART_TITLES[kind], "Eval set", "Production"], rows)
