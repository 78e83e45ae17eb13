"""The history of runs, as a table, as Mermaid charts for GitHub, and as an SVG chart.

The SVG chart appears in report.html and, as an image file, on the data branch. report.html draws
the large themes' shares of traffic in the same way.
"""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from evaldrift.renderers.document import Code, Section, Table, fold, share_bar
from evaldrift.renderers.svg import WIDTH, html_figure, label, svg_file, svg_text
from evaldrift.report import Theme
from evaldrift.wording import NOT_MEASURED, figure, quoted

Run = dict[str, Any]  # One line of history.jsonl.
History = list[Run]  # The oldest run comes first.

_RUNS_IN_TABLE = 12
_LEAST_RUNS_IN_MERMAID = 3
_MERMAID_STYLE = {
    "xyChart": {"height": 220},
    "themeVariables": {"xyChart": {"plotColorPalette": "#0969da"}},
}

# An image cannot know the theme of the page that shows it, so it has its own colours and ground.
_IMAGE_STYLE = (
    "svg{color:#59636e}.score{color:#d1570d}.overlap{color:#0969da}.grid{stroke:#d1d9e0}"
    "text,circle{fill:currentColor}polyline{fill:none;stroke:currentColor;stroke-width:2}"
)
_IMAGE_GROUND = '<rect width="100%" height="100%" fill="#fff"/>'
_LEGEND_SPACING = 90
_GRID_LEFT = 40


@dataclass(frozen=True)
class _Layout:
    """The size of an SVG chart, and the edges of the area in which it plots, in pixels."""

    width: int
    height: int
    left: int
    right: int
    top: int
    bottom: int
    grid_right: int
    highest: float = 1  # the value at the top


_PAGE = _Layout(WIDTH, height=240, left=50, right=810, top=15, bottom=215, grid_right=875)
# The image leaves room at the top for its legend.
_IMAGE = _Layout(760, height=235, left=40, right=740, top=30, bottom=210, grid_right=740)


@dataclass(frozen=True)
class _Series:
    """One line of a chart."""

    key: str  # The field of a run that it plots, which is also its CSS class.
    title: str
    values: dict[int, float]  # The keys are positions in the history.

    @property
    def values_on_axis(self) -> dict[int, float]:
        """The SVG chart runs from 0 to 1, and a score in its own units may not."""
        return {position: value for position, value in self.values.items() if 0 <= value <= 1}


@dataclass(frozen=True)
class RunCells:
    """The cells that a run has both in the report's table and in the data branch's."""

    date: str
    event: str
    verdict: str
    score: str


def run_cells(run: Run) -> RunCells:
    score = NOT_MEASURED
    if run.get("metric"):
        score = f"{figure(run.get('score'))} {quoted(run['metric'])}"
    return RunCells(
        date=str(run.get("date")),
        event=str(run.get("event") or NOT_MEASURED),
        verdict=str(run.get("verdict") or NOT_MEASURED).capitalize(),
        score=score,
    )


def could_not_judge(run: Run) -> bool:
    return run.get("exit_code") == 2


def trend_section(history: History) -> list[Section]:
    if len(history) < 2:
        return []
    recent = history[-_RUNS_IN_TABLE:]
    charts = [_mermaid_chart(series) for series in _report_series(recent)]
    head = ["Run", "Date", "Event", "Verdict", "Traffic not covered", "Score", "Result"]
    rows = [_table_row(number, run) for number, run in enumerate(recent, 1)]
    return fold("Trend", *charts, Table(head, rows))


def trend_figure(history: History) -> str:
    """Return the chart for report.html, which takes its colours from page.css."""
    all_series = _report_series(history)
    elements = _draw_trend(history, all_series, _PAGE, dot_every_run=True)
    legend = {series.key: series.title for series in all_series}
    return html_figure(elements, _PAGE.height, "Trend over the runs", legend)


def themes_figure(themes: Sequence[Theme]) -> str | None:
    """Return the chart of each large theme's share, or None with under two weeks to draw."""
    drawn = [theme for theme in themes if len(theme.over_time) > 1]
    if not drawn:
        return None
    dates = sorted({point.date for theme in drawn for point in theme.over_time})
    all_series = []
    for number, theme in enumerate(drawn, 1):
        shares = {dates.index(point.date): point.share for point in theme.over_time}
        all_series.append(_Series(f"line-{number}", theme.name, shares))
    highest = max(point.share for theme in drawn for point in theme.over_time)
    layout = replace(_PAGE, highest=max(math.ceil(highest * 5), 1) / 5)
    weeks = [{"date": day} for day in dates]
    elements = _draw_trend(weeks, all_series, layout, dot_every_run=True)
    legend = {series.key: series.title for series in all_series}
    return html_figure(elements, layout.height, "Each large theme over time", legend)


