"""A report as plain blocks, which Markdown, HTML and the terminal each draw their own way."""

from collections.abc import Mapping, Sequence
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
    lead: str = ""  # This is shown in bold before the text. It is not escaped.


@dataclass(frozen=True)
class Bullets:
    title: str
    items: Sequence[str]


@dataclass(frozen=True)
class Table:
    head: Sequence[str]
    rows: Sequence[Sequence[str]]

    @classmethod
    def from_columns(cls, columns: Mapping[str, Sequence[str]]) -> "Table":
        """`columns` maps each heading to the cells below it."""
        return cls(list(columns), list(zip(*columns.values(), strict=True)))


@dataclass(frozen=True)
class Code:
    lines: Sequence[str]
    language: str = "yaml"


Block = Paragraph | Bullets | Table | Code


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]
    folded: bool = False  # The reader must click to open it.
    logged: bool = True  # It is also printed on a terminal or in a CI log.


def section(
    title: str, *blocks: Block | None, folded: bool = False, logged: bool = True
) -> list[Section]:
    """Return a list of one section without its empty blocks, or of none if all are empty."""
    kept = [block for block in blocks if block is not None and not _is_empty(block)]
    return [Section(title, kept, folded, logged)] if kept else []


def fold(title: str, *blocks: Block | None, logged: bool = False) -> list[Section]:
    """Like `section`, for one that is folded away."""
    return section(title, *blocks, folded=True, logged=logged)


def share_bar(share: float) -> str:
    """Draw a bar with block characters, which show in places where an image would not."""
    return f"{'█' * round(share * _BAR_WIDTH)} {percent(share)}".strip()


def shortened(items: Sequence[str], most: int) -> list[str]:
    """Keep the first `most` items, and say how many were left out."""
    kept = list(items[:most])
    if len(items) > most:
        kept.append(f"… and {len(items) - most:,} more, in `report.json`.")
    return kept


def title_of(report: Report) -> str:
    return f"{ICONS[report.status]} {report.headline}"


def status_label(check: Check) -> str:
    icon, words = _icon_and_words(check)
    return f"{icon} {words}"


def icon_of(check: Check) -> str:
    icon, _ = _icon_and_words(check)
    return icon


def _icon_and_words(check: Check) -> tuple[str, str]:
    if check.waived:
        return ICONS[Status.WARN], "accepted" if check.accepted else "waived"
    if check.status is Status.FAIL and not check.blocking:
        return ICONS[Status.WARN], "breached, not blocking"
    if check.status is Status.SKIPPED and check.value is not None:
        return "ℹ️", "info"
    return ICONS[check.status], check.status.value


def _is_empty(block: Block) -> bool:
    if isinstance(block, Bullets):
        return not block.items
    if isinstance(block, Table):
        return not block.rows
    if isinstance(block, Paragraph):
        return not block.text
    return False
