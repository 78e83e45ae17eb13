"""Read dates and times, however they are written, as epoch seconds. No zone means UTC."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal
from functools import lru_cache
from itertools import repeat
from operator import itemgetter, sub
from typing import Any

import numpy as np

from evaldrift.errors import InputError
from evaldrift.readers.field_names import fold
from evaldrift.readers.values import BadRow

_DAY_AND_MONTH = re.compile(
    r"\s*(?P<first>\d{1,2})(?P<separator>[./-])(?P<second>\d{1,2})(?P=separator)"
    r"(?P<year>\d{4}|\d{2})(?!\d)(?P<rest>.*)"
)
# These are the years 1989 and 2160. A number outside them is a duration or a counter.
_EARLIEST, _LATEST = 6e8, 6e9
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_NAIVE_EPOCH = datetime(1970, 1, 1)
_NUMBER = (int, float, Decimal)
_EXCEL_DAYS_TO_1970 = 25_569
_LONGEST_TIME = 79  # characters
# Local times that were logged without a zone read as up to 14 hours ahead.
_CLOCK_SLACK = timedelta(days=1)
_ZONE_HOURS: dict[str, float] = {"UTC": 0, "GMT": 0, "Z": 0, "CET": 1, "CEST": 2, "JST": 9}
_ZONE_HOURS |= {"EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
# These also name zones in China, Bangladesh, Ireland and Israel. The commonest meaning is taken:
# a time that is some hours out hardly moves a window of days, and a row left out would.
_ZONE_HOURS |= {"CST": -6, "BST": 1, "IST": 5.5, "AST": -4, "ADT": -3, "AKST": -9, "AKDT": -8}
_ZONE_HOURS |= {"HST": -10, "BRT": -3, "WET": 0, "WEST": 1, "EET": 2, "EEST": 3, "MSK": 3, "IDT": 3}
_ZONE_HOURS |= {"WAT": 1, "SAST": 2, "EAT": 3, "PKT": 5, "ICT": 7, "WIB": 7, "SGT": 8, "HKT": 8}
_ZONE_HOURS |= {"PHT": 8, "AWST": 8, "KST": 9, "ACST": 9.5, "ACDT": 10.5, "AEST": 10, "AEDT": 11}
_ZONE_HOURS |= {"NZST": 12, "NZDT": 13}
# MongoDB, Protocol Buffers, Firestore, DynamoDB and BigQuery write a time as an object.
_KEYS_OF_A_WRAPPED_TIME = (
    *("$date", "$numberLong", "$timestamp", "t", "seconds", "_seconds", "timestampValue"),
    *("S", "N", "value"),
)
_DOT_NET_DATE = re.compile(r"/Date\((\d+)([+-]\d{4})?\)/")
_MAY_BE_DURATION = re.compile(r"ts|(query|search|processed)?time|.*ms")


class UnclearDate(BadRow):
    """A date whose day and month cannot be told apart."""


class TimeParser:
    """Reads the times of one input.

    For a date like 03/04/2025, it looks through `all_values` for another that shows the order.
    """

    def __init__(self, order: str | None, all_values: Callable[[], Iterable[Any]]) -> None:
        if order not in (None, "dmy", "mdy"):
            raise InputError("date-order must be dmy or mdy.")
        self._order = order
        self._all_values = all_values
        self._has_searched = order is not None
        self.latest_unclear_date = 0.0  # Each unclear date counts here in both orders.
        self.unclear_dates: set[tuple[str, str, str]] = set()

    def seconds(self, value: Any, field: str) -> float | None:
        """Return None if the value is no time. The name of its `field` tells it from a duration."""
        if isinstance(value, str):
            if value[4:5] == "-":
                try:
                    return _plausible_seconds(datetime.fromisoformat(value))
                except ValueError:
                    pass
            if len(value) > _LONGEST_TIME:
                return None
            return self._from_text(value.strip(), field)
        if isinstance(value, _NUMBER):
            return _from_number(value, field)
        if isinstance(value, date):
            return self.seconds(value.isoformat(), field)
        if isinstance(value, dict):
            inner = next((value[key] for key in _KEYS_OF_A_WRAPPED_TIME if key in value), None)
            return self.seconds(inner, field)
        return None

    def _from_text(self, text: str, field: str) -> float | None:
        if re.fullmatch(r"\d+(\.\d*)?([eE]\+?\d+)?", text):
            return _from_number(float(text), field)
        if match := _DOT_NET_DATE.fullmatch(text):
            return _from_number(int(match[1]), field)
        if match := _DAY_AND_MONTH.fullmatch(text):
            return _in_order(match, self._order_for(match))
        return _from_words(text)

    def _order_for(self, match: re.Match[str]) -> str:
        if not self._has_searched:
            self._order = self._search_for_order()
            self._has_searched = True
        first, separator, second, year, _ = match.groups()
        if self._order is None and int(first) != int(second):
            readings = (_in_order(match, order) or 0 for order in ("dmy", "mdy"))
            self.latest_unclear_date = max(self.latest_unclear_date, *readings)
            self.unclear_dates.add((first, second, year))
            raise UnclearDate(
                f"the date {first}{separator}{second}{separator}{year} may have the day or "
                "the month first. Set date-order to dmy or mdy"
            )
        if _evident_order(match) not in (None, self._order):
            raise UnclearDate(
                f"this date is not in {self._order} order. "
                "Check date-order, or write all dates like 2025-03-14"
            )
        return self._order or "dmy"

    def _search_for_order(self) -> str | None:
        for value in self._all_values():
            match = _DAY_AND_MONTH.match(value) if isinstance(value, str) else None
            if match and (order := _evident_order(match)):
                return order
        return None


def parse_uniform_times(values: Sequence[Any]) -> Sequence[float] | None:
    """Read a column quickly if all of it is ISO 8601 or all is epoch seconds. Else return None."""
    try:
        if isinstance(values[0], str) and set(map(itemgetter(4), values)) == {"-"}:
            epoch = _EPOCH if datetime.fromisoformat(values[0]).tzinfo else _NAIVE_EPOCH
            moments = map(datetime.fromisoformat, values)
            values = list(map(timedelta.total_seconds, map(sub, moments, repeat(epoch))))
        if min(values) > _EARLIEST and max(values) < _LATEST:
            return values
    except (TypeError, ValueError, LookupError, ArithmeticError):
        pass
    return None


def _in_order(match: re.Match[str], order: str) -> float | None:
    first, _, second, year, rest = match.groups()
    day, month = (first, second) if order == "dmy" else (second, first)
    if len(year) == 2:
        year = "20" + year
    return _from_words(f"{year}-{month:0>2}-{day:0>2}{rest}")


def _evident_order(match: re.Match[str]) -> str | None:
    first_is_day = int(match["first"]) > 12
    second_is_day = int(match["second"]) > 12
    if first_is_day == second_is_day:
        return None
    return "dmy" if first_is_day else "mdy"


def _plausible_seconds(moment: datetime) -> float | None:
    epoch = _EPOCH if moment.tzinfo else _NAIVE_EPOCH
    seconds = (moment - epoch).total_seconds()
    # Exporters write year 1, 1970 or 9999 for "no time".
    return seconds if _EARLIEST < seconds < _LATEST else None


def _from_number(number: float | Decimal, field: str) -> float | None:
    """Read an epoch time in any unit, 20250314[093000], or a spreadsheet's count of days."""
    # Under a bare "time", 45730 is more likely a duration in milliseconds.
    if 40_000 < number < 60_000 and not _MAY_BE_DURATION.fullmatch(fold(field)):
        return round((float(number) - _EXCEL_DAYS_TO_1970) * 86_400)
    for unit in (1, 10**3, 10**6, 10**9):
        if _EARLIEST * unit < number < _LATEST * unit:
            return float(number / unit)
    if 0 < number < 1e14:
        digits = str(int(number))
        if re.fullmatch(r"20\d{6}(\d{6})?", digits):
            return _from_words(digits)
    return None


