"""Check that the production log is recent and readable enough to speak for today's traffic."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from evaldrift.records import (
    BLANK_QUERY,
    NO_QUERY_FIELD,
    NO_TIME,
    PLACEHOLDER,
    NotFromUsers,
    ReadStats,
    RepeatedText,
    SetAside,
    Traffic,
)
from evaldrift.report import Check, Identity, Status
from evaldrift.wording import counted, percent, queries

# Past a quarter, the unread rows could alone make an eval set stale.
_WORTH_A_WARNING, _TOO_MUCH_UNREAD = 0.05, 0.25
# If most of the last day is unread, the log has changed its form, and the rest is the past.
_TOO_MUCH_UNREAD_LATELY = 0.5
_WORTH_A_NOTE, _DECIDING_SHARE = 0.02, 0.25
_STEPS = {
    BLANK_QUERY: "Check why the log has blank queries. If it is meant to, set "
    "`where: query != null`.",
    NO_QUERY_FIELD: "If the field was renamed, give both names in `query-field`, with a comma "
    "between. If those rows are not queries, set `where: query != null`.",
    NO_TIME: "Write times like `2025-03-14T09:00:00Z`, name their field in `time-field`, or set "
    "`window: all`.",
    PLACEHOLDER: "Export the log with its queries. If the hidden ones are like the rest, set "
    "`where: query != null`.",
}
_NOUNS = {
    NotFromUsers.REPLAY: ("replayed eval query", "replayed eval queries"),
    NotFromUsers.APP_PROMPT: ("prompt that the app wrote", "prompts that the app wrote"),
    NotFromUsers.PROBE: ("health check or command", "health checks or commands"),
    NotFromUsers.BOT: ("row marked as a bot's", "rows marked as a bot's"),
    NotFromUsers.RETRY: ("retry of a request", "retries of a request"),
}
_READ = Identity("drift", "traffic-read")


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
    notes = []
    if traffic:
        read, fault = _check_read(traffic)
        if read:
            checks.append(read)
        if traffic.set_aside.repeated:
            checks.append(_check_repeats(traffic.set_aside.repeated))
        if fault:
            faults.append(fault)
        notes = _notes(traffic)
    return TrafficFindings(checks, " and ".join(faults) or None, notes)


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


def _check_read(traffic: Traffic) -> tuple[Check | None, str | None]:
    """Return the check for the worst trouble in reading the log, and the fault if it is one."""
    stats, aside = traffic.stats, traffic.set_aside
    if aside.has_no_users:
        step = "Check that `prod` is the log of what users asked."
        detail = _about_rows_not_from_users(aside)
        title = "Users' queries in the log"
        check = Check(_READ, title, Status.UNKNOWN, detail, 0, value_text="none")
        fault = "the production log only repeats the eval set"
        return replace(check, next_step=step), fault
    if stats.unread_share > _TOO_MUCH_UNREAD:
        fault = f"{percent(stats.unread_share)} of the production log could not be read"
        return _check_unread(stats, Status.UNKNOWN, "The rest cannot speak for them."), fault
    if stats.latest_unread_share > _TOO_MUCH_UNREAD_LATELY:
        share = percent(stats.latest_unread_share)
        check = _check_unread(stats, Status.UNKNOWN, "Older rows cannot speak for today's.")
        check = replace(
            check,
            title="Latest production rows not read",
            value=stats.latest_unread_share,
            limit=_TOO_MUCH_UNREAD_LATELY,
            value_text=share,
            limit_text=f"≤ {percent(_TOO_MUCH_UNREAD_LATELY)}",
        )
        return check, f"{share} of the production log's latest rows could not be read"
    if aside.latest_days_unknown:
        detail = "The log's dates may have the day or the month first."
        step = "Set `date-order` to `dmy` or `mdy`, or judge the whole log with `window: all`."
        check = Check(_READ, "Dates in the log", Status.UNKNOWN, detail, value_text="ambiguous")
        return replace(check, next_step=step), "the log's latest 30 days could not be found"
    if stats.unread_share > _WORTH_A_WARNING:
        return _check_unread(stats, Status.WARN), None
    return None, None


def _check_unread(stats: ReadStats, status: Status, consequence: str = "") -> Check:
    causes = sorted(stats.unread.items(), key=lambda cause: (-cause[1], cause[0]))
    commonest = why = causes[0][0]
    if len(causes) > 1:
        why = ", ".join(f"{reason} ({n:,})" for reason, n in causes)
    detail = (
        f"{sum(stats.unread.values()):,} of the log's {stats.records:,} rows could not be read: "
        f"{why}. {consequence}"
    )
    return Check(
        _READ,
        "Production rows not read",
        status,
        detail.strip(),
        stats.unread_share,
        _TOO_MUCH_UNREAD,
        percent(stats.unread_share),
        f"≤ {percent(_TOO_MUCH_UNREAD)}",
        _STEPS.get(commonest, "Export the log again, and check it with `evaldrift inspect`."),
    )


def _check_repeats(texts: Sequence[RepeatedText]) -> Check:
    """This warns, since a text that is a real question counts for less than it should."""
    share = sum(text.share for text in texts)
    count, kept = sum(text.count for text in texts), sum(text.kept for text in texts)
    subject = "One text is" if len(texts) == 1 else f"{len(texts)} texts are"
    places = ", ".join(f"`queries[{text.position}]`" for text in texts)
    conditions = " and ".join(f"query_checksum != {text.checksum}" for text in texts)
    return Check(
        replace(_READ, part="repeats"),
        "Repeated word for word",
        Status.WARN,
        f"{subject} {percent(share)} of the queries, word for word, and only {kept:,} of those "
        f"{count:,} rows count. See {places} in the log's `evaldrift inspect --json`. "
        f"If a machine sent them, set `where: {conditions}`. If users did, the eval set should "
        "test what they ask.",
        share,
        value_text=percent(share),
    )


def _notes(traffic: Traffic) -> list[str]:
    aside, notes = traffic.set_aside, []
    if not (traffic.stats.last_time or traffic.stats.no_later_than):
        notes.append(
            "The log's age is not known, since no time was read from it. "
            "If it has times, name their field in `time-field`."
        )
    if aside.not_from_users and not aside.has_no_users:
        notes.append(_about_rows_not_from_users(aside))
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
    if aside.crowd_queries:
        notes.append(
            f"{queries(aside.crowd_queries)} share a user id across many conversations, and count "
            "as logged-out visitors'. If a script sent them, drop it with `where`."
        )
    return notes + _about_users(aside)


def _about_rows_not_from_users(aside: SetAside) -> str:
    counts = []
    for reason, count in sorted(aside.not_from_users.items(), key=lambda item: -item[1]):
        singular, plural = _NOUNS[reason]
        counts.append(f"{count:,} {singular if count == 1 else plural}")
    return f"Set aside, as no user's question: {', '.join(counts)}."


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
