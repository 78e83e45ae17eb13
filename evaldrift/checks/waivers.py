"""Waivers: a named check or cluster, excused for a reason until a date."""

import json
from dataclasses import dataclass, replace
from datetime import date, timedelta
from pathlib import Path
from typing import Any

from evaldrift.errors import InputError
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
        same_cluster = (
            self.cluster is None or self.cluster.casefold() == (check.cluster or "").casefold()
        )
        return same_cluster and (self.check is None or is_named(check, self.check))


def is_named(check: Check, name: str) -> bool:
    """`name` is a check, its group, or the start of its path such as `floor/ndcg@10`."""
    own, name = check.name.casefold(), name.casefold()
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
    try:
        expires = date.fromisoformat(given.get("expires", "")[:10])
    except ValueError:
        raise InputError(f"{where}: `expires` takes a date such as 2026-08-28.") from None
    return Waiver(
        given.get("check") or None, given.get("cluster") or None, given["reason"], expires
    )
