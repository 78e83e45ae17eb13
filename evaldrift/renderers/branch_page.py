"""What a visitor to the data branch sees: a README with the trend, and a badge."""

import hashlib
from collections.abc import Mapping
from html import escape
from typing import Any
from urllib.parse import quote

from evaldrift.renderers.escaping import markdown_text, one_line
from evaldrift.wording import NOT_MEASURED, figure, percent, quoted

Line = dict[str, Any]

_RUNS_IN_TABLE, _RUNS_IN_CHART = 15, 400
_DAYS_UNTIL_RETIRED = 14  # on which others ran and this eval set did not
# From the worst to the best.
_COLOURS = {"failing": "#cf222e", "unknown": "#6e7781", "warning": "#9a6700", "passing": "#1a7f37"}
_SERIES = {"score": ("Eval score", "#d1570d"), "overlap": ("Overlap with production", "#0969da")}


def render_branch_page(
    histories: Mapping[str, list[Line]], name: str, branch: str, repository_url: str
) -> dict[str, str]:
    """The files that change when the eval set `name` has had a run."""
    home, ref = repository_url, quote(branch)
    parts = [
        "# Evals\n\n![evals](badge.svg)",
        *(_section(key, history) for key, history in histories.items()),
        "## The badge\n\n"
        f"```markdown\n[![evals]({home}/raw/{ref}/badge.svg)]({home}/tree/{ref})\n```",
        "evaldrift rewrites this page with every run. Keep the branch: `state.json` holds the "
        "baselines, `history.jsonl` the latest runs, and `history/` any older ones.",
    ]
    return {
        "README.md": "\n\n".join(parts) + "\n",
        "badge.svg": _badge(_in_use(list(histories.values()))),
        _chart_path(name): _chart(histories[name][-_RUNS_IN_CHART:]),
    }


def _section(name: str, history: list[Line]) -> str:
    def row(line: Line) -> str:
        metric = line.get("metric")
        cells = [
            str(line.get("date")),
            str(line.get("event") or NOT_MEASURED),
            quoted(str(line["sha"])[:7]) if line.get("sha") else NOT_MEASURED,
            f"{figure(line.get('score'))} {quoted(metric)}" if metric else NOT_MEASURED,
            str(line.get("verdict") or NOT_MEASURED).capitalize(),
            percent(line.get("uncovered")),
            _result(line),
        ]
        return f"| {' | '.join(markdown_text(cell, in_table=True) for cell in cells)} |"

    head = "| Date | Event | Commit | Score | Eval set | Uncovered traffic | Result |"
    table = [head, "| --- " * 7 + "|", *map(row, reversed(history[-_RUNS_IN_TABLE:]))]
    title = markdown_text(quoted(name))
    return f"## {title}\n\n![The trend]({_chart_path(name)})\n\n" + "\n".join(table)


def _result(line: Line) -> str:
    by_status = {"pass": "passing", "warn": "warning", "fail": "failing"}
    judged = line.get("exit_code") != 2
    return by_status.get(str(line.get("status")), "unknown") if judged else "unknown"


def _in_use(histories: list[list[Line]]) -> list[list[Line]]:
    """A renamed eval set's last result must not stay on the badge for ever."""
    days = sorted({str(line.get("date")) for history in histories for line in history})
    since = days[-_DAYS_UNTIL_RETIRED:][0]
    return [history for history in histories if str(history[-1].get("date")) >= since]


def _standing(history: list[Line]) -> tuple[str, str | None]:
    """A push that passes the gate says nothing against an earlier run's Stale."""
    verdicts = (line.get("verdict") for line in reversed(history))
    verdict = next((str(found) for found in verdicts if found not in (None, "unknown")), None)
    result = _result(history[-1])
    return "warning" if result == "passing" and verdict in ("stale", "rotting") else result, verdict


def _badge(histories: list[list[Line]]) -> str:
    result, verdict = min(map(_standing, histories), key=lambda s: list(_COLOURS).index(s[0]))
    said = f"{result}, {verdict}" if verdict else result
    width = 12 + round(6.5 * len(said))
    marks = [
        '<rect width="42" height="20" fill="#555"/>',
        f'<rect x="42" width="{width}" height="20" fill="{_COLOURS[result]}"/>',
        _text(21, 14, "evals", "middle", "#fff"),
        _text(42 + width / 2, 14, said, "middle", "#fff"),
    ]
    return _svg(42 + width, 20, f"evals: {said}", marks)


def _chart_path(name: str) -> str:
    return f"trends/{hashlib.sha256(name.encode(errors='replace')).hexdigest()[:8]}.svg"


def _chart(history: list[Line]) -> str:
    """With a ground of its own, since an image cannot know the page's theme."""
    left, right, top, bottom = 40, 740, 30, 210
    step = (right - left) / max(len(history) - 1, 1)
    marks = ['<rect width="760" height="235" fill="#fff"/>']
    for level in (0, 0.25, 0.5, 0.75, 1):
        y = bottom - level * (bottom - top)
        marks.append(f'<path d="M{left} {y}H{right}" stroke="#d1d9e0"/>')
        marks.append(_text(left - 6, y + 4, f"{level:g}", "end"))
    for number, (key, (title, colour)) in enumerate(_SERIES.items()):
        dots = [
            (round(left + i * step, 1), round(bottom - line[key] * (bottom - top), 1))
            for i, line in enumerate(history)
            if isinstance(line.get(key), int | float) and 0 <= line[key] <= 1
        ]
        if dots:
            points, (x, y) = " ".join(f"{x},{y}" for x, y in dots), dots[-1]
            marks += [
                f'<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="2"/>',
                f'<circle cx="{x}" cy="{y}" r="3.5" fill="{colour}"/>',
                _text(left + 90 * number, 18, title, "start", colour),
            ]
    marks.append(_text(left, bottom + 17, str(history[0].get("date")), "start"))
    marks.append(_text(right, bottom + 17, str(history[-1].get("date")), "end"))
    return _svg(760, 235, "Score and overlap over the runs", marks)


def _text(x: float, y: float, text: str, anchor: str, colour: str = "#59636e") -> str:
    shown = escape(one_line(text))
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}" fill="{colour}">{shown}</text>'


def _svg(width: int, height: int, title: str, marks: list[str]) -> str:
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" role="img" '
        f'font-family="Verdana,sans-serif" font-size="11"><title>{escape(one_line(title))}</title>'
        f"{''.join(marks)}</svg>\n"
    )
