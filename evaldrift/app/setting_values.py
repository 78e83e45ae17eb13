"""Parsers for the text of a setting. Each raises ValueError saying what it expects."""

import math
import re
from collections.abc import Callable
from datetime import UTC, date, datetime, time, timedelta
from typing import Literal, TypeVar

from evaldrift.gate.options import EVERY_METRIC, Drop
from evaldrift.metrics import metric_named
from evaldrift.report import EVERY_CHECK, MUST_PASS, Identity

T = TypeVar("T")

_GROUPS = ("drift", "floor", "regression", "reranker", "satisfaction")
_HOURS_PER_UNIT = {"h": 1, "d": 24, "w": 168}


def number(low: float = -math.inf, high: float = math.inf) -> Callable[[str], float]:
    if low == -math.inf:
        expected = "a number, such as 0.5"
    elif high == math.inf:
        expected = f"a number of {low:g} or more, such as 0.5"
    else:
        expected = f"a number from {low:g} to {high:g}, such as 0.5"

    def parse(text: str) -> float:
        is_number = re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)(e-?\d+)?", text)
        if not is_number or not low <= float(text) <= high:
            raise ValueError(expected)
        return float(text)

    return parse


def threshold(text: str) -> float:
    """Return the lowest overlap allowed, from that or from the most untested traffic."""
    try:
        if not text.endswith("%"):
            return number(0, 1)(text)
        share = number(0, 100)(text.removesuffix("%").strip()) / 100
    except ValueError:
        raise ValueError("a share of traffic, such as 25%, or an overlap from 0 to 1") from None
    from evaldrift.drift.verdict import overlap_of

    return round(overlap_of(share), 12)


def whole_number(low: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not re.fullmatch(r"\d{1,12}", text) or int(text) < low:
            raise ValueError(f"a whole number of {low} or more")
        return int(text)

    return parse


def one_of(*choices: str) -> Callable[[str], str]:
    def parse(text: str) -> str:
        if text.lower() not in choices:
            raise ValueError("one of " + ", ".join(choices))
        return text.lower()

    return parse


def some_of(*choices: str) -> Callable[[str], tuple[str, ...]]:
    return lambda text: tuple(map(one_of(*choices), _items(text)))


def flag(text: str) -> bool:
    return one_of("true", "false", "yes", "no", "1", "0")(text) in ("true", "yes", "1")


def duration(text: str) -> timedelta:
    found = re.fullmatch(r"([1-9]\d{0,3}) ?(h|d|w|hours?|days?|weeks?)", text.lower())
    if not found:
        raise ValueError("a span such as 24h, 7d or 4w")
    count, unit = found.groups()
    return timedelta(hours=int(count) * _HOURS_PER_UNIT[unit[0]])


def date_or_time(text: str) -> datetime:
    """A date without a time means the end of that day, so that the day's own rows count."""
    try:
        if len(text) <= len("2026-08-28"):
            return datetime.combine(date.fromisoformat(text), time.max, UTC)
        parsed = datetime.fromisoformat(text)
    except ValueError:
        raise ValueError("a date such as 2026-08-28 or 2026-08-28T06:00:00Z") from None
    return parsed.astimezone(UTC) if parsed.tzinfo else parsed.replace(tzinfo=UTC)


def pattern(text: str) -> str:
    try:
        re.compile(text)
    except re.error as error:
        raise ValueError(f"a regular expression ({error})") from None
    return text


def metrics(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(metric_named(item).name for item in _items(text)))


def directions(text: str) -> dict[str, bool]:
    """Parse `toxicity, refusal_accuracy=false` as whether lower is better. `none` is for all."""
    chosen = {}
    for item in _items(text):
        name, _, typed = item.replace(":", "=").partition("=")
        if name.strip().lower() == "none":
            chosen[EVERY_METRIC] = False
        else:
            chosen[metric_named(name).name] = flag(typed.strip() or "true")
    return chosen


def per_metric(value: Callable[[str], T]) -> Callable[[str], dict[str, T]]:
    """Parse `0.7` for every metric, `faithfulness=0.8` for one, or a list of both kinds."""

    def parse(text: str) -> dict[str, T]:
        limits: dict[str, T] = {}
        for item in _items(text):
            name, _, typed = item.replace(":", "=").rpartition("=")
            key = metric_named(name).name if name else EVERY_METRIC
            if key in limits:
                raise ValueError("one value per metric, with a decimal point, such as 0.5")
            limits[key] = value(typed.strip())
        return limits

    return parse


def drop(text: str) -> Drop:
    if text.endswith("%"):
        return Drop(number(0)(text[:-1].strip()) / 100, relative=True)
    return Drop(number(0)(text))


def score_range(text: str) -> tuple[float, float]:
    ends = re.fullmatch(r"(-?\d+(?:\.\d+)?) ?(?:-|–|to|\.\.) ?(-?\d+(?:\.\d+)?)", text)
    if not ends or float(ends[1]) >= float(ends[2]):
        raise ValueError("the lowest and the highest possible score, such as 1-5")
    return float(ends[1]), float(ends[2])


def window(text: str) -> timedelta | Literal["all"]:
    return "all" if text.lower() == "all" else duration(text)


def count_or_share(text: str) -> float:
    """Return a number of rows or, if it is below 1, a share of them."""
    if text.endswith("%"):
        return number(0, 99.9)(text[:-1].strip()) / 100
    return number(0)(text)


def checks(text: str) -> tuple[Identity, ...]:
    """Return the checks that `fail-on` names."""
    names = [item.lower() for item in _items(text)]
    return tuple(EVERY_CHECK if name == "all" else _check(name) for name in names if name != "none")


def _check(name: str) -> Identity:
    from evaldrift.drift.checks import DRIFT_CHECKS

    # A name is a group, a single check, or KIND/METRIC with an optional /CLUSTER.
    kind, _, rest = name.partition("/")
    metric, _, cluster = rest.partition("/")
    kinds = ("floor", "regression") if metric else _GROUPS
    if kind in kinds:
        return Identity(kind, kind, metric_named(metric).name or None, cluster or None)
    if name == MUST_PASS:
        return Identity("regression", name)
    if name in DRIFT_CHECKS:
        return Identity("drift", name)
    raise ValueError("all, none, or a list of " + ", ".join((*_GROUPS, MUST_PASS, *DRIFT_CHECKS)))


def _items(text: str) -> list[str]:
    items = [item.strip() for item in re.split(r"[,\n]", text) if item.strip()]
    if not items:
        raise ValueError("at least one item")
    return items
