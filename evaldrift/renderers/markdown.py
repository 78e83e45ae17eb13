"""GitHub-flavoured Markdown, for the job summary and the pull request comment."""

import re
from collections.abc import Sequence

from evaldrift.renderers.document import Block, Bullets, Code, Paragraph, Section
from evaldrift.renderers.escaping import html_text, markdown_text, printable

# GitHub drops a job summary whole when it is over 1 MiB.
MAX_SUMMARY_BYTES = 1_000_000
_NOTICE_ROOM = 2_000


def render_markdown(sections: Sequence[Section], limit: int, run_url: str | None = None) -> str:
    """At most `limit` bytes. Sections that do not fit are left out, and named."""
    footer = f"[Run and full report]({run_url})\n" if run_url else ""
    room = limit - _NOTICE_ROOM - len(footer)
    parts, left_out = [], []
    for number, section in enumerate(sections):
        text = _section(section, is_first=number == 0)
        size = len(text.encode()) + 2
        if size <= room:
            parts.append(text)
            room -= size
            continue
        left_out.append(section.title if number else "the rest of the first section")
        if number == 0:
            parts.append(text.encode()[:room].decode(errors="ignore").rpartition("\n")[0])
            room = 0
    if left_out:
        notice = f"Left out for length: {'; '.join(left_out)[:300]}. `report.json` has everything."
        parts.append(markdown_text(notice))
    return "\n\n".join([*parts, footer]).rstrip("\n") + "\n"


def _section(section: Section, *, is_first: bool) -> str:
    body = "\n\n".join(map(_block, section.blocks))
    if section.folded:
        return f"<details><summary>{html_text(section.title)}</summary>\n\n{body}\n\n</details>"
    return f"{'##' if is_first else '###'} {markdown_text(section.title)}\n\n{body}"


def _block(block: Block) -> str:
    if isinstance(block, Paragraph):
        return f"**{block.lead}:** " * bool(block.lead) + markdown_text(block.text)
    if isinstance(block, Bullets):
        return "\n".join([f"**{block.title}**\n", *(f"- {markdown_text(x)}" for x in block.items)])
    if isinstance(block, Code):
        text = "\n".join(map(printable, block.lines))
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
        return f"{fence}{block.language}\n{text}\n{fence}"
    rows = [block.head, ["---"] * len(block.head), *block.rows]
    return "\n".join(
        f"| {' | '.join(markdown_text(x, in_table=True) for x in row)} |" for row in rows
    )
