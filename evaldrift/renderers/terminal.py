"""The report on a terminal or in a CI log."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

from rich import box
from rich.console import Console, RenderableType
from rich.table import Table as RichTable
from rich.text import Text

from evaldrift.renderers.document import Block, Bullets, Code, Paragraph, Section
from evaldrift.renderers.escaping import log_text

_LOG_WIDTH = 120
_COLOURS = {"✅": "green", "❌": "red", "⚠": "yellow", "❔": "yellow"}


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """Rich would exit 1 after `| head`, which means a breach."""
        with suppress(SystemExit):
            super().on_broken_pipe()


def print_sections(sections: Sequence[Section]) -> None:
    console = _Console(highlight=False)
    if not console.is_terminal:
        console.width = _LOG_WIDTH
    for section in (section for section in sections if section.logged):
        console.print()
        console.print(_text(section.title, "bold"))
        for block in section.blocks:
            # Unwrapped prose stays searchable in a log, and a wrapped command would not paste.
            drawn = _block(block)
            console.print(drawn, soft_wrap=isinstance(drawn, Text))


@contextmanager
def progress_bar() -> Iterator[Callable[..., None]]:
    """Yields a function of the work done, the work in all, and the job's name."""
    console = Console(stderr=True)
    if not console.is_terminal:
        yield _log_progress
        return
    from rich.progress import Progress as Bar

    with Bar(console=console, transient=True) as bar:
        task = bar.add_task("Reading and loading models", total=None)
        named = False

        def update(done: int, total: int, job: str = "") -> None:
            nonlocal named
            if job or not named:  # A named job embeds too, which must not take over its bar.
                named = bool(job) and done < total
                usual = "Embedding" if done < total else "Judging"
                bar.update(task, description=job or usual, completed=done, total=total)

        yield update


def _log_progress(done: int, total: int, job: str = "") -> None:
    if job:
        print(f"{job}: {done:,} of {total:,}", file=sys.stderr, flush=True)


def _block(block: Block) -> RenderableType:
    if isinstance(block, Paragraph):
        return Text.assemble((f"{block.lead}: " * bool(block.lead), "bold"), _text(block.text))
    if isinstance(block, Bullets):
        items = (Text("• ") + _text(item) for item in block.items)
        return Text("\n").join([_text(block.title, "bold"), *items])
    if isinstance(block, Code):
        return Text("\n".join(map(log_text, block.lines)), "cyan")
    table = RichTable(box=box.SIMPLE_HEAD, show_header=any(block.head))
    for title in block.head:
        table.add_column(_text(title), overflow="fold")
    for row in block.rows:
        table.add_row(*map(_text, row))
    return table


def _text(text: str, style: str = "") -> Text:
    shown = Text(log_text(text).strip(), f"{style} {_COLOURS.get(text[:1], '')}".strip())
    shown.highlight_regex(r"`[^`]+`", "cyan")
    return shown
