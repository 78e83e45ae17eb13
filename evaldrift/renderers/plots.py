"""The trend and the map, as inline SVG."""

import math
from collections.abc import Iterator
from html import escape
from typing import Any

from evaldrift.renderers.escaping import one_line
from evaldrift.report import MAP_COLUMNS, MAP_ROWS, Drift, MapCell

_CELL, _MARGIN = 16, 40
_WIDTH = MAP_COLUMNS * _CELL + 2 * _MARGIN
_TREND_HEIGHT, _TREND_RUNS = 200, 400
_SERIES = {"overlap": "Overlap with production", "score": "Eval score"}


def trend_svg(history: list[dict[str, Any]]) -> str:
    history = history[-_TREND_RUNS:]
    step = (_WIDTH - 3 * _MARGIN) / max(len(history) - 1, 1)

    def y(value: float) -> float:
        return round(15 + _TREND_HEIGHT * (1 - value), 1)

    marks = []
    for level, label in ((1, ""), (0.75, "Fresh"), (0.6, "Aging"), (0.4, "Stale"), (0, "Rotting")):
        marks.append(f'<path class="grid" d="M{_MARGIN} {y(level)}H{_WIDTH - 5}"/>')
        marks.append(_label(_MARGIN - 6, y(level) + 4, f"{level:g}", "end"))
        marks.append(_label(_WIDTH - 5, y(level) - 5, label, "end"))
    for key, title in _SERIES.items():
        dots = [
            (
                round(_MARGIN + 10 + i * step, 1),
                y(line[key]),
                f"{line.get('date')}: {title} {line[key]:.2f}",
            )
            for i, line in enumerate(history)
            if isinstance(line.get(key), int | float) and 0 <= line[key] <= 1
        ]
        marks.append(
            f'<polyline class="{key}" points="{" ".join(f"{x},{v}" for x, v, _ in dots)}"/>'
        )
        marks += [_dot(x, v, 3.5, key, tip) for x, v, tip in dots]
    ends = {0: "start", len(history) - 1: "end"} if len(history) > 1 else {0: "start"}
    marks += [
        _label(_MARGIN + 10 + i * step, y(0) + 18, str(history[i].get("date")), a)
        for i, a in ends.items()
    ]
    return _figure(marks, _TREND_HEIGHT + 40, "Trend over the runs", _SERIES)


def map_svg(drift: Drift) -> str:
    busiest = max(max(c.eval_n / drift.eval_n, c.prod_n / drift.prod_n) for c in drift.map)
    marks = []
    for cell in drift.map:
        x, y = _place(cell.column, cell.row)
        tip = f"{cell.prod_n} production and {cell.eval_n} eval queries"
        kind = "covered" if cell.topic is None else "missing"
        for share, style in (
            (cell.prod_n / drift.prod_n, kind),
            (cell.eval_n / drift.eval_n, "eval"),
        ):
            if share:
                marks.append(_dot(x, y, round(2 + 16 * math.sqrt(share / busiest), 1), style, tip))
    marks += _topic_labels(drift)
    legend = {"eval": "Eval set", "covered": "Production", "missing": "Production, uncovered topic"}
    return _figure(marks, MAP_ROWS * _CELL + 2 * _MARGIN, "Map of the queries", legend)


def _topic_labels(drift: Drift) -> Iterator[str]:
    for number, topic in enumerate(drift.topics):
        cells: list[MapCell] = [cell for cell in drift.map if cell.topic == number]
        if cells:
            centre = max(cells, key=lambda cell: cell.prod_n)
            x, y = _place(centre.column, centre.row)
            anchor = "start" if x < _WIDTH / 4 else "end" if x > _WIDTH * 3 / 4 else "middle"
            yield _label(x, y - 22, f"{topic.name} ({topic.share:.0%})", anchor, "topic")


def _place(column: int, row: int) -> tuple[int, int]:
    return _MARGIN + column * _CELL + _CELL // 2, _MARGIN + row * _CELL + _CELL // 2


def _dot(x: float, y: float, radius: float, style: str, tip: str) -> str:
    title = f"<title>{escape(tip)}</title>"
    return f'<circle class="{style}" cx="{x}" cy="{y}" r="{radius}">{title}</circle>'


def _label(x: float, y: float, text: str, anchor: str, style: str = "axis") -> str:
    shown = escape(one_line(text))
    return f'<text class="{style}" x="{x}" y="{y}" text-anchor="{anchor}">{shown}</text>'


def _figure(marks: list[str], height: int, title: str, legend: dict[str, str]) -> str:
    keys = "".join(f'<span class="key {style}"></span>{name}' for style, name in legend.items())
    return (
        f'<figure><svg viewBox="0 0 {_WIDTH} {height}" role="img" aria-label="{title}">'
        f"{''.join(marks)}</svg><figcaption>{keys}</figcaption></figure>"
    )
