"""The drift and trend parts of a report."""

from typing import Any

from evaldrift.renderers.document import Bullets, Paragraph, Section, Table, first, section
from evaldrift.report import Bar, Drift
from evaldrift.wording import NOT_MEASURED, figure, percent, queries, quoted

_BAR_WIDTH, _MOST_TOPICS, _TREND_RUNS = 20, 10, 12
_CHART_TITLES = {"topic": "Topic", "intent": "Intent", "length": "Length in words"}


def missing_line(drift: Drift | None) -> Paragraph | None:
    if not drift or not drift.topics:
        return None
    topics = [
        f"{quoted(t.name)} ({percent(t.share)} of traffic, {queries(t.eval_n, 'eval ')})"
        for t in drift.topics[:3]
    ]
    more = f"; and {len(drift.topics) - 3} more." if len(drift.topics) > 3 else "."
    return Paragraph("Missing from the eval set: " + "; ".join(topics) + more)


def drift_sections(drift: Drift | None) -> list[Section]:
    if drift is None:
        return []
    used = (
        f"all {drift.prod_n:,} production queries. Every figure uses every row."
        if drift.prod_n == drift.prod_total
        else f"a random sample of {drift.prod_n:,} of the {drift.prod_total:,} production queries. "
        "The word and length figures use that sample too; the reranker watch uses every row."
    )
    topics = drift.topics[:_MOST_TOPICS]
    rows = [[quoted(t.name), percent(t.share), f"{t.eval_n:,}"] for t in topics]
    examples = [f"{quoted(t.name)}: {quoted(text, 200)}" for t in topics for text in t.examples]
    retired = [f"{quoted(t.name)}: {queries(t.eval_n)}" for t in drift.retired_topics]
    charts = (_chart(kind, drift.charts[kind]) for kind in _CHART_TITLES if kind in drift.charts)
    return section(
        "Drift",
        Paragraph(f"{queries(drift.eval_n, 'eval ')} against {used}"),
        Table(["Missing from the eval set", "Share of traffic", "Eval queries"], rows),
        Bullets("Examples", examples),
        Bullets("Eval topics that production no longer asks about", first(retired, _MOST_TOPICS)),
    ) + section("Eval set against production", *charts, folded=drift.verdict == "fresh")


def trend_section(history: list[dict[str, Any]]) -> list[Section]:
    if len(history) < 2:
        return []

    def row(line: dict[str, Any]) -> list[str]:
        share, metric = line.get("uncovered"), line.get("metric")
        return [
            str(line.get("date")),
            str(line.get("event") or NOT_MEASURED),
            str(line.get("verdict") or NOT_MEASURED).capitalize(),
            NOT_MEASURED if share is None else bar(share),
            f"{figure(line.get('score'))} {quoted(metric)}" if metric else NOT_MEASURED,
            "could not judge" if line.get("exit_code") == 2 else str(line.get("status")),
        ]

    head = ["Date", "Event", "Verdict", "Uncovered traffic", "Score", "Result"]
    return section("Trend", Table(head, list(map(row, history[-_TREND_RUNS:]))))


def bar(share: float) -> str:
    """Block characters show wherever text does, which charts and images do not."""
    return f"{'█' * round(share * _BAR_WIDTH)} {percent(share)}".strip()


def _chart(kind: str, bars: list[Bar]) -> Table:
    label = str if kind == "length" else quoted
    rows = [[label(item.label), bar(item.eval_share), bar(item.prod_share)] for item in bars]
    return Table([_CHART_TITLES[kind], "Eval set", "Production"], rows)
