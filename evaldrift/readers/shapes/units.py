"""Read a time or a cost that comes with its unit, so that 1.6 s is not less than 800 ms."""

import re
from typing import Any

from evaldrift.readers.fields import Field, Row
from evaldrift.readers.values import as_label, as_number

_MILLISECONDS = {
    **dict.fromkeys(["ns"], 1e-6),
    **dict.fromkeys(["us", "µs", "μs"], 1e-3),
    **dict.fromkeys(["ms", "msec", "millis", "millisecond", "milliseconds"], 1.0),
    **dict.fromkeys(["s", "sec", "secs", "second", "seconds"], 1e3),
    **dict.fromkeys(["min", "mins", "minute", "minutes"], 6e4),
}
_WITH_UNIT = re.compile(r"([\d.,]+) ?([a-zµμ]+)")
_TIME_WORDS = {"latency", "duration", "elapsed", "time", "runtime", "ttft"}
_UNIT = Field(["unit", "units", "time_unit", "latency_unit"])


def amount_of(name: str, value: Any, row: Row) -> float | None:
    """Return a time in the unit that its name gives, or else in milliseconds if it has any unit."""
    unit = (as_label(_UNIT.get(row)) or "").lower()
    if isinstance(value, str):
        value = value.strip().lower().strip("$€£ ")
        if (typed := _WITH_UNIT.fullmatch(value)) and typed[2] in _MILLISECONDS:
            value, unit = typed.groups()
    number = as_number(value)
    words = name.split("_")
    if number is None or unit not in _MILLISECONDS or _TIME_WORDS.isdisjoint(words):
        return number
    return number * _MILLISECONDS[unit] / _MILLISECONDS.get(words[-1], 1.0)
