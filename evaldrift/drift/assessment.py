"""Run everything that `drift` measures on the two sides, and hand the figures to their checks."""

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from evaldrift.drift import checks
from evaldrift.drift.aging_reasons import (
    AgingReason,
    aging_reason,
    describe_thin_themes,
    thinly_tested,
)
from evaldrift.drift.checks import DriftOptions
from evaldrift.drift.claude_review import rulings_by_claude
from evaldrift.drift.coverage import LEVEL
from evaldrift.drift.distances import Distance, intent_bars, length_bars, measure_distances
from evaldrift.drift.expiry import expiry_of
from evaldrift.drift.intents import DEFAULT_INTENTS, with_intents
from evaldrift.drift.kind_dates import kinds_to_remember
from evaldrift.drift.ledger import Ledger, NamedTopic, build_ledger, scope_digest
from evaldrift.drift.memory import TrafficMemory
from evaldrift.drift.past_and_present import Past
from evaldrift.drift.published_topics import (
    excused_share,
    missing_topics,
    publish_kinds,
    publish_topics,
)
from evaldrift.drift.retired_topics import retired_topics
from evaldrift.drift.rulings import TopicStatus
from evaldrift.drift.sides import NO_EVAL_SET, Side
from evaldrift.drift.themes import publish_themes, with_themes
from evaldrift.drift.traffic_dates import day_of
from evaldrift.drift.verdict import Verdict, gap_of, overlap_of, verdict_of_overlap
from evaldrift.drift.weeks import memory_after, this_week, weeks_before
from evaldrift.drift.weighted_score import TrafficWeights
from evaldrift.errors import InputError
from evaldrift.judges.claude_labels import Labeller, name_topics
from evaldrift.models import Encoder
from evaldrift.models.vectors import random_generator
from evaldrift.report import Check, Drift, Interval, NewTraffic, QueryKind
from evaldrift.text.words import WordOverlap, measure_words
from evaldrift.wording import counted, queries

_NAMED_BY_CLAUDE = 30  # the largest missing topics


@dataclass(frozen=True)
class DriftOutcome:
    checks: list[Check] = field(default_factory=list)
    drift: Drift | None = None
    notes: list[str] = field(default_factory=list)
    ledger: Ledger | None = None  # only where there is an uncovered share
    traffic_weights: TrafficWeights | None = None
    memory: TrafficMemory | None = None  # for the state to keep; None leaves it as it is


def judge_drift(
    evals: Side,
    prod: Side,
    options: DriftOptions,
    encoder: Encoder | None,
    seed: int,
    labeller: Labeller | None = None,
    log_fault: str | None = None,
    past: Past | None = None,
) -> DriftOutcome:
    """`log_fault` says why the log cannot speak for today's traffic, and so cannot earn a green."""
    notes: list[str] = []
    by_words = options.verdict_from == "words"
    if by_words and not (evals.texts and prod.texts):
        raise InputError("`verdict-from: words` needs the queries' text, not only embeddings.")
    foreign_vectors = evals.vectors is not None and prod.vectors is not None
    ask_claude = partial(rulings_by_claude, labeller=labeller, notes=notes)
    ledger = build_ledger(evals, prod, options.scope, encoder, seed, past, ask_claude)
    if ledger:
        notes += _notes_on(ledger)
        evals, prod = ledger.evals, ledger.prod
    evals, prod = with_intents(
        evals, prod, options.intents, encoder, labeller, notes, foreign_vectors=foreign_vectors
    )
    words = None
    if evals.texts and prod.texts:
        words = measure_words(evals.asked, prod.asked, random_generator(seed, "words"))
    distances = measure_distances(evals, prod, seed)
    without_verdict = _whole_set_figures(evals, prod, words, distances, options)

    drift, step_if_unknown, memory, reason = without_verdict, None, None, None
    if ledger and ledger.coverage.estimate:
        ledger = with_themes(_named_by_claude(ledger, labeller, notes))
        drift, memory = _with_time(_with_ledger(drift, ledger, options, seed), ledger, past)
        reason = None if by_words else _reason_for_aging(drift, ledger)
        drift = replace(drift, explanation=_explanation(drift, ledger, reason))
    if by_words and words:
        verdict = verdict_of_overlap(words.jaccard)
        drift = replace(drift, verdict=verdict.value, overlap=words.jaccard)
    elif ledger and not ledger.coverage.estimate:
        given = queries(int(ledger.coverage.in_scope.sum()), "production ")
        wanted = queries(ledger.coverage.wanted_rows, "more ")
        drift = replace(drift, unknown_because=f"{given} are too few to show their topics")
        step_if_unknown = f"To get a verdict, give about {wanted}."
    if log_fault and (ledger or by_words) and not checks.is_breached(drift, options.threshold):
        drift, step_if_unknown = replace(without_verdict, unknown_because=log_fault), None

    found = [
        checks.check_overlap(drift, options, step_if_unknown, reason),
        *checks.check_new_topics(
            drift, _appeared(ledger, options), _kinds_appeared(drift, ledger, options), options
        ),
        checks.check_words(words, by_words),
        *checks.check_distances(distances, options),
    ]
    if not (ledger and drift.uncovered):
        return DriftOutcome(found, drift, notes)
    weights = TrafficWeights(*ledger.vectors, ledger.coverage, seed, evals.positions, evals.total)
    # A log that cannot speak for today's traffic must not be remembered as if it could.
    return DriftOutcome(found, drift, notes, ledger, weights, None if log_fault else memory)


