"""The report on a terminal or in a CI log."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from rich import box
from rich.console import Console, RenderableType
from rich.table import Table as RichTable
from rich.text import Text

from evaldrift.records import Progress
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
    for section in sections:
        console.print()
        console.print(_text(section.title, "bold"))
        for block in section.blocks:
            # Unwrapped prose stays searchable in a log, and wrapped YAML would not paste.
            unwrapped = isinstance(block, Code) or not console.is_terminal
            drawn = _block(block)
            console.print(drawn, soft_wrap=unwrapped and isinstance(drawn, Text))


@contextmanager
def progress_bar() -> Iterator[Progress | None]:
    console = Console(stderr=True)
    if not console.is_terminal:
        yield None
        return
    from rich.progress import Progress as Bar

    with Bar(console=console, transient=True) as bar:
        task = bar.add_task("Reading and loading models", total=None)

        def update(done: int, total: int) -> None:
            if done < total:
                bar.update(task, description="Embedding", completed=done, total=total)
            else:
                bar.update(task, description="Judging", completed=total, total=total)

        yield update


def _block(block: Block) -> RenderableType:
    if isinstance(block, Paragraph):
        return _text(block.text)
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