def trend_image(history: History) -> str:
    """Return the chart for the data branch, as an image file."""
    wanted = [
        _Series("score", "Eval score", _scores_of_latest_metric(history)),
        _Series("overlap", "Overlap with production", _measured(history, "overlap")),
    ]
    drawn = [series for series in wanted if series.values_on_axis]
    elements = [f"<style>{_IMAGE_STYLE}</style>", _IMAGE_GROUND]
    # Every run commits this file, so it is kept small by leaving out most dots.
    elements += _draw_trend(history, drawn, _IMAGE, dot_every_run=False)
    for number, series in enumerate(drawn):
        x = _IMAGE.left + _LEGEND_SPACING * number
        elements.append(label(x, _IMAGE.top - 12, series.title, css_class=series.key))
    return svg_file(elements, _IMAGE.width, _IMAGE.height, "Score and overlap over the runs")


def _table_row(number: int, run: Run) -> list[str]:
    cells = run_cells(run)
    uncovered = NOT_MEASURED if run.get("uncovered") is None else share_bar(run["uncovered"])
    result = "could not judge" if could_not_judge(run) else str(run.get("status"))
    return [str(number), cells.date, cells.event, cells.verdict, uncovered, cells.score, result]


def _report_series(history: History) -> list[_Series]:
    return [
        _Series("uncovered", "Traffic not covered", _measured(history, "uncovered")),
        _Series("score", "Eval score", _scores_of_latest_metric(history)),
    ]


def _scores_of_latest_metric(history: History) -> dict[int, float]:
    """Scores of different metrics do not belong on one line."""
    metric = next((run["metric"] for run in reversed(history) if run.get("metric")), None)
    return {
        position: score
        for position, score in _measured(history, "score").items()
        if history[position].get("metric") == metric
    }


def _measured(history: History, key: str) -> dict[int, float]:
    return {
        position: run[key]
        for position, run in enumerate(history)
        if isinstance(run.get(key), int | float)
    }


def _mermaid_chart(series: _Series) -> Code | None:
    """Only numbers and our own words go in, since Mermaid has a syntax of its own."""
    if len(series.values) < _LEAST_RUNS_IN_MERMAID:
        return None
    values = list(series.values.values())
    run_numbers = ", ".join(f'"{position + 1}"' for position in series.values)
    lines = [
        f"%%{{init: {json.dumps(_MERMAID_STYLE)}}}%%",
        "xychart-beta",
        f'  title "{series.title}"',
        f'  x-axis "Run" [{run_numbers}]',
        f"  y-axis {min(0, *values):.4f} --> {max(1, *values):.4f}",
        f"  line [{', '.join(f'{value:.4f}' for value in values)}]",
    ]
    return Code(lines, "mermaid")


def _draw_trend(
    history: History, all_series: list[_Series], layout: _Layout, *, dot_every_run: bool
) -> list[str]:
    """Return the SVG elements of the grid, of each series, and of the first and last dates."""
    run_spacing = (layout.right - layout.left) / max(len(history) - 1, 1)

    def x_of(position: int) -> float:
        return round(layout.left + position * run_spacing, 1)

    def y_of(value: float) -> float:
        return round(layout.top + (layout.bottom - layout.top) * (1 - value / layout.highest), 1)

    elements = []
    for level in (layout.highest * quarters / 4 for quarters in range(5)):
        elements.append(f'<path class="grid" d="M{_GRID_LEFT} {y_of(level)}H{layout.grid_right}"/>')
        elements.append(label(_GRID_LEFT - 6, y_of(level) + 4, f"{level:g}", "end"))
    for series in all_series:
        values = list(series.values_on_axis.items())
        points = " ".join(f"{x_of(position)},{y_of(value)}" for position, value in values)
        elements.append(f'<polyline class="{series.key}" points="{points}"/>')
        dotted = values if dot_every_run else values[-1:]
        for position, value in dotted:
            tooltip = svg_text(f"{history[position].get('date')}: {series.title} {value:.2f}")
            elements.append(
                f'<circle class="{series.key}" cx="{x_of(position)}" cy="{y_of(value)}" r="3.5">'
                f"<title>{tooltip}</title></circle>"
            )
    dates_y = layout.bottom + 18
    elements.append(label(layout.left, dates_y, str(history[0].get("date")), "start"))
    elements.append(label(layout.right, dates_y, str(history[-1].get("date")), "end"))
    return elements
