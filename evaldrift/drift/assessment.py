"""Measure both sides, and hand the measures to their checks."""

from dataclasses import dataclass, field

from evaldrift.drift import checks
from evaldrift.drift.charts import intent_bars, length_bars
from evaldrift.drift.checks import DriftOptions
from evaldrift.drift.coverage import measure_coverage
from evaldrift.drift.distances import measure_distances
from evaldrift.drift.intents import DEFAULT_INTENTS, with_intents
from evaldrift.drift.missing import with_topics
from evaldrift.drift.sides import Side, embed
from evaldrift.drift.verdict import Verdict, overlap_of, verdict_of, verdict_of_overlap
from evaldrift.drift.weighting import Covered
from evaldrift.errors import InputError
from evaldrift.judges.claude_labels import Labeller
from evaldrift.models import Encoder
from evaldrift.models.vectors import stream
from evaldrift.report import Check, Drift, Interval
from evaldrift.text.words import measure_words


@dataclass(frozen=True)
class DriftOutcome:
    checks: list[Check] = field(default_factory=list)
    drift: Drift | None = None
    covered: Covered | None = None
    notes: list[str] = field(default_factory=list)


def judge_drift(
    evals: Side,
    prod: Side,
    options: DriftOptions,
    encoder: Encoder | None,
    seed: int,
    labeller: Labeller | None = None,
) -> DriftOutcome:
    notes: list[str] = []
    foreign = evals.vectors is not None and prod.vectors is not None
    evals, prod = embed(evals, prod, encoder)
    by_words = options.verdict_from == "words"
    if by_words and not (evals.texts and prod.texts):
        raise InputError("`verdict-from: words` needs the queries' text, not only embeddings.")
    evals, prod = with_intents(
        evals, prod, options.intents, encoder, labeller, notes, foreign_vectors=foreign
    )

    covered = coverage = words = overlap = uncovered = None
    verdict, charts = Verdict.UNKNOWN, {}
    if evals.vectors is not None and prod.vectors is not None:
        coverage = measure_coverage(evals.vectors, prod.vectors, stream(seed, "coverage"))
        covered = Covered(evals.vectors, prod.vectors, coverage, seed)
        verdict, overlap = verdict_of(coverage), overlap_of(coverage.share)
        uncovered = Interval(coverage.share, coverage.low, coverage.high)
    if evals.texts and prod.texts:
        words = measure_words(evals.texts, prod.texts, stream(seed, "words"))
        if by_words:
            verdict, overlap = verdict_of_overlap(words.jaccard), words.jaccard
    if evals.lengths and prod.lengths:
        charts["length"] = length_bars(evals.lengths, prod.lengths)
    if evals.intents and prod.intents:
        public = set(options.intents or DEFAULT_INTENTS)
        charts["intent"] = intent_bars(evals.intents, prod.intents, public=public)

    distances = measure_distances(evals, prod, seed)
    sizes = {name: distance.statistic for name, distance in distances.items()}
    drift = Drift(
        verdict=verdict.value,
        eval_n=len(evals.positions),
        prod_n=len(prod.positions),
        prod_total=prod.total,
        overlap=overlap,
        uncovered=uncovered,
        jaccard=words.jaccard if words else None,
        jaccard_without_drift=words.without_drift if words else None,
        centroid_distance=sizes.get("centroid"),
        length_distance=sizes.get("length"),
        intent_distance=sizes.get("intent"),
        charts=charts,
    )
    if coverage:
        drift = with_topics(drift, evals, prod, coverage, options, labeller, seed, notes)
    found = [
        checks.check_overlap(drift, coverage, options.threshold, by_words),
        checks.check_words(words, by_words),
        *checks.check_distances(distances, options),
    ]
    return DriftOutcome(found, drift, covered, notes)
