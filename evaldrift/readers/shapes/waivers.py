"""Read the waivers file. A waiver excuses a check until a date, and an acceptance one fall."""

import re
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import Any

from evaldrift.errors import InputError
from evaldrift.readers.formats.yaml_files import read_document
from evaldrift.readers.timestamps import TimeParser, as_datetime
from evaldrift.readers.values import BadRow
from evaldrift.records import NO_LEVEL, Acceptance, Waiver

_KEYS = {"check", "cluster", "reason", "expires"}
_ACCEPTANCE_KEYS = {"accept", "falls", "reason", "expires"}
_NUMBER = r"(-?\d+(?:\.\d+)?(?:e[-+]?\d+)?)"


def read_waivers(path: Path) -> tuple[list[Waiver], list[Acceptance]]:
    document = read_document(path, "waivers")
    if isinstance(document, dict):
        document = document.get("waivers", [document])
    entries = document or []
    if not isinstance(entries, list):
        raise InputError(f"{path}: expected a list of waivers, each starting with `- check:`.")
    waivers, acceptances = [], []
    for number, entry in enumerate(entries, 1):
        where = f"{path}, waiver {number}"
        if isinstance(entry, dict) and "accept" in entry:
            acceptances.append(_parse_acceptance(entry, where))
        else:
            waivers.append(_parse(entry, where))
    return waivers, acceptances


def _parse_acceptance(entry: dict[str, Any], where: str) -> Acceptance:
    falls = entry.get("falls")
    if set(entry) != _ACCEPTANCE_KEYS or not all(entry.values()) or not isinstance(falls, dict):
        raise InputError(
            f"{where}: an entry with `accept` takes `reason`, `expires` and `falls`, and nothing "
            "else. Copy it whole from the report, and fill in its reason."
        )
    levels = {str(check): _levels(str(text).strip(), where) for check, text in falls.items()}
    expires = _expiry(str(entry["expires"]), where)
    return Acceptance(str(entry["accept"]).strip(), levels, str(entry["reason"]).strip(), expires)


def _levels(text: str, where: str) -> tuple[float, float] | None:
    if text == NO_LEVEL:
        return None
    levels = re.fullmatch(f"{_NUMBER} to {_NUMBER}", text)
    if not levels:
        raise InputError(f"{where}: write each of `falls` as the report does, like `0.9 to 0.8`.")
    return float(levels[1]), float(levels[2])


def _parse(entry: Any, where: str) -> Waiver:
    items = entry.items() if isinstance(entry, dict) else ()
    given = {str(key).lower(): str(value).strip() for key, value in items if value is not None}
    check = given.get("check") or None
    cluster = given.get("cluster") or None
    if given.keys() - _KEYS or not (check or cluster) or not given.get("reason"):
        raise InputError(
            f"{where}: a waiver takes `check` or `cluster` (or both), `reason` and `expires`, "
            "and nothing else."
        )
    return Waiver(check, cluster, given["reason"], _expiry(given.get("expires", ""), where))


def _expiry(text: str, where: str) -> date:
    if (expires := _day(text)) is None:
        raise InputError(f"{where}: `expires` is missing or unclear. Write it like 2026-08-28.")
    return expires


def _day(text: str) -> date | None:
    with suppress(ValueError):
        return date.fromisoformat(text[:10])
    with suppress(BadRow):  # 01/02/2027 could be either month.
        seconds = TimeParser(None, lambda: [text]).seconds(text, "expires")
        return as_datetime(seconds).date() if seconds else None
    return None
