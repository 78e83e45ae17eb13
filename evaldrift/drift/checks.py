"""The checks of the `drift` group."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from evaldrift.drift.coverage import Coverage
from evaldrift.drift.distances import Distance
from evaldrift.drift.verdict import Verdict, advice_for_unknown
from evaldrift.report import Check, Drift, Identity, Status
from evaldrift.text.words import WordOverlap
from evaldrift.wording import counted, figure, listed, percent

ACTIONS = {
    Verdict.FRESH: "trust the eval score when comparing models",
    Verdict.AGING: "add production prompts to a holdout set",
    Verdict.STALE: "rebuild the eval set before comparing models",
    Verdict.ROTTING: "stop comparing models",
}
_REFRESH = "`evaldrift refresh --count 150 --to to-label.jsonl`"
_SIGNIFICANCE = 0.01


@dataclass(frozen=True)
class DriftOptions:
    """Each is filled from the setting of its name."""

    threshold: float = 0.6
    verdict_from: str = "traffic"
    max_centroid: float = 0.3
    max_length: float = 5.0
    max_intent: float = 0.15
    intents: Mapping[str, str] | None = None
    clusters: int = 5
    show_examples: bool = False


@dataclass(frozen=True)
class _DistanceRule:
    title: str
    needs: str
    limit: Callable[[DriftOptions], float]
    detail: Callable[[float, str], str]  # from the distance, and how the table shows it
    step: str
    unit: str = ""


_DISTANCES = {
    "centroid": _DistanceRule(
        "Centroid distance",
        "a `model`",
        lambda options: options.max_centroid,
        lambda _, shown: f"The mean embeddings of the eval set and production are {shown} apart.",
        f"Check that `eval` and `prod` belong to one product, then rebuild with {_REFRESH}.",
    ),
    "length": _DistanceRule(
        "Length distance",
        "the queries' text",
        lambda options: options.max_length,
        lambda _, shown: f"Eval and production queries differ in length by {shown}.",
        f"Add eval queries as long as production's with {_REFRESH}. "
        "If the log holds a prompt template, cut it with `strip-pattern`.",
        unit="words",
    ),
    "intent": _DistanceRule(
        "Intent distance",
        "labels on both sides, or text and a `model`",
        lambda options: options.max_intent,
        lambda share, _: f"{percent(share)} of eval queries would need another intent to match.",
        f"Add eval queries for the intents that production asks more often, with {_REFRESH}.",
    ),
}
DRIFT_CHECKS = ("overlap", "words", *_DISTANCES, "traffic-age")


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
        Identity("drift", "overlap"),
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
        Identity("drift", "words"),
        title,
        Status.SKIPPED,
        f"With no drift, samples like these would read about {usual}. {role}",
        words.jaccard,
        value_text=figure(words.jaccard),
        limit_text=f"none; {usual} with no drift",
    )


def check_distances(distances: Mapping[str, Distance], options: DriftOptions) -> list[Check]:
    return [_check_distance(name, distances.get(name), options) for name in _DISTANCES]


def _check_distance(name: str, distance: Distance | None, options: DriftOptions) -> Check:
    rule = _DISTANCES[name]
    if distance is None:
        return _skipped(name, rule.title, f"It needs {rule.needs}.")
    value, limit = distance.statistic, rule.limit(options)
    shown = f"{value:.1f} {rule.unit}" if rule.unit else figure(value, limit)
    bound = f"≤ {limit:g}" if rule.unit else f"≤ {figure(limit)}"
    detail = rule.detail(value, shown)
    check = Check(
        Identity("drift", name), rule.title, Status.PASS, detail, value, limit, shown, bound
    )
    if value <= limit + 1e-9:
        return check
    if distance.pvalue < _SIGNIFICANCE:
        return replace(check, status=Status.FAIL, next_step=rule.step)
    noise = f"That is over the limit, but could be sampling noise (p = {distance.pvalue:.2f})."
    return replace(check, status=Status.WARN, detail=f"{detail} {noise}")


def check_age(newest: datetime, now: datetime, limit: timedelta) -> Check:
    days, most = (max(span / timedelta(days=1), 0) for span in (now - newest, limit))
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


def _skipped(name: str, title: str, why: str) -> Check:
    return Check(Identity("drift", name), title, Status.SKIPPED, f"{title} was not measured. {why}")
