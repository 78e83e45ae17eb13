"""A report as plain blocks, which Markdown, HTML and the terminal each draw their own way."""

from collections.abc import Sequence
from dataclasses import dataclass

from evaldrift.report import Check, Report, Status
from evaldrift.wording import percent

_BAR_WIDTH = 20
ICONS = {
    Status.PASS: "✅",
    Status.WARN: "⚠️",
    Status.FAIL: "❌",
    Status.UNKNOWN: "❔",
    Status.SKIPPED: "➖",
}


@dataclass(frozen=True)
class Paragraph:
    text: str
    lead: str = ""  # our own word, in bold before the text


@dataclass(frozen=True)
class Bullets:
    title: str
    items: Sequence[str]


@dataclass(frozen=True)
class Table:
    head: Sequence[str]
    rows: Sequence[Sequence[str]]


@dataclass(frozen=True)
class Code:
    lines: Sequence[str]
    language: str = "yaml"


Block = Paragraph | Bullets | Table | Code


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]
    folded: bool = False
    logged: bool = True  # printed on a terminal too


def section(
    title: str, *blocks: Block | None, folded: bool = False, logged: bool = True
) -> list[Section]:
    """The section without its empty blocks, or nothing if none is left."""
    empty = (
        (isinstance(block, Bullets) and not block.items)
        or (isinstance(block, Table) and not block.rows)
        or (isinstance(block, Paragraph) and not block.text)
        for block in blocks
    )
    kept = [block for block, is_empty in zip(blocks, empty, strict=True) if block and not is_empty]
    return [Section(title, kept, folded, logged)] if kept else []


def fold(title: str, *blocks: Block | None, logged: bool = False) -> list[Section]:
    return section(title, *blocks, folded=True, logged=logged)


def bar(share: float) -> str:
    """Block characters show wherever text does, which images do not."""
    return f"{'█' * round(share * _BAR_WIDTH)} {percent(share)}".strip()


def first(items: Sequence[str], most: int) -> list[str]:
    left_out = [f"… and {len(items) - most:,} more, in `report.json`."] * (len(items) > most)
    return [*items[:most], *left_out]


def title_of(report: Report) -> str:
    return f"{ICONS[report.status]} {report.headline}"


def mark_of(check: Check) -> str:
    if check.waived:
        return f"{ICONS[Status.WARN]} {'accepted' if check.accepted else 'waived'}"
    if check.status is Status.FAIL and not check.blocking:
        return f"{ICONS[Status.WARN]} breached, not blocking"
    if check.status is Status.SKIPPED and check.value is not None:
        return "ℹ️ info"
    return f"{ICONS[check.status]} {check.status}"
