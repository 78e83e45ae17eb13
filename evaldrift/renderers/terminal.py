"""The report on a terminal or in a CI log."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from time import monotonic

from rich import box
from rich.console import Console, RenderableType
from rich.table import Table as RichTable
from rich.text import Text

from evaldrift.renderers.document import Block, Bullets, Code, Paragraph, Section
from evaldrift.renderers.escaping import log_text

_LOG_WIDTH = 120
_SECONDS_BETWEEN_LINES = 5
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
        if not section.logged:
            continue
        console.print()
        console.print(_text(section.title, "bold"))
        for block in section.blocks:
            # Unwrapped prose stays searchable in a log, and a wrapped command would not paste.
            drawn = _block(block)
            console.print(drawn, soft_wrap=isinstance(drawn, Text))


@contextmanager
def progress_bar(*, logs_embedding: bool = False) -> Iterator[Callable[..., None]]:
    """Yield a function to call with the work done, the total work and the job's name.

    Outside a terminal, only named jobs are logged, unless embedding may be the long part.
    """
    console = Console(stderr=True)
    if not console.is_terminal:
        yield _logging_embedding_too() if logs_embedding else _log_progress
        return
    from rich.progress import Progress

    with Progress(console=console, transient=True) as bar:
        task = bar.add_task("Reading and loading models", total=None)
        in_named_job = False

        def update(done: int, total: int, job: str = "") -> None:
            nonlocal in_named_job
            if in_named_job and not job:
                return  # A named job embeds texts too, which must not take over its bar.
            in_named_job = bool(job) and done < total
            default_name = "Embedding" if done < total else "Judging"
            bar.update(task, description=job or default_name, completed=done, total=total)

        yield update


def _logging_embedding_too() -> Callable[..., None]:
    last_logged = monotonic()

    def log(done: int, total: int, job: str = "") -> None:
        nonlocal last_logged
        if job or (done < total and monotonic() - last_logged >= _SECONDS_BETWEEN_LINES):
            last_logged = monotonic()
            _log_progress(done, total, job or "Embedding")

    return log


def _log_progress(done: int, total: int, job: str = "") -> None:
    if job:
        print(f"{job}: {done:,} of {total:,}", file=sys.stderr, flush=True)


def _block(block: Block) -> RenderableType:
    if isinstance(block, Paragraph):
        lead = f"{block.lead}: " if block.lead else ""
        return Text.assemble((lead, "bold"), _text(block.text))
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
    colour = _COLOURS.get(text[:1], "")
    shown = Text(log_text(text).strip(), f"{style} {colour}".strip())
    shown.highlight_regex(r"`[^`]+`", "cyan")
    return shown
