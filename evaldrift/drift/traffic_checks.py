"""Check that the production log is recent and readable enough to speak for today's traffic."""

from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from evaldrift.records import BLANK_QUERY, NO_QUERY_FIELD, NO_TIME, ReadStats, SetAside, Traffic
from evaldrift.report import Check, Identity, Status
from evaldrift.wording import counted, percent, queries

# Past a quarter, the unread rows could alone make an eval set stale.
_WORTH_A_WARNING, _TOO_MUCH_UNREAD = 0.05, 0.25
_WORTH_A_NOTE, _DECIDING_SHARE = 0.02, 0.25
_STEPS = {
    BLANK_QUERY: "Check why the log has blank queries. If it is meant to, set "
    "`where: query != null`.",
    NO_QUERY_FIELD: "If the field was renamed, give both names in `query-field`, with a comma "
    "between. If those rows are not queries, set `where: query != null`.",
    NO_TIME: "Write times like `2025-03-14T09:00:00Z`, name their field in `time-field`, or set "
    "`window: all`.",
}


@dataclass(frozen=True)
class TrafficFindings:
    checks: list[Check] = field(default_factory=list)
    fault: str | None = None  # why the verdict must be unknown, as a clause
    notes: list[str] = field(default_factory=list)


def check_traffic(
    traffic: Traffic | None, newest: datetime | None, now: datetime, max_age: timedelta
) -> TrafficFindings:
    checks, faults = [], []
    if newest:
        age = check_age(newest, now, max_age)
        checks.append(age)
        if age.status is Status.UNKNOWN:
            faults.append(f"the production data is {age.value_text} old")
    if traffic and traffic.stats.unread_share > _WORTH_A_WARNING:
        read = _check_read(traffic.stats)
        checks.append(read)
        if read.status is Status.UNKNOWN:
            faults.append(f"{percent(read.value)} of the production log could not be read")
    return TrafficFindings(checks, " and ".join(faults) or None, _notes(traffic) if traffic else [])


def check_age(newest: datetime, now: datetime, limit: timedelta) -> Check:
    days = max((now - newest) / timedelta(days=1), 0)
    most = max(limit / timedelta(days=1), 0)
    check = Check(
        Identity("drift", "traffic-age"),
        "Age of the production sample",
        Status.PASS,
        f"The production data ends on {newest:%Y-%m-%d}.",
        int(days),
        most,
        counted(int(days), "day"),
        f"≤ {most:.3g}",
    )
    if days <= most:
        return check
    return replace(
        check,
        status=Status.UNKNOWN,
        detail=f"{check.detail} It cannot speak for today's traffic.",
        next_step="Check that the export still runs. To judge a past period, set `as-of`.",
    )


def _check_read(stats: ReadStats) -> Check:
    causes = sorted(stats.unread.items(), key=lambda cause: (-cause[1], cause[0]))
    commonest = why = causes[0][0]
    if len(causes) > 1:
        why = ", ".join(f"{reason} ({n:,})" for reason, n in causes)
    too_much = stats.unread_share > _TOO_MUCH_UNREAD
    detail = (
        f"{sum(stats.unread.values()):,} of the log's {stats.records:,} rows could not be read: "
        f"{why}."
    )
    if too_much:
        detail += " The rest cannot speak for them."
    return Check(
        Identity("drift", "traffic-read"),
        "Production rows not read",
        Status.UNKNOWN if too_much else Status.WARN,
        detail,
        stats.unread_share,
        _TOO_MUCH_UNREAD,
        percent(stats.unread_share),
        f"≤ {percent(_TOO_MUCH_UNREAD)}",
        _STEPS.get(commonest, "Export the log again, and check it with `evaldrift inspect`."),
    )


def _notes(traffic: Traffic) -> list[str]:
    aside, notes = traffic.set_aside, []
    if aside.since:
        notes.append(
            f"The log's latest 30 days were used, from {aside.since:%Y-%m-%d}. "
            f"`window: all` adds its {queries(aside.older, 'older ')}."
        )
    if aside.follow_ups > _WORTH_A_NOTE * traffic.in_window:
        notes.append(
            f"Set aside: {counted(aside.follow_ups, 'follow-up')} with no question of their own."
        )
    if traffic.ratings_doubt:
        notes.append(f"Ratings were left out: {traffic.ratings_doubt}")
    return notes + _about_users(aside)


def _about_users(aside: SetAside) -> list[str]:
    share = percent(aside.top_user_share)
    if aside.capped_users:
        who = f"One user sent {share} of the queries and was"
        if aside.capped_users > 1:
            who = f"{aside.capped_users} heavy users, of whom one sent {share} of the queries, were"
        return [f"{who} capped, which set aside {queries(aside.capped)}."]
    if _DECIDING_SHARE < aside.top_user_share < 1:
        return [
            f"One user id sent {share} of the queries, with too little other traffic to judge "
            "without it. If it is a bot, drop it with `where`."
        ]
    return []