def describe_traffic(
    prod: Side, options: DriftOptions, encoder: Encoder | None, seed: int
) -> DriftOutcome:
    """With no eval set, there are topics to show and nothing to judge them against."""
    drift = Drift(Verdict.UNKNOWN.value, 0, len(prod.positions), prod.total)
    drift = replace(drift, unknown_because="there is no eval set to judge this traffic against")
    ledger = build_ledger(NO_EVAL_SET, prod, options.scope, encoder, seed)
    if ledger and ledger.topics:
        ledger = with_themes(ledger)
        topics = publish_topics(ledger, with_examples=options.show_examples)
        themes = publish_themes(ledger, (), "")
        themes = [replace(theme, over_time=[]) for theme in themes]
        drift = replace(drift, ledger=topics, topics=missing_topics(topics), themes=themes)
        scattered = 1 - sum(topic.share for topic in drift.topics)
        drift = replace(drift, scattered=scattered, out_of_scope=ledger.coverage.out_of_scope)
    step = f"If you have an eval set, give it as `eval`. If not, {checks.label_step(options)}"
    return DriftOutcome([checks.check_overlap(drift, options, step)], drift)


def _notes_on(ledger: Ledger) -> list[str]:
    notes = list(ledger.notes)
    if ledger.coverage.ended_rulings:
        notes.append(
            f"The `scope` file calls {counted(ledger.coverage.ended_rulings, 'topic')} covered "
            "with no eval query left near. That is ignored."
        )
    return notes


def _whole_set_figures(
    evals: Side,
    prod: Side,
    words: WordOverlap | None,
    distances: dict[str, Distance],
    options: DriftOptions,
) -> Drift:
    charts = {}
    if evals.lengths and prod.lengths:
        charts["length"] = length_bars(evals.lengths, prod.lengths)
    if evals.intents and prod.intents:
        public = set(options.intents or DEFAULT_INTENTS)
        charts["intent"] = intent_bars(evals.intents, prod.intents, public=public)
    statistics = {name: distance.statistic for name, distance in distances.items()}
    return Drift(
        verdict=Verdict.UNKNOWN.value,
        eval_n=len(evals.positions),
        prod_n=len(prod.positions),
        prod_total=prod.total,
        jaccard=words.jaccard if words else None,
        jaccard_without_drift=words.without_drift if words else None,
        centroid_distance=statistics.get("centroid"),
        length_distance=statistics.get("length"),
        intent_distance=statistics.get("intent"),
        charts=charts,
    )


def _with_ledger(drift: Drift, ledger: Ledger, options: DriftOptions, seed: int) -> Drift:
    estimate = ledger.coverage.estimate
    assert estimate
    topics = publish_topics(ledger, with_examples=options.show_examples)
    return replace(
        drift,
        verdict=ledger.verdict.value,
        overlap=overlap_of(estimate.share),
        uncovered=Interval(estimate.share, estimate.low, estimate.high),
        topics=missing_topics(topics),
        retired_topics=retired_topics(ledger, seed),
        ledger=topics,
        scattered=estimate.scattered,
        interval_level=LEVEL,
        out_of_scope=ledger.coverage.out_of_scope,
        excused=excused_share(ledger),
        scope=scope_digest(options.scope),
        kinds=publish_kinds(ledger, with_examples=options.show_examples),
    )


