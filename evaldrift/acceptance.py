"""Entries of the waivers file that accept one fall, once.

A red prints the entry, with the level of each failing check before and after. The entry excuses a
check that fell from that level, and no further than that. The state records its id with the
first baseline that is made after it, and from then on it excuses nothing.
"""

import json
from collections.abc import Collection, Sequence
from datetime import date

from evaldrift.gate.matching import digest
from evaldrift.records import NO_LEVEL
from evaldrift.report import Cause, Check, Status

REASON_TO_FILL_IN = "WHY THIS IS ACCEPTABLE"


def needs_accepting(check: Check) -> bool:
    """Whether the check is a red that can be accepted: a fall, or incomparable scores."""
    if check.group != "regression" or check.waived:
        return False
    return check.status is Status.FAIL or check.cause is Cause.NOT_COMPARABLE


def is_past_limit(check: Check) -> bool:
    """Whether the check needs accepting, or is a fall within noise that a rerun could turn red."""
    return needs_accepting(check) or (check.fall is not None and check.status is Status.WARN)


def covers(levels: tuple[float, float] | None, check: Check) -> bool:
    """Whether the levels that an entry gives for this check are those of its present fall."""
    fall = check.fall
    if fall is None or levels is None:
        return fall is None and levels is None
    before, after = levels
    slack = fall.slack + 1e-9
    return (
        fall.sign * (fall.before - before) >= -slack and fall.sign * (fall.after - after) >= -slack
    )


def entry_for(checks: Sequence[Check], known_ids: Collection[str], expires: date) -> str:
    """Return the YAML that accepts these checks. Its id is none of `known_ids`."""
    lines = [f"    {json.dumps(c.name, ensure_ascii=False)}: {_levels_text(c)}" for c in checks]
    id_ = digest(repr((lines, str(expires), sorted(known_ids))))[:8]
    head = [f"- accept: fall-{id_}", f"  reason: {REASON_TO_FILL_IN}", f"  expires: {expires}"]
    return "\n".join([*head, "  falls:", *lines])


def _levels_text(check: Check) -> str:
    if check.fall is None:
        return NO_LEVEL
    levels = (check.fall.before, check.fall.after)
    # With `max-drop: 0` there is no slack, and a rounded level would not cover its own fall.
    digits = 4 if check.fall.slack > 1e-3 * max(map(abs, levels)) else 12
    return " to ".join(f"{level:.{digits}g}" for level in levels)
