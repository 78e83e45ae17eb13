"""Figures and names as they read in a sentence."""

from collections.abc import Iterable
from datetime import date
from unicodedata import normalize

NOT_MEASURED = "–"
UNNAMED = "unnamed topic"  # followed by a number
# `strftime` would follow the locale, and the rest of a report is in English.
_MONTHS = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
]


def quoted(text: str, limit: int = 120) -> str:
    """Mark a user's words, so that renderers keep them as text."""
    line = " ".join(text.replace("`", "'").split()) or "(blank)"
    if len(line) > limit:
        line = line[: limit - 1] + "…"
    return f"`{line}`"


def listed(names: Iterable[str], most: int = 6) -> str:
    items = [quoted(name) for name in names]
    text = ", ".join(items[:most])
    if len(items) > most:
        text += f" and {len(items) - most} more"
    return text


def figure(value: float | None, beside: float | None = None) -> str:
    """Give two decimals, or more where two would hide the gap to the limit `beside` it."""
    if value is None:
        return NOT_MEASURED
    if beside is None or abs(value - beside) <= 1e-9:
        return f"{value:.2f}"
    for places in (2, 3):
        if f"{value:.{places}f}" != f"{beside:.{places}f}":
            return f"{value:.{places}f}"
    return f"{value:.4f}"


def points(change: float | None) -> str:
    """A change of 0.01 is one point."""
    if change is None:
        return NOT_MEASURED
    if round(change * 100, 1) == 0:
        return "0.0"
    return f"{change * 100:+.1f}".replace("-", "−")


def amount(value: float | None, raw_units: bool, beside: float | None = None) -> str:
    """Format a score. In its own units it may be 0.0004 dollars or 12,000 milliseconds."""
    if value is None or not raw_units:
        return figure(value, beside)
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def movement(change: float | None, raw_units: bool) -> str:
    """Format a change in a score with its sign, such as "−2.5 points"."""
    number = bare_movement(change, raw_units)
    if change is None or raw_units:
        return number
    return f"{number} points"


def bare_movement(change: float | None, raw_units: bool) -> str:
    """Like `movement` without the word "points", for a table that has it in the heading."""
    if change is None or not raw_units:
        return points(change)
    size = amount(abs(change), raw_units=True)
    if change < 0:
        return f"−{size}"
    if change > 0:
        return f"+{size}"
    return size


def distance(change: float, raw_units: bool) -> str:
    """Like `movement`, without the sign."""
    return movement(abs(change), raw_units).lstrip("+")


def judge_title(identity: str) -> str:
    """Name a judge without its versions and fingerprints, which mean nothing to a reader."""
    kind, slash, _ = identity.partition("/")
    return f"{kind} judge" if slash else identity


def label_key(name: str) -> str:
    """Return a key for comparing names that ignores case, spacing and a closing full stop."""
    return "".join(normalize("NFKC", name).casefold().split()).rstrip(".。")


def is_numbered_name(name: str) -> bool:
    return name.startswith(UNNAMED)


def percent(share: float | None) -> str:
    if share is None:
        return NOT_MEASURED
    return "<1%" if 0.0005 < share < 0.005 else f"{share:.0%}"


def counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def queries(n: int, kind: str = "") -> str:
    return f"{n:,} {kind}{'query' if n == 1 else 'queries'}"


def spoken_date(day: str, today: str) -> str:
    """Write an ISO date as "14 December", with the year if it is over six months from `today`."""
    own, present = date.fromisoformat(day), date.fromisoformat(today)
    text = f"{own.day} {_MONTHS[own.month - 1]}"
    if abs((own - present).days) > 182:
        text += f" {own.year}"
    return text


def ordinal(rank: int) -> str:
    if rank <= 3:
        return ("first", "second", "third")[rank - 1]
    if rank % 100 not in (11, 12, 13) and rank % 10 in (1, 2, 3):
        return f"{rank}{('st', 'nd', 'rd')[rank % 10 - 1]}"
    return f"{rank}th"
