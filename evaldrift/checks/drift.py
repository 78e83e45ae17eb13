"""The checks of the `drift` group."""

from dataclasses import replace
from datetime import datetime, timedelta

from evaldrift.checks.verdict import Verdict, advice_for_unknown
from evaldrift.measures.coverage import Coverage
from evaldrift.measures.distances import Distance
from evaldrift.measures.words import WordOverlap
from evaldrift.report import Check, Drift, Status
from evaldrift.wording import counted, figure, listed, percent

ACTIONS = {
    Verdict.FRESH: "trust the eval score when comparing models",
    Verdict.AGING: "add production prompts to a holdout set",
    Verdict.STALE: "rebuild the eval set before comparing models",
    Verdict.ROTTING: "stop comparing models",
}
_REFRESH = "`evaldrift refresh --count 150 --to to-label.jsonl`"
_SIGNIFICANCE = 0.01


def describe_uncovered(drift: Drift) -> str:
    if not drift.uncovered:
        return ""
    found = drift.uncovered
    return (
        f"About {percent(found.share)} ({found.low * 100:.0f}–{found.high:.0%}) of production "
        "traffic is unlike anything in the eval set."
    )


def check_overlap(
    drift: Drift, coverage: Coverage | None, threshold: float, by_words: bool
) -> Check:
    title = "Word overlap with production" if by_words else "Overlap with production"
    if drift.overlap is None:
        return _skipped("overlap", title, "It needs a `model`, or `verdict-from: words`.")
    verdict = Verdict(drift.verdict)
    detail = (
        f"The word Jaccard is {figure(drift.overlap)}." if by_words else describe_uncovered(drift)
    )
    check = Check(
        "overlap",
        "drift",
        title,
        Status.PASS,
        detail,
        drift.overlap,
        threshold,
        figure(drift.overlap, threshold),
        f"≥ {figure(threshold)}",
    )
    if verdict is Verdict.UNKNOWN and coverage:
        detail = "The interval of the uncovered share is too wide for a verdict."
        return replace(
            check, status=Status.UNKNOWN, detail=detail, next_step=advice_for_unknown(coverage)
        )
    if drift.overlap < threshold:
        topics = [topic.name for topic in drift.topics[:3]]
        about = f", starting with {listed(topics)}" if topics else ""
        step = f"Add the missing traffic to the eval set{about}. {_REFRESH} picks queries to label."
        return replace(check, status=Status.FAIL, next_step=step)
    if verdict is not Verdict.FRESH:
        return replace(check, next_step=f"Add production prompts: {_REFRESH} picks some to label.")
    return check


def check_words(words: WordOverlap | None, by_words: bool) -> Check:
    title = "Word fingerprint (Jaccard)"
    if words is None:
        return _skipped("words", title, "It needs the queries' text.")
    usual = figure(words.without_drift)
    role = "It sets the overlap." if by_words else "It informs and does not decide."
    return Check(
        "words",
        "drift",
        title,
        Status.SKIPPED,
        f"With no drift, samples like these would read about {usual}. {role}",
        words.jaccard,
        value_text=figure(words.jaccard),
        limit_text=f"none; {usual} with no drift",
    )


def check_centroid(distance: Distance | None, limit: float) -> Check:
    title = "Centroid distance"
    if distance is None:
        return _skipped("centroid", title, "It needs a `model`.")
    shown = figure(distance.statistic, limit)
    check = Check(
        "centroid",
        "drift",
        title,
        Status.PASS,
        f"The mean embeddings of the eval set and production are {shown} apart.",
        distance.statistic,
        limit,
        shown,
        f"≤ {figure(limit)}",
    )
    step = f"Check that `eval` and `prod` belong to one product, then rebuild with {_REFRESH}."
    return _beyond_noise(check, distance, limit, step)


def check_length(distance: Distance | None, limit: float) -> Check:
    title = "Length distance"
    if distance is None:
        return _skipped("length", title, "It needs the queries' text.")
    shown = f"{distance.statistic:.1f} words"
    check = Check(
        "length",
        "drift",
        title,
        Status.PASS,
        f"Eval and production queries differ in length by {shown}.",
        distance.statistic,
        limit,
        shown,
        f"≤ {limit:g}",
    )
    step = (
        f"Add eval queries as long as production's with {_REFRESH}. "
        "If the log holds a prompt template, cut it with `strip-pattern`."
    )
    return _beyond_noise(check, distance, limit, step)


def check_intent(distance: Distance | None, limit: float) -> Check:
    title = "Intent distance"
    if distance is None:
        return _skipped("intent", title, "It needs labels on both sides, or text and a `model`.")
    check = Check(
        "intent",
        "drift",
        title,
        Status.PASS,
        f"{percent(distance.statistic)} of eval queries would need another intent to match.",
        distance.statistic,
        limit,
        figure(distance.statistic, limit),
        f"≤ {figure(limit)}",
    )
    step = f"Add eval queries for the intents that production asks more often, with {_REFRESH}."
    return _beyond_noise(check, distance, limit, step)


def check_age(newest: datetime, now: datetime, limit: timedelta) -> Check:
    days, most = (max(span / timedelta(days=1), 0) for span in (now - newest, limit))
    check = Check(
        "traffic-age",
        "drift",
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


def _beyond_noise(check: Check, distance: Distance, limit: float, step: str) -> Check:
    if distance.statistic <= limit + 1e-9:
        return check
    if distance.pvalue < _SIGNIFICANCE:
        return replace(check, status=Status.FAIL, next_step=step)
    noise = f"That is over the limit, but could be sampling noise (p = {distance.pvalue:.2f})."
    return replace(check, status=Status.WARN, detail=f"{check.detail} {noise}")


def _skipped(name: str, title: str, why: str) -> Check:
    return Check(name, "drift", title, Status.SKIPPED, f"{title} was not measured. {why}")
