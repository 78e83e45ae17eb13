"""report.html: one page with no scripts and no outside resources."""

from collections.abc import Sequence
from html import escape
from importlib.resources import files

from evaldrift.renderers.document import Block, Bullets, Code, Paragraph, Section
from evaldrift.renderers.escaping import html_text, one_line, printable
from evaldrift.renderers.treemap import treemap_figure
from evaldrift.renderers.trend import themes_figure, trend_figure
from evaldrift.report import Report, merged_runs

_SECURITY_POLICY = "default-src 'none'; style-src 'unsafe-inline'"


def render_page(report: Report, sections: Sequence[Section]) -> str:
    style = files("evaldrift.renderers").joinpath("page.css").read_text("utf-8")
    parts = [_section(sections[0], "h1")]
    if report.drift and report.drift.ledger:
        parts.append(f"<h2>Production's topics, by traffic</h2>{treemap_figure(report)}")
        if themes := themes_figure(report.drift.themes):
            parts.append(f"<h2>Each large theme's share of traffic</h2>{themes}")
    history = merged_runs(report.history)
    if len(history) > 1:
        parts.append(f"<h2>Over time</h2>{trend_figure(history)}")
    parts += [_section(section, "h2") for section in sections[1:]]
    about = escape(one_line(f"evaldrift · {report.name} · {report.date}"))
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f'<meta http-equiv="Content-Security-Policy" content="{_SECURITY_POLICY}">'
        f"<title>{about}</title><style>{style}</style></head>\n"
        f"<body><header>{about}</header><main>\n" + "\n".join(parts) + "\n</main></body></html>\n"
    )


def _section(section: Section, heading: str) -> str:
    title = html_text(section.title)
    body = "".join(map(_block, section.blocks))
    if section.folded:
        return f"<details><summary>{title}</summary>{body}</details>"
    return f"<{heading}>{title}</{heading}>{body}"


def _block(block: Block) -> str:
    if isinstance(block, Paragraph):
        lead = f"<b>{block.lead}:</b> " if block.lead else ""
        return f"<p>{lead}{html_text(block.text)}</p>"
    if isinstance(block, Bullets):
        return f"<h3>{html_text(block.title)}</h3><ul>{_elements('li', block.items)}</ul>"
    if isinstance(block, Code) and block.language == "mermaid":
        return ""  # The page has no scripts, and draws the trend itself.
    if isinstance(block, Code):
        return "<pre>" + escape("\n".join(map(printable, block.lines))) + "</pre>"
    rows = [_elements("th", block.head), *(_elements("td", row) for row in block.rows)]
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    return f'<div class="wide"><table>{body}</table></div>'


def _elements(tag: str, texts: Sequence[str]) -> str:
    return "".join(f"<{tag}>{html_text(text)}</{tag}>" for text in texts)
