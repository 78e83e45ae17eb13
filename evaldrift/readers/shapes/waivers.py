"""Read the waivers file, which excuses checks or clusters for a reason until a date."""

from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import Any

from evaldrift.errors import InputError
from evaldrift.readers.formats.yaml_files import read_document
from evaldrift.readers.timestamps import TimeParser, as_datetime
from evaldrift.readers.values import BadRow
from evaldrift.records import Waiver

_KEYS = {"check", "cluster", "reason", "expires"}


def read_waivers(path: Path) -> list[Waiver]:
    document = read_document(path, "waivers")
    if isinstance(document, dict):
        document = document.get("waivers", [document])
    entries = document or []
    if not isinstance(entries, list):
        raise InputError(f"{path}: expected a list of waivers, each starting with `- check:`.")
    return [_parse(entry, f"{path}, waiver {number}") for number, entry in enumerate(entries, 1)]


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
    if (expires := _day(given.get("expires", ""))) is None:
        raise InputError(f"{where}: `expires` is missing or unclear. Write it like 2026-08-28.")
    return Waiver(check, cluster, given["reason"], expires)


def _day(text: str) -> date | None:
    with suppress(ValueError):
        return date.fromisoformat(text[:10])
    with suppress(BadRow):  # 01/02/2027 could be either month.
        seconds = TimeParser(None, lambda: [text]).seconds(text, "expires")
        return as_datetime(seconds).date() if seconds else None
    return None
