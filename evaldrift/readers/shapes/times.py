"""Timestamps as epoch seconds. A time with no zone is UTC."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal
from functools import lru_cache
from operator import itemgetter
from typing import Any

from evaldrift.errors import InputError
from evaldrift.readers.fields import Field, Keys, Row, by_folded_name
from evaldrift.readers.names import fold
from evaldrift.readers.values import BadRow

_DAY_AND_MONTH = re.compile(r"\s*(\d{1,2})([./-])(\d{1,2})\2(\d{4}|\d{2})(?!\d)(.*)")
_EARLIEST, _LATEST = 6e8, 6e9  # 1989 to 2160: other numbers are durations or counters
_ZERO, _NAIVE_ZERO = datetime(1970, 1, 1, tzinfo=UTC), datetime(1970, 1, 1)
_NUMBER = (int, float, Decimal)
_DAYS_TO_1970 = 25_569  # in Excel's count
_ZONE_HOURS: dict[str, float] = {"UTC": 0, "GMT": 0, "Z": 0, "CET": 1, "CEST": 2, "JST": 9}
_ZONE_HOURS |= {"EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
# These also name zones in China, Bangladesh, Ireland and Israel. The commonest meaning is taken:
# a time that is some hours out hardly moves a window of days, and a row left out would.
_ZONE_HOURS |= {"CST": -6, "BST": 1, "IST": 5.5, "AST": -4, "ADT": -3, "AKST": -9, "AKDT": -8}
_ZONE_HOURS |= {"HST": -10, "BRT": -3, "WET": 0, "WEST": 1, "EET": 2, "EEST": 3, "MSK": 3, "IDT": 3}
_ZONE_HOURS |= {"WAT": 1, "SAST": 2, "EAT": 3, "PKT": 5, "ICT": 7, "WIB": 7, "SGT": 8, "HKT": 8}
_ZONE_HOURS |= {"PHT": 8, "AWST": 8, "KST": 9, "ACST": 9.5, "ACDT": 10.5, "AEST": 10, "AEDT": 11}
_ZONE_HOURS |= {"NZST": 12, "NZDT": 13}
# Folded names for when a row happened. Any "…_at" would take in `expires_at` and `signup_date`.
_WHEN = re.compile(
    r"(insert(ed|ion)?|ingest(ed|ion)?|received?|record(ed)?|sent|asked|submit(ted)?|occurred"
    r"|creat(ed?|ion)|log(ged)?|request(ed)?|start(ed)?|event|query|search(ed)?|message|posted"
    r"|captured|collected|observed|saved|added|processed|completed|finished|end(ed)?|row|utc|unix"
    r"|(?P<edit>updated|modified))?(at|on|date|datetime|time|timestamp|ts|dt|epoch)(utc|iso|ms)?"
)
_MAY_BE_DURATION = re.compile(r"ts|(query|search|processed)?time|.*ms")
_NESTED = Field([f"{n}.{key}" for n in ("metadata", "meta") for key in ("timestamp", "created_at")])


class UnclearDate(BadRow):
    """A date whose day and month cannot be told apart."""


class Clock:
    """Reads times. For 03/04/2025 it looks through `all_values` for a date that shows the order."""

    def __init__(self, order: str | None, all_values: Callable[[], Iterable[Any]]) -> None:
        if order not in (None, "dmy", "mdy"):
            raise InputError("date-order must be dmy or mdy.")
        self.order = order
        self.all_values = all_values
        self.searched = order is not None
        self.latest_reading = 0.0  # of any ambiguous date, taken either way

    def seconds(self, value: Any, field: str) -> float | None:
        if isinstance(value, str):
            if value[4:5] == "-":
                try:
                    return _epoch(datetime.fromisoformat(value))
                except ValueError:
                    pass
            return self._typed(value.strip(), field) if len(value) < 80 else None
        if isinstance(value, _NUMBER):
            return _from_number(value, field)
        if isinstance(value, date):
            return self.seconds(value.isoformat(), field)
        return None

    @staticmethod
    def all_usual(values: Sequence[Any]) -> Sequence[float] | None:
        """The times, if every value is ISO 8601 or every one is epoch seconds. It is quick."""
        try:
            if isinstance(values[0], str) and set(map(itemgetter(4), values)) == {"-"}:
                zero = _ZERO if datetime.fromisoformat(values[0]).tzinfo else _NAIVE_ZERO
                values = [(at - zero).total_seconds() for at in map(datetime.fromisoformat, values)]
            return values if min(values) > _EARLIEST and max(values) < _LATEST else None
        except (TypeError, ValueError, LookupError, ArithmeticError):
            return None

    def _typed(self, text: str, field: str) -> float | None:
        if re.fullmatch(r"\d+(\.\d*)?([eE]\+?\d+)?", text):
            return _from_number(float(text), field)
        if match := _DAY_AND_MONTH.fullmatch(text):
            return _in_order(match, self._order_for(match))
        return _from_words(text)

    def _order_for(self, match: re.Match[str]) -> str:
        if not self.searched:
            matches = (_DAY_AND_MONTH.match(v) for v in self.all_values() if isinstance(v, str))
            self.order = next(filter(None, map(_evident_order, filter(None, matches))), None)
            self.searched = True
        if self.order is None and int(match[1]) != int(match[3]):
            readings = (_in_order(match, order) or 0 for order in ("dmy", "mdy"))
            self.latest_reading = max(self.latest_reading, *readings)
            raise UnclearDate(
                f"the date {match[1]}{match[2]}{match[3]}{match[2]}{match[4]} may have the day or "
                "the month first. Set date-order to dmy or mdy"
            )
        if _evident_order(match) not in (None, self.order):
            raise UnclearDate(
                f"this date is not in {self.order} order. "
                "Check date-order, or write all dates like 2025-03-14"
            )
        return self.order or "dmy"


def time_places(time: Field, keys: Keys) -> Sequence[tuple[str, Callable[[Row], Any]]]:
    """Where a row's time may be. A date and a time of day in two columns are tried as one."""
    day, hour = (by_folded_name(keys).get(name) for name in ("date", "time"))
    places = time.places(keys)
    if time.named:
        return places
    matches = [(match, key) for key in keys if (match := _WHEN.fullmatch(fold(key)))]
    others = sorted((bool(match["edit"]), key) for match, key in matches if key not in dict(places))
    places = (*places, *((key, itemgetter(key)) for _, key in others)) or _NESTED.places(keys)
    if day is None or hour is None:
        return places

    def joined(row: Row) -> str | None:
        is_time_of_day = re.match(r"\d\d?:\d\d", str(row[hour]))
        return f"{str(row[day]).removesuffix(' 00:00:00')} {row[hour]}" if is_time_of_day else None

    return [(f"{day}, {hour}", joined), *places]


