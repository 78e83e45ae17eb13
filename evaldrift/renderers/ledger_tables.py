"""The tables of production's topics (the ledger), and of how users rate the answers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from evaldrift.renderers.document import (
    Bullets,
    Paragraph,
    Section,
    Table,
    fold,
    share_bar,
    shortened,
)
from evaldrift.report import (
    Bar,
    Correlation,
    Drift,
    LedgerTopic,
    ProductionAnswers,
    QueryKind,
    Report,
    Theme,
)
from evaldrift.wording import (
    NOT_MEASURED,
    amount,
    counted,
    figure,
    is_numbered_name,
    judge_title,
    listed,
    percent,
    queries,
    quoted,
    spoken_date,
)

_MOST_IN_SENTENCE = 3
_MOST_ON_FIRST_SCREEN = 5
_MOST_MISSING = 30
_MOST_OF_OTHER_STATUS = 15
_MOST_WITH_EXAMPLES = 10
_MOST_RETIRED = 10
_CHART_TITLES = {"intent": "Intent", "length": "Length in words"}


@dataclass(frozen=True)
class _Line:
    """One row of a table of topics: a topic, the untested part of a theme, or a kind of query."""

    name: str
    share: float
    is_rising: bool
    first_seen: str | None
    eval_queries: str
    eval_score: float | None
    rated: int
    rated_good: float | None
    is_kind: bool = False


def untested_themes_sentence(drift: Drift | None) -> str | None:
    if drift is None:
        return None
    lines = _untested_lines(drift)
    if not lines:
        return None
    parts = [f"{x.name}: {percent(x.share)} of traffic" for x in lines[:_MOST_IN_SENTENCE]]
    if len(lines) > _MOST_IN_SENTENCE:
        parts.append(f"and {len(lines) - _MOST_IN_SENTENCE} more")
    return f"Missing from the eval set: {'; '.join(parts)}."


def leading_topics(report: Report, most_rows: int) -> Table | None:
    """Return the first screen's table of blind spots, missing kinds and untested themes.

    Its last row sums the uncovered traffic that did not fit, so that the shares still add up.
    """
    drift = report.drift
    most_rows = min(most_rows, _MOST_ON_FIRST_SCREEN)
    if drift is None or most_rows < 2:
        return None
    blind_spots = [_topic_line(topic) for topic in _blind_spots(report, drift)]
    untested = _untested_lines(drift)
    if not drift.eval_n:
        return _table_of(report, untested[:most_rows])
    if not untested or not drift.uncovered:
        return _table_of(report, blind_spots[:most_rows])

    blind_spots = blind_spots[: most_rows // 2]
    shown = untested[: most_rows - len(blind_spots) - 1]
    table = _table_of(report, blind_spots + shown)
    share_left_out = drift.uncovered.share - sum(line.share for line in shown)
    if share_left_out < 1e-9:
        return table
    return _with_row(table, "Other untested traffic", percent(share_left_out))


def _untested_lines(drift: Drift) -> list[_Line]:
    themes = [_untested_part(drift, theme) for theme in _themes_to_show(drift)]
    kinds = list(map(_kind_line, drift.missing_kinds))
    # A small kind must not push out the themes that explain the gap.
    if sum(line.share for line in kinds) < max((line.share for line in themes), default=0):
        return themes[:1] + kinds + themes[1:]
    return kinds + themes


def _kind_line(kind: QueryKind) -> _Line:
    return _Line(
        kind.name[0].upper() + kind.name[1:],
        kind.share,
        is_rising=False,
        first_seen=kind.first_seen,
        eval_queries=f"{kind.eval_n:,}" if kind.eval_n else "none",
        eval_score=kind.eval_score,
        rated=kind.rated or 0,
        rated_good=kind.rated_good,
        is_kind=True,
    )


def _themes_to_show(drift: Drift) -> list[Theme]:
    """Return the themes with untested traffic, new ones first. If Fresh, only those matter."""
    themes = [theme for theme in drift.themes if theme.uncovered]
    if drift.verdict == "fresh":
        return [theme for theme in themes if theme.first_seen]
    # A small new theme must not push out the ones that explain the gap.
    least_leading = sum(theme.uncovered for theme in themes) / 10
    return sorted(themes, key=lambda x: not (x.first_seen and x.uncovered >= least_leading))


def _untested_part(drift: Drift, theme: Theme) -> _Line:
    topics = [topic for topic in _with_status(drift, "missing") if topic.theme == theme.name]
    if len(topics) == 1:
        return _topic_line(topics[0])
    name = quoted(theme.name)
    others = [topic.name for topic in topics if topic.name != theme.name]
    if others:
        name += f" ({listed(sorted(others, key=is_numbered_name), _MOST_IN_SENTENCE)})"
    rated = sum(topic.rated or 0 for topic in topics)
    good = sum((topic.rated or 0) * (topic.rated_good or 0) for topic in topics)
    rising_share = sum(topic.share for topic in topics if topic.rising)
    eval_queries = "none"
    if theme.eval_n:
        eval_queries = f"{theme.eval_n:,}, on other parts"
    return _Line(
        name,
        theme.uncovered,
        is_rising=rising_share > theme.uncovered / 2,
        first_seen=theme.first_seen,
        eval_queries=eval_queries,
        eval_score=None,
        rated=rated,
        rated_good=good / rated if rated else None,
    )


def ledger_sections(report: Report) -> list[Section]:
    drift = report.drift
    if drift is None:
        return []
    covered = _with_status(drift, "covered")
    out_of_scope = _with_status(drift, "out_of_scope")
    return [
        *_kinds_section(report, drift),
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


def _kinds_section(report: Report, drift: Drift) -> list[Section]:
    if len(drift.kinds) < 2:
        return []
    columns = _columns(report, list(map(_kind_line, drift.kinds)), _precise_percent)
    columns["Eval queries"] = [
        f"{x.eval_n:,} ({_precise_percent(x.eval_share)})" for x in drift.kinds
    ]
    columns["Status"] = list(map(_kind_status_cell, drift.kinds))
    examples = [
        f"{kind.name}: {quoted(example, 200)}" for kind in drift.kinds for example in kind.examples
    ]
    title = "Kinds of query"
    if drift.missing_kinds:
        title += f" ({len(drift.missing_kinds)} missing)"
    table = Table.from_columns(columns)
    return fold(title, table, Bullets("Examples", examples), logged=bool(drift.missing_kinds))


def _kind_status_cell(kind: QueryKind) -> str:
    status = kind.status.replace("_", " ")
    if kind.ruled:
        return f"{status} (by `scope`)"
    if kind.status == "covered" and not kind.eval_n:
        return "too rare to count as missing"
    return status


def _missing_section(report: Report, drift: Drift) -> list[Section]:
    missing = _with_status(drift, "missing")
    table = _detailed_table(report, missing, _MOST_MISSING)
    if drift.uncovered and drift.uncovered.share:
        of_kinds = sum(kind.share for kind in drift.missing_kinds)
        scattered = max((drift.scattered or 0) - of_kinds, 0)
        table = _with_row(table, "Scattered queries", _precise_percent(scattered))
        if of_kinds:
            table = _with_row(table, "Missing kinds of query", _precise_percent(of_kinds))
        table = _with_row(table, "Not covered, in all", _precise_percent(drift.uncovered.share))
    examples = [
        f"{quoted(topic.name)}: {quoted(example, 200)}"
        for topic in drift.topics[:_MOST_WITH_EXAMPLES]
        for example in topic.examples
    ]
    advice = None
    if missing:
        advice = Paragraph(
            "If a topic is misjudged or not the product's job, the `label` command records that."
        )
    title = f"Missing topics ({len(missing):,})"
    return fold(title, table, Bullets("Examples", examples), advice, logged=bool(examples))


def _detailed_table(report: Report, topics: list[LedgerTopic], most: int) -> Table:
    """Give the first `most` topics a row each, and sum the others in one more."""
    shown, left_out = topics[:most], topics[most:]
    columns = _columns(report, list(map(_topic_line, shown)), _precise_percent)
    if any(topic.theme for topic in shown):
        columns["Theme"] = [quoted(topic.theme or "") for topic in shown]
    columns["Nearest eval queries"] = [_nearest_cell(topic) for topic in shown]
    table = Table.from_columns(columns)
    if not left_out:
        return table
    share = sum(topic.share for topic in left_out)
    return _with_row(table, counted(len(left_out), "smaller topic"), _precise_percent(share))


def _topic_line(topic: LedgerTopic) -> _Line:
    name = quoted(topic.name)
    if topic.ruled:
        name += " (by `scope`)"
    elif topic.ruled_by_claude:
        name += " (by Claude)"
    return _Line(
        name,
        topic.share,
        is_rising=bool(topic.rising),
        first_seen=topic.first_seen,
        eval_queries=f"{len(topic.eval_ids):,}" if topic.eval_ids else "none",
        eval_score=topic.eval_score,
        rated=topic.rated or 0,
        rated_good=topic.rated_good,
    )


def _table_of(report: Report, lines: Sequence[_Line]) -> Table:
    return Table.from_columns(_columns(report, lines, percent))


def _columns(
    report: Report, lines: Sequence[_Line], share_text: Callable[[float], str]
) -> dict[str, list[str]]:
    title = "Topic"
    if any(line.is_kind for line in lines):
        title = "Kind of query" if all(line.is_kind for line in lines) else "Kind or topic"
    columns = {
        title: [line.name for line in lines],
        "Traffic": [share_text(line.share) + (" ↑" if line.is_rising else "") for line in lines],
    }
    if any(line.first_seen for line in lines):
        columns["Since"] = [_since_cell(line, report.date) for line in lines]
    columns["Eval queries"] = [line.eval_queries for line in lines]
    if any(line.eval_score is not None for line in lines):
        raw_units = report.gate is not None and report.gate.raw_units
        columns["Eval score"] = [amount(line.eval_score, raw_units) for line in lines]
    if any(line.rated for line in lines):
        columns["Rated good"] = [_rating_cell(line) for line in lines]
    return columns


def _since_cell(line: _Line, today: str) -> str:
    return spoken_date(line.first_seen, today) if line.first_seen else NOT_MEASURED


def _rating_cell(line: _Line) -> str:
    return f"{percent(line.rated_good)} of {line.rated:,}" if line.rated else NOT_MEASURED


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
