"""Run everything that `drift` measures on the two sides, and hand the figures to their checks."""

import hashlib
from dataclasses import dataclass, field, replace

from evaldrift.drift import checks
from evaldrift.drift.checks import DriftOptions
from evaldrift.drift.coverage import LEVEL
from evaldrift.drift.distances import Distance, intent_bars, length_bars, measure_distances
from evaldrift.drift.intents import DEFAULT_INTENTS, with_intents
from evaldrift.drift.ledger import Ledger, Scope, build_ledger
from evaldrift.drift.published_topics import excused_share, missing_topics, publish_topics
from evaldrift.drift.retired_topics import retired_topics
from evaldrift.drift.rulings import TopicStatus
from evaldrift.drift.sides import Side
from evaldrift.drift.verdict import Verdict, overlap_of, verdict_of, verdict_of_overlap
from evaldrift.drift.weighted_score import TrafficWeights
from evaldrift.errors import InputError
from evaldrift.judges.claude_labels import Labeller, name_topics
from evaldrift.models import Encoder
from evaldrift.models.vectors import random_generator
from evaldrift.report import Check, Drift, Interval
from evaldrift.text.words import WordOverlap, measure_words
from evaldrift.wording import queries

_NAMED_BY_CLAUDE = 30  # the largest missing topics


@dataclass(frozen=True)
class DriftOutcome:
    checks: list[Check] = field(default_factory=list)
    drift: Drift | None = None
    notes: list[str] = field(default_factory=list)
    ledger: Ledger | None = None  # only where there is an uncovered share
    traffic_weights: TrafficWeights | None = None


def judge_drift(
    evals: Side,
    prod: Side,
    options: DriftOptions,
    encoder: Encoder | None,
    seed: int,
    labeller: Labeller | None = None,
    log_fault: str | None = None,
) -> DriftOutcome:
    """`log_fault` says why the log cannot speak for today's traffic, and so cannot earn a green."""
    notes: list[str] = []
    by_words = options.verdict_from == "words"
    if by_words and not (evals.texts and prod.texts):
        raise InputError("`verdict-from: words` needs the queries' text, not only embeddings.")
    foreign_vectors = evals.vectors is not None and prod.vectors is not None
    ledger = build_ledger(evals, prod, options.scope, encoder, seed)
    if ledger:
        evals, prod = ledger.evals, ledger.prod
    evals, prod = with_intents(
        evals, prod, options.intents, encoder, labeller, notes, foreign_vectors=foreign_vectors
    )
    words = None
    if evals.texts and prod.texts:
        words = measure_words(evals.texts, prod.texts, random_generator(seed, "words"))
    distances = measure_distances(evals, prod, seed)
    without_verdict = _whole_set_figures(evals, prod, words, distances, options)

    drift, step_if_unknown = without_verdict, None
    if ledger and ledger.coverage.estimate:
        ledger = _named_by_claude(ledger, labeller, notes)
        drift = _with_ledger(drift, ledger, options, seed)
    if by_words and words:
        verdict = verdict_of_overlap(words.jaccard)
        drift = replace(drift, verdict=verdict.value, overlap=words.jaccard)
    elif ledger and not ledger.coverage.estimate:
        given = queries(int(ledger.coverage.in_scope.sum()), "production ")
        wanted = queries(ledger.coverage.wanted_rows, "more ")
        drift = replace(drift, unknown_because=f"{given} are too few to show their topics")
        step_if_unknown = f"To get a verdict, give about {wanted}."
    is_red = drift.overlap is not None and drift.overlap < options.threshold
    if log_fault and (ledger or by_words) and not is_red:
        drift, step_if_unknown = replace(without_verdict, unknown_because=log_fault), None

    found = [
        checks.check_overlap(drift, options, step_if_unknown),
        checks.check_words(words, by_words),
        *checks.check_distances(distances, options),
    ]
    if not (ledger and drift.uncovered):
        return DriftOutcome(found, drift, notes)
    weights = TrafficWeights(*ledger.vectors, ledger.coverage, seed, evals.positions, evals.total)
    return DriftOutcome(found, drift, notes, ledger, weights)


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
        verdict=verdict_of(ledger.coverage).value,
        overlap=overlap_of(estimate.share),
        uncovered=Interval(estimate.share, estimate.low, estimate.high),
        topics=missing_topics(topics),
        retired_topics=retired_topics(ledger, seed),
        ledger=topics,
        scattered=estimate.scattered,
        interval_level=LEVEL,
        out_of_scope=ledger.coverage.out_of_scope,
        excused=excused_share(ledger),
        scope=_hash_of(options.scope),
    )


def _hash_of(scope: Scope) -> str | None:
    phrases = sorted((status.value, phrase) for status in scope for phrase in scope[status])
    if not phrases:
        return None
    return hashlib.sha256(ascii(phrases).encode()).hexdigest()[:12]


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
