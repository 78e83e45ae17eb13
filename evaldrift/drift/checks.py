"""Hold drift's figures to their limits, and say what to do about each one that is past it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from evaldrift.drift.aging_reasons import AgingReason
from evaldrift.drift.distances import Distance
from evaldrift.drift.ledger import NamedTopic, Scope
from evaldrift.drift.verdict import Verdict, overlap_of, verdict_of_overlap
from evaldrift.report import Check, Drift, Identity, QueryKind, Status
from evaldrift.text.words import WordOverlap
from evaldrift.wording import figure, listed, percent, quoted

NEW_TOPIC, AUDIT = "new-topic", "audit"

_SIGNIFICANCE = 0.01
_MOST_TOPICS_NAMED = 3


@dataclass(frozen=True)
class DriftOptions:
    """Most are filled from the setting of their name."""

    threshold: float = 0.6
    verdict_from: str = "traffic"
    max_centroid: float = 0.3
    max_length: float = 5.0
    max_intent: float = 0.15
    intents: Mapping[str, str] | None = None
    show_examples: bool = False
    scope: Scope = field(default_factory=dict)
    repeat_new_topics: bool = False  # whether the last warning of them failed to reach Slack
    # The `refresh` command as it would run on these inputs, with some more flags.
    refresh: Callable[[str], str] = field(default=lambda _: "`refresh`")
    review: str = "`review`"  # likewise
    label: str | None = None  # likewise; None if these inputs are not files that it could edit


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
        "Check that `eval` and `prod` belong to one product, then add eval queries on "
        "production's busiest topics.",
    ),
    "length": _DistanceRule(
        "Length distance",
        "the queries' text",
        lambda options: options.max_length,
        lambda _, shown: f"Eval and production queries differ in length by {shown}.",
        "Add eval queries as long as production's. "
        "If the log holds a prompt template, cut it with `strip-pattern`.",
        unit="words",
    ),
    "intent": _DistanceRule(
        "Intent distance",
        "labels on both sides, or text and a `model`",
        lambda options: options.max_intent,
        lambda share, _: f"{percent(share)} of eval queries would need another intent to match.",
        "Add eval queries for the intents that production asks more often.",
    ),
}
DRIFT_CHECKS = (
    "overlap",
    NEW_TOPIC,
    "words",
    *_DISTANCES,
    "traffic-age",
    "traffic-read",
    "scope",
    AUDIT,
)


def describe_uncovered(drift: Drift) -> str:
    found = drift.uncovered
    if not found:
        return ""
    interval = f"{drift.interval_level:.0%} interval: {found.low * 100:.0f}–{found.high:.0%}"
    traffic = "the traffic in scope" if drift.out_of_scope else "traffic"
    share = percent(found.share)
    what = "on topics that no eval query tests"
    if drift.missing_kinds:
        what = "of kinds or on topics that the eval set does not test"
    text = f"About {share} of {traffic} is {what} ({interval})"
    before = drift.uncovered_before
    if before is not None and percent(before) == share:
        text += ", as before"
    elif before is not None:
        text += f", {'up' if found.share > before else 'down'} from {percent(before)}"
    return f"{text}. {drift.explanation}" if drift.explanation else f"{text}."


def kinds_headline(drift: Drift) -> str | None:
    """Say which kinds are missing, if they are most of the uncovered traffic."""
    kinds = drift.missing_kinds
    share = sum(kind.share for kind in kinds)
    if not (kinds and drift.uncovered) or 2 * share < drift.uncovered.share:
        return None
    *others, last = (kind.name for kind in kinds)
    names = f"{', '.join(others)} and {last}" if others else last
    return f"the eval set lacks {names}, which are {percent(share)} of traffic"


def is_breached(drift: Drift, threshold: float) -> bool:
    """The overlap is under `threshold`, and the verdict is sure enough to say so."""
    if drift.overlap is None or drift.overlap >= threshold - 1e-9:
        return False
    verdict_past_threshold = verdict_of_overlap(threshold - 1e-6)
    return Verdict(drift.verdict).severity >= verdict_past_threshold.severity


def check_overlap(
    drift: Drift,
    options: DriftOptions,
    step_if_unknown: str | None,
    reason: AgingReason | None = None,
) -> Check:
    """Its value and limit are the overlap and `threshold`. It shows the share that they mean."""
    by_words, threshold = options.verdict_from == "words", options.threshold
    title = "Word overlap with production" if by_words else "Traffic not covered"
    limit = f"≥ {figure(threshold)}" if by_words else f"≤ {percent(overlap_of(threshold))}"
    check = Check(
        Identity("drift", "overlap"), title, Status.PASS, "", limit=threshold, limit_text=limit
    )
    if drift.unknown_because:
        detail = f"There is no verdict, since {drift.unknown_because}."
        return replace(check, status=Status.UNKNOWN, detail=detail, next_step=step_if_unknown)
    if drift.overlap is None:
        return _skipped("overlap", title, "It needs a `model`, or `verdict-from: words`.")
    overlap, share = figure(drift.overlap, threshold), overlap_of(drift.overlap)
    rounds_to_limit = percent(share) == percent(overlap_of(threshold))
    if by_words:
        shown = overlap
    elif rounds_to_limit and abs(drift.overlap - threshold) > 1e-9:
        shown = f"{share:.1%}"
    else:
        shown = percent(share)
    check = replace(
        check,
        detail=f"The overlap is {overlap}, and `threshold` is {figure(threshold)}.",
        value=drift.overlap,
        value_text=shown,
    )
    step = label_step(options)
    if kinds_headline(drift):
        step += (
            f" If a kind is not the product's job, list its name, such as "
            f"`{drift.missing_kinds[0].name}`, under `out-of-scope` in the `scope` file."
        )
    if is_breached(drift, threshold):
        return replace(check, status=Status.FAIL, next_step=step)
    if drift.verdict == Verdict.FRESH:
        return check
    if drift.overlap < threshold - 1e-9:
        check = replace(
            check,
            detail=f"{check.detail} It does not fail, since the gap is not sure.",
            limit_text=f"{limit}, if sure",
        )
    if reason and reason.needs_review:
        step = f"{options.review} asks whether each doubtful topic is tested."
        if options.label:
            step = f"{options.label} opens a page for ruling on them. In a terminal, {step}"
    return replace(
        check, status=Status.WARN, next_step=step, headline=reason.headline if reason else None
    )


def check_new_topics(
    drift: Drift, topics: Sequence[NamedTopic], kinds: Sequence[QueryKind], options: DriftOptions
) -> list[Check]:
    """`topics` and `kinds` are the untested ones that no earlier run has announced."""
    if drift.uncovered is None or (drift.new is None and not kinds):
        return []
    identity, title = Identity("drift", NEW_TOPIC), "New untested topics"
    if not topics and not kinds:
        detail = "No untested topic has appeared since the last run."
        return [Check(identity, title, Status.PASS, detail, 0, value_text="none")]
    sentences = []
    if kinds:
        descriptions = [_with_share_and_date(kind.name, kind) for kind in kinds]
        sentences.append(
            f"Users have begun to send {'; '.join(descriptions)}, which the eval set lacks."
        )
    if topics:
        descriptions = [
            _with_share_and_date(quoted(x.name), x) for x in topics[:_MOST_TOPICS_NAMED]
        ]
        if len(topics) > _MOST_TOPICS_NAMED:
            descriptions.append(f"and {len(topics) - _MOST_TOPICS_NAMED} more")
        sentences.append(
            f"Users have begun to ask about {'; '.join(descriptions)}, which no eval query tests."
        )
    names = [kind.name for kind in kinds] + [topic.name for topic in topics]
    return [
        Check(
            identity,
            "New untested kinds or topics" if kinds else title,
            Status.WARN,
            " ".join(sentences),
            len(names),
            value_text=listed(names, _MOST_TOPICS_NAMED),
            next_step=label_step(options),
        )
    ]


def _with_share_and_date(name: str, found: NamedTopic | QueryKind) -> str:
    return f"{name} ({percent(found.share)} of traffic, since {found.first_seen})"


def label_step(options: DriftOptions, refresh_flags: str = "") -> str:
    refresh = options.refresh(refresh_flags)
    if options.label is None:
        return f"{refresh} picks the queries to label and add to the eval set."
    return (
        f"{options.label} opens a page for labelling the queries to add. "
        f"To get them as a file, run {refresh}."
    )


def check_scope(drift: Drift, earlier: tuple[str | None, float] | None) -> list[Check]:
    """`earlier` is the base branch's `scope` and `excused`, when a change is being judged."""
    if drift.scope is None or drift.excused is None:
        return []
    detail = f"The `scope` file excuses {percent(drift.excused)} of traffic"
    check = Check(
        Identity("drift", "scope"),
        "Traffic excused by `scope`",
        Status.SKIPPED,
        f"{detail}.",
        drift.excused,
        value_text=percent(drift.excused),
    )
    if earlier is None or earlier[0] == drift.scope:
        return [check] if drift.excused else []
    detail = (
        f"This change alters the `scope` rulings, which now excuse {percent(drift.excused)} of "
        f"traffic, against {percent(earlier[1])} before."
    )
    step = "Have someone else read the `scope` file's new phrases before merging."
    return [replace(check, status=Status.WARN, detail=detail, next_step=step)]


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
        more = label_step(options, "--count 50")
        return replace(check, status=Status.FAIL, next_step=f"{rule.step} {more}")
    noise = f"That is over the limit, but could be sampling noise (p = {distance.pvalue:.2f})."
    return replace(check, status=Status.WARN, detail=f"{detail} {noise}")


def _skipped(name: str, title: str, why: str) -> Check:
    return Check(Identity("drift", name), title, Status.SKIPPED, f"{title} was not measured. {why}")
