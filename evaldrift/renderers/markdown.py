"""GitHub-flavoured Markdown, for the job summary and the pull request comment."""

import re
from collections.abc import Sequence

from evaldrift.renderers.document import Block, Bullets, Code, Paragraph, Section, Table
from evaldrift.renderers.escaping import html_text, markdown_text, printable

# GitHub drops a job summary whole when it is over 1 MiB.
MAX_SUMMARY_BYTES = 1_000_000
_NOTICE_ROOM = 2_000  # These bytes are kept free to say what was left out.


def render_markdown(sections: Sequence[Section], limit: int, run_url: str | None = None) -> str:
    """Return at most `limit` bytes. Sections that do not fit are left out, and named."""
    footer = f"[Run and full report]({run_url})\n" if run_url else ""
    room = limit - _NOTICE_ROOM - len(footer)
    parts, left_out = [], []
    for number, section in enumerate(sections):
        text = _section(section, is_first=number == 0)
        size = len(text.encode()) + 2
        if size <= room:
            parts.append(text)
            room -= size
        elif number == 0:
            left_out.append("the rest of the first section")
            parts.append(_whole_lines_within(text, room))
            room = 0
        else:
            left_out.append(section.title)
    if left_out:
        notice = f"Left out for length: {'; '.join(left_out)[:300]}. `report.json` has everything."
        parts.append(markdown_text(notice))
    return "\n\n".join([*parts, footer]).rstrip("\n") + "\n"


def markdown_heading(title: str, *, is_first: bool) -> str:
    level = "##" if is_first else "###"
    return f"{level} {markdown_text(title)}"


def markdown_table(table: Table) -> str:
    rule = ["---" for _ in table.head]
    lines = []
    for row in [table.head, rule, *table.rows]:
        cells = [markdown_text(cell, in_table=True) for cell in row]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def _whole_lines_within(text: str, most_bytes: int) -> str:
    cut = text.encode()[:most_bytes].decode(errors="ignore")
    return cut.rpartition("\n")[0]


def _section(section: Section, *, is_first: bool) -> str:
    body = "\n\n".join(map(_block, section.blocks))
    if section.folded:
        return f"<details><summary>{html_text(section.title)}</summary>\n\n{body}\n\n</details>"
    return f"{markdown_heading(section.title, is_first=is_first)}\n\n{body}"


def _block(block: Block) -> str:
    if isinstance(block, Paragraph):
        text = markdown_text(block.text)
        return f"**{block.lead}:** {text}" if block.lead else text
    if isinstance(block, Bullets):
        items = [f"- {markdown_text(item)}" for item in block.items]
        return "\n".join([f"**{block.title}**\n", *items])
    if isinstance(block, Code):
        text = "\n".join(map(printable, block.lines))
        # A fence must be longer than any run of backticks inside it.
        longest_run = max(map(len, re.findall("`+", text)), default=0)
        fence = "`" * max(3, longest_run + 1)
        return f"{fence}{block.language}\n{text}\n{fence}"
    return markdown_table(block)
