"""What the page's drawings share."""

from html import escape

from evaldrift.renderers.escaping import one_line

WIDTH = 880


def label(x: float, y: float, text: str, anchor: str = "start", style: str = "axis") -> str:
    shown = escape(one_line(text))
    return f'<text class="{style}" x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{shown}</text>'


def figure_of(marks: list[str], height: int, title: str, legend: dict[str, str]) -> str:
    keys = "".join(f'<span class="key {style}"></span>{name}' for style, name in legend.items())
    return (
        f'<figure><svg viewBox="0 0 {WIDTH} {height}" role="img" aria-label="{title}">'
        f"{''.join(marks)}</svg><figcaption>{keys}</figcaption></figure>"
    )
