"""The pieces of SVG that the treemap, the trend chart and the badge share."""

from html import escape

from evaldrift.renderers.escaping import one_line

WIDTH = 880


def svg_text(text: str) -> str:
    return escape(one_line(text))


def label(x: float, y: float, text: str, anchor: str = "start", css_class: str = "axis") -> str:
    position = f'x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}"'
    return f'<text class="{css_class}" {position}>{svg_text(text)}</text>'


def html_figure(elements: list[str], height: int, title: str, legend: dict[str, str]) -> str:
    """Wrap a drawing for report.html. `legend` gives the name of each CSS class that it uses."""
    keys = "".join(f'<span class="key {css}"></span>{svg_text(x)}' for css, x in legend.items())
    return (
        f'<figure><svg viewBox="0 0 {WIDTH} {height}" role="img" aria-label="{title}">'
        f"{''.join(elements)}</svg><figcaption>{keys}</figcaption></figure>"
    )


def svg_file(elements: list[str], width: int, height: int, title: str) -> str:
    """Wrap a drawing as an image file of its own."""
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" role="img" '
        f'font-family="Verdana,sans-serif" font-size="11"><title>{svg_text(title)}</title>'
        f"{''.join(elements)}</svg>\n"
    )