def _in_order(match: re.Match[str], order: str) -> float | None:
    first, _, second, year, rest = match.groups()
    day, month = (first, second) if order == "dmy" else (second, first)
    return _from_words(f"{year if len(year) == 4 else '20' + year}-{month:0>2}-{day:0>2}{rest}")


def _evident_order(match: re.Match[str]) -> str | None:
    first, second = int(match[1]) > 12, int(match[3]) > 12
    return None if first == second else "dmy" if first else "mdy"


def _epoch(moment: datetime) -> float | None:
    seconds = (moment - (_ZERO if moment.tzinfo else _NAIVE_ZERO)).total_seconds()
    # Exporters write year 1, 1970 or 9999 for "no time".
    return seconds if _EARLIEST < seconds < _LATEST else None


def _from_number(number: float | Decimal, field: str) -> float | None:
    """An epoch time in any unit, 20250314[093000], or a spreadsheet's count of days."""
    # Under a bare "time", 45730 is more likely a duration in milliseconds.
    if 40_000 < number < 60_000 and not _MAY_BE_DURATION.fullmatch(fold(field)):
        return round((float(number) - _DAYS_TO_1970) * 86_400)
    for unit in (1, 10**3, 10**6, 10**9):
        if _EARLIEST * unit < number < _LATEST * unit:
            return float(number / unit)
    if 0 < number < 1e14 and re.fullmatch(r"20\d{6}(\d{6})?", digits := str(int(number))):
        return _from_words(digits)
    return None


@lru_cache(maxsize=4096)
def _from_words(text: str) -> float | None:
    clock, _, zone = text.rpartition(" ")
    try:
        if zone in _ZONE_HOURS and not (moment := datetime.fromisoformat(clock)).tzinfo:
            return _epoch(moment.replace(tzinfo=timezone(timedelta(hours=_ZONE_HOURS[zone]))))
        return _epoch(datetime.fromisoformat(re.sub(r" ?(UTC|GMT)$", "", text)))
    except ValueError:
        from dateutil import parser

    text = re.sub(r"(?<=/\d{4}):", " ", text)  # a web server's 03/Mar/2025:09:00:00
    # dateutil reads GMT+1 the POSIX way, as an hour behind.
    text = re.sub(r"(?:GMT|UTC)(?=[+-])|\(.*\)$|(?<=\d{4} )[A-Z]{3,4}$", "", text)
    try:
        # Year 1 is no time, so "09:30" alone does not become today.
        return _epoch(parser.parse(text, default=datetime(1, 1, 1), tzinfos=_zone_offset))
    except (ValueError, OverflowError, KeyError):
        return None


def _zone_offset(name: str | None, offset: int | None) -> int:
    return offset if offset is not None else int(3600 * _ZONE_HOURS[name or "UTC"])


def as_datetime(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)