@lru_cache(maxsize=4096)
def _from_words(text: str) -> float | None:
    clock, _, zone = text.rpartition(" ")
    try:
        if zone in _ZONE_HOURS and not (moment := datetime.fromisoformat(clock)).tzinfo:
            return _plausible_seconds(
                moment.replace(tzinfo=timezone(timedelta(hours=_ZONE_HOURS[zone])))
            )
        return _plausible_seconds(datetime.fromisoformat(re.sub(r" ?(UTC|GMT)$", "", text)))
    except ValueError:
        from dateutil import parser

    text = re.sub(r"(?<=/\d{4}):", " ", text)  # a web server's 03/Mar/2025:09:00:00
    # dateutil reads GMT+1 the POSIX way, as an hour behind.
    text = re.sub(r"(?:GMT|UTC)(?=[+-])|\(.*\)$|(?<=\d{4} )[A-Z]{3,4}$", "", text)
    try:
        # Year 1 is no time, so "09:30" alone does not become today.
        return _plausible_seconds(
            parser.parse(text, default=datetime(1, 1, 1), tzinfos=_zone_offset)
        )
    except (ValueError, OverflowError, KeyError):
        return None


def _zone_offset(name: str | None, offset: int | None) -> int:
    return offset if offset is not None else int(3600 * _ZONE_HOURS[name or "UTC"])


def as_datetime(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


def as_seconds(moment: datetime) -> float:
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def without_future(times: np.ndarray, now: datetime | None) -> np.ndarray:
    """Replace each time that has not come yet with NaN, since it says nothing about its row."""
    if now is None:
        return times
    return np.where(times > as_seconds(now + _CLOCK_SLACK), np.nan, times)