def _with_time(
    drift: Drift, ledger: Ledger, past: Past | None
) -> tuple[Drift, TrafficMemory | None]:
    """Add the themes and all that the past can tell. Return the memory to keep too, if any."""
    assert ledger.coverage.estimate
    followed = ledger.followed
    has_new_kind = any(kind.first_seen for kind in ledger.missing_kinds)
    if has_new_kind or (followed and (followed.memory.new or followed.judgement.is_new.any())):
        drift = replace(drift, untested_new=ledger.coverage.estimate.untested_new)
    kinds = kinds_to_remember(ledger.kinds, ledger.measurer.past_kinds)
    if not (past and followed):
        themes = publish_themes(ledger, (), str(past.today) if past else "")
        memory = None
        if has_new_kind and past and past.memory:  # It left too few rows to follow by topic.
            memory = replace(past.memory, kinds=kinds)
        return replace(drift, themes=themes), memory
    day = past.today if past.newest is None else day_of(past.newest)
    themes = publish_themes(ledger, followed.memory.weeks, str(day))
    drift = replace(drift, themes=themes, new=_with_new_kinds(followed.memory.new, drift, ledger))
    if not followed.is_kept:
        return drift, None

    week = this_week(ledger, themes, day)
    earlier = weeks_before(followed.memory, week)
    expiry = expiry_of([*earlier, week], gap_of(ledger.coverage))
    if expiry and not ledger.verdict.is_red:
        drift = replace(
            drift,
            expires=str(expiry.expected),
            expires_earliest=str(expiry.earliest),
            expires_latest=str(expiry.latest),
        )
    return drift, replace(memory_after(ledger, week, ledger.verdict), kinds=kinds)


def _with_new_kinds(new: NewTraffic | None, drift: Drift, ledger: Ledger) -> NewTraffic | None:
    """`new` was measured on the rows that were judged by topic."""
    if new is None:
        return None
    of_new_kinds = sum(kind.share for kind in drift.missing_kinds if kind.first_seen)
    rest = ledger.coverage.share_judged_by_topic
    share, low, high = (of_new_kinds + rest * x for x in (new.share, new.low, new.high))
    return NewTraffic(share, low, high, new.since)


def _reason_for_aging(drift: Drift, ledger: Ledger) -> AgingReason | None:
    if drift.verdict != Verdict.AGING or checks.kinds_headline(drift):
        return None
    return aging_reason(ledger.coverage, drift.themes, drift.eval_n)


def _explanation(drift: Drift, ledger: Ledger, reason: AgingReason | None) -> str | None:
    if reason:
        return reason.sentence
    if not Verdict(drift.verdict).is_red or checks.kinds_headline(drift):
        return None
    thin = thinly_tested(ledger.coverage, drift.themes, drift.eval_n)
    return describe_thin_themes(thin, drift.eval_n) if thin else None


def _appeared(ledger: Ledger | None, options: DriftOptions) -> list[NamedTopic]:
    """Return the untested topics that this run is to announce."""
    if not ledger or not ledger.followed:
        return []
    followed = ledger.followed
    numbers = followed.appeared
    if options.repeat_new_topics:
        numbers = [n for n, topic in enumerate(followed.memory.topics) if topic.is_new] + numbers
    return [
        topic
        for topic in ledger.topics
        if topic.status is TopicStatus.MISSING
        and np.isin(followed.remembered[topic.prod_rows], numbers).any()
    ]


def _kinds_appeared(drift: Drift, ledger: Ledger | None, options: DriftOptions) -> list[QueryKind]:
    announced = set()
    if ledger and not options.repeat_new_topics:
        announced = {kind.name for kind in ledger.measurer.past_kinds if kind.first_seen}
    return [kind for kind in drift.missing_kinds if kind.first_seen and kind.name not in announced]


def _named_by_claude(ledger: Ledger, labeller: Labeller | None, notes: list[str]) -> Ledger:
    texts = ledger.prod.texts
    missing = [topic for topic in ledger.topics if topic.status is TopicStatus.MISSING]
    if not (texts and missing and labeller and "topics" in labeller.jobs):
        return ledger
    missing = missing[:_NAMED_BY_CLAUDE]
    groups = [[texts[row] for row in topic.prod_rows] for topic in missing]
    names = name_topics(groups, labeller.options, labeller.cache, notes)
    if None in names:
        notes.append("Claude did not name every topic; the others are named from their words.")
    pairs = zip(missing, names, strict=True)
    return ledger.renamed({topic.name: name for topic, name in pairs if name})
