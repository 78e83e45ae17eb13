"""Figures and names as they read in a sentence."""

from collections.abc import Iterable
from unicodedata import normalize

NOT_MEASURED = "–"


def quoted(text: str, limit: int = 120) -> str:
    """Mark a user's words, so that renderers keep them as text."""
    line = " ".join(text.replace("`", "'").split()) or "(blank)"
    return f"`{line if len(line) <= limit else line[: limit - 1] + '…'}`"


def listed(names: Iterable[str], most: int = 6) -> str:
    items = [quoted(name) for name in names]
    return ", ".join(items[:most]) + (f" and {len(items) - most} more" if len(items) > most else "")


def figure(value: float | None, beside: float | None = None) -> str:
    """Two decimals, or more where two would hide the gap to the limit `beside` it."""
    if value is None:
        return NOT_MEASURED
    if beside is not None and abs(value - beside) > 1e-9:
        places = next((p for p in (2, 3) if f"{value:.{p}f}" != f"{beside:.{p}f}"), 4)
        return f"{value:.{places}f}"
    return f"{value:.2f}"


def points(change: float | None) -> str:
    """A change of 0.01 is one point."""
    if change is None:
        return NOT_MEASURED
    return f"{change * 100:+.1f}".replace("-", "−") if round(change * 100, 1) else "0.0"


def amount(value: float | None, raw_units: bool, beside: float | None = None) -> str:
    """A score. In its own units it may be 0.0004 dollars or 12,000 milliseconds."""
    if value is None or not raw_units:
        return figure(value, beside)
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def movement(change: float | None, raw_units: bool) -> str:
    if change is None or not raw_units:
        return points(change) + " points" * (change is not None)
    return ("−" if change < 0 else "+" * (change > 0)) + amount(abs(change), True)


def distance(change: float, raw_units: bool) -> str:
    return movement(abs(change), raw_units).lstrip("+")


def judge_title(identity: str) -> str:
    """An identity holds versions and fingerprints, which mean nothing to a reader."""
    kind, versioned, _ = identity.partition("/")
    return f"{kind} judge" if versioned else identity


def label_key(name: str) -> str:
    """Letter case, spacing and a closing full stop make no new name."""
    return "".join(normalize("NFKC", name).casefold().split()).rstrip(".。")


def percent(share: float | None) -> str:
    if share is None:
        return NOT_MEASURED
    return "<1%" if 0.0005 < share < 0.005 else f"{share:.0%}"


def counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def queries(n: int, kind: str = "") -> str:
    return f"{n:,} {kind}{'query' if n == 1 else 'queries'}"
