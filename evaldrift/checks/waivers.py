"""Waivers: a named check or cluster, excused for a reason until a date."""

import json
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, timedelta
from pathlib import Path
from typing import Any
from unicodedata import normalize

from evaldrift.errors import InputError
from evaldrift.readers.times import Clock, as_datetime
from evaldrift.readers.values import BadRow
from evaldrift.report import Check, Status
from evaldrift.wording import quoted

_KEYS = {"check", "cluster", "reason", "expires"}
_SUGGESTED_SPAN = timedelta(days=14)


@dataclass(frozen=True)
class Waiver:
    check: str | None
    cluster: str | None
    reason: str
    expires: date  # its last valid day

    def names(self, check: Check) -> bool:
        same_cluster = self.cluster is None or _fold(self.cluster) == _fold(check.cluster or "")
        return same_cluster and (self.check is None or is_named(check, self.check))


def is_named(check: Check, name: str) -> bool:
    """`name` is a check, its group, or the start of its path such as `floor/ndcg@10`."""
    own, name = _fold(check.name), _fold(name)
    return name in (own, check.group) or (name.count("/") < 2 and own.startswith(name + "/"))


def parse_waivers(document: Any, path: Path) -> list[Waiver]:
    entries = document.get("waivers", [document]) if isinstance(document, dict) else document
    if not isinstance(entries or [], list):
        raise InputError(f"{path}: expected a list of waivers, each starting with `- check:`.")
    return [_parse(entry, f"{path}, waiver {n}") for n, entry in enumerate(entries or [], 1)]


def apply_waivers(checks: list[Check], waivers: list[Waiver], today: date) -> list[Check]:
    def judged(check: Check) -> Check:
        if check.status is not Status.FAIL:
            return check
        latest = max((w for w in waivers if w.names(check)), key=lambda w: w.expires, default=None)
        if latest and latest.expires >= today:
            waived = f"Waived until {latest.expires}: {quoted(latest.reason, 300)}"
            return replace(check, status=Status.WARN, waived=waived, next_step=None)
        lapsed = f" Its waiver expired on {latest.expires}." if latest else ""
        suggestion = (
            f"- check: {json.dumps(check.name, ensure_ascii=False)}\n"
            f"  reason: WHY THIS IS ACCEPTABLE\n"
            f"  expires: {today + _SUGGESTED_SPAN}"
        )
        return replace(check, detail=check.detail + lapsed, waiver=suggestion)

    return list(map(judged, checks))


def _fold(name: str) -> str:
    return normalize("NFKC", name).casefold()


def _parse(entry: Any, where: str) -> Waiver:
    items = entry.items() if isinstance(entry, dict) else ()
    given = {str(key).lower(): str(value).strip() for key, value in items if value is not None}
    if (
        given.keys() - _KEYS
        or not (given.get("check") or given.get("cluster"))
        or not given.get("reason")
    ):
        raise InputError(
            f"{where}: a waiver takes `check` or `cluster` (or both), `reason` and `expires`, "
            "and nothing else."
        )
    if (expires := _day(given.get("expires", ""))) is None:
        raise InputError(f"{where}: `expires` is missing or unclear. Write it like 2026-08-28.")
    return Waiver(
        given.get("check") or None, given.get("cluster") or None, given["reason"], expires
    )


def _day(text: str) -> date | None:
    with suppress(ValueError):
        return date.fromisoformat(text[:10])
    with suppress(BadRow):  # 01/02/2027 could be either month.
        seconds = Clock(None, lambda: [text]).seconds(text, "expires")
        return as_datetime(seconds).date() if seconds else None
    return None
