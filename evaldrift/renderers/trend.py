"""The history of runs: a table, Mermaid charts for GitHub, and SVG for the page."""

import json
from html import escape
from typing import Any

from evaldrift.renderers.document import Code, Section, Table, bar, fold
from evaldrift.renderers.svg import WIDTH, figure_of, label
from evaldrift.wording import NOT_MEASURED, figure, quoted

History = list[dict[str, Any]]

_TABLE_RUNS, _LEAST_CHARTED = 12, 3
_MARGIN, _HEIGHT = 40, 200
_SERIES = {"uncovered": "Traffic not covered", "score": "Eval score"}
_MERMAID_STYLE = {
    "xyChart": {"height": 220},
    "themeVariables": {"xyChart": {"plotColorPalette": "#0969da"}},
}


def trend_section(history: History) -> list[Section]:
    if len(history) < 2:
        return []
    recent = history[-_TABLE_RUNS:]

    def row(number: int, line: dict[str, Any]) -> list[str]:
        share, metric = line.get("uncovered"), line.get("metric")
        return [
            str(number),
            str(line.get("date")),
            str(line.get("event") or NOT_MEASURED),
            str(line.get("verdict") or NOT_MEASURED).capitalize(),
            NOT_MEASURED if share is None else bar(share),
            f"{figure(line.get('score'))} {quoted(metric)}" if metric else NOT_MEASURED,
            "could not judge" if line.get("exit_code") == 2 else str(line.get("status")),
        ]

    head = ["Run", "Date", "Event", "Verdict", "Traffic not covered", "Score", "Result"]
    table = Table(head, [row(number, line) for number, line in enumerate(recent, 1)])
    return fold("Trend", *(_mermaid(recent, key) for key in _SERIES), table)


def _points(history: History, key: str) -> list[tuple[int, float]]:
    """The runs that measured it, by position. Scores of an earlier metric are not on one line."""
    metric = next((line["metric"] for line in reversed(history) if line.get("metric")), None)
    return [
        (i, line[key])
        for i, line in enumerate(history)
        if isinstance(line.get(key), int | float)
        and (key != "score" or line.get("metric") == metric)
    ]


def _mermaid(history: History, key: str) -> Code | None:
    """Only numbers and our own words go in, since Mermaid has a syntax of its own."""
    points = _points(history, key)
    if len(points) < _LEAST_CHARTED:
        return None
    values = [value for _, value in points]
    lines = [
        f"%%{{init: {json.dumps(_MERMAID_STYLE)}}}%%",
        "xychart-beta",
        f'  title "{_SERIES[key]}"',
        f"""  x-axis "Run" [{", ".join(f'"{i + 1}"' for i, _ in points)}]""",
        f"  y-axis {min(0, *values):.4f} --> {max(1, *values):.4f}",
        f"  line [{', '.join(f'{value:.4f}' for value in values)}]",
    ]
    return Code(lines, "mermaid")


def trend_svg(history: History) -> str:
    step = (WIDTH - 3 * _MARGIN) / max(len(history) - 1, 1)

    def place(i: int, value: float) -> tuple[float, float]:
        return round(_MARGIN + 10 + i * step, 1), round(15 + _HEIGHT * (1 - value), 1)

    marks = []
    for level in (0, 0.25, 0.5, 0.75, 1):
        _, y = place(0, level)
        marks.append(f'<path class="grid" d="M{_MARGIN} {y}H{WIDTH - 5}"/>')
        marks.append(label(_MARGIN - 6, y + 4, f"{level:g}", "end"))
    for key, title in _SERIES.items():
        dots = [
            (*place(i, x), f"{history[i].get('date')}: {title} {x:.2f}")
            for i, x in _points(history, key)
            if 0 <= x <= 1
        ]
        marks.append(
            f'<polyline class="{key}" points="{" ".join(f"{x},{y}" for x, y, _ in dots)}"/>'
        )
        marks += [
            f'<circle class="{key}" cx="{x}" cy="{y}" r="3.5"><title>{escape(tip)}</title></circle>'
            for x, y, tip in dots
        ]
    for i, anchor in ((0, "start"), (len(history) - 1, "end")):
        x, y = place(i, 0)
        marks.append(label(x, y + 18, str(history[i].get("date")), anchor))
    return figure_of(marks, _HEIGHT + 40, "Trend over the runs", _SERIES)
