"""Measure both sides, and hand the measures to their checks."""

import hashlib
from dataclasses import dataclass, field, replace

from evaldrift.drift import checks
from evaldrift.drift.charts import intent_bars, length_bars
from evaldrift.drift.checks import DriftOptions
from evaldrift.drift.coverage import LEVEL, Cover
from evaldrift.drift.distances import measure_distances
from evaldrift.drift.entries import entries_of, excused_share, missing_topics, retired_topics
from evaldrift.drift.intents import DEFAULT_INTENTS, with_intents
from evaldrift.drift.ledger import Ledger, take_stock
from evaldrift.drift.sides import Side
from evaldrift.drift.verdict import Verdict, overlap_of, verdict_of, verdict_of_overlap
from evaldrift.drift.weighting import Covered
from evaldrift.errors import InputError
from evaldrift.judges.claude_labels import Labeller, name_topics
from evaldrift.models import Encoder
from evaldrift.models.vectors import stream
from evaldrift.report import Check, Drift, Interval
from evaldrift.text.words import measure_words
from evaldrift.wording import queries

_NAMED_BY_CLAUDE = 30  # the largest missing topics


@dataclass(frozen=True)
class DriftOutcome:
    checks: list[Check] = field(default_factory=list)
    drift: Drift | None = None
    notes: list[str] = field(default_factory=list)
    ledger: Ledger | None = None  # only where there is an uncovered share
    covered: Covered | None = None


def judge_drift(
    evals: Side,
    prod: Side,
    options: DriftOptions,
    encoder: Encoder | None,
    seed: int,
    labeller: Labeller | None = None,
    doubt: str | None = None,
) -> DriftOutcome:
    """`doubt` says why the log cannot speak for today's traffic. It cannot earn a green then."""
    notes: list[str] = []
    by_words = options.verdict_from == "words"
    if by_words and not (evals.texts and prod.texts):
        raise InputError("`verdict-from: words` needs the queries' text, not only embeddings.")
    foreign = evals.vectors is not None and prod.vectors is not None
    if ledger := take_stock(evals, prod, options.scope, encoder, seed):
        evals, prod = ledger.evals, ledger.prod
    evals, prod = with_intents(
        evals, prod, options.intents, encoder, labeller, notes, foreign_vectors=foreign
    )
    words = None
    if evals.texts and prod.texts:
        words = measure_words(evals.texts, prod.texts, stream(seed, "words"))
    distances = measure_distances(evals, prod, seed)
    sizes = {name: distance.statistic for name, distance in distances.items()}
    drift = Drift(
        verdict=Verdict.UNKNOWN.value,
        eval_n=len(evals.positions),
        prod_n=len(prod.positions),
        prod_total=prod.total,
        jaccard=words.jaccard if words else None,
        jaccard_without_drift=words.without_drift if words else None,
        centroid_distance=sizes.get("centroid"),
        length_distance=sizes.get("length"),
        intent_distance=sizes.get("intent"),
    )
    if evals.lengths and prod.lengths:
        drift.charts["length"] = length_bars(evals.lengths, prod.lengths)
    if evals.intents and prod.intents:
        public = set(options.intents or DEFAULT_INTENTS)
        drift.charts["intent"] = intent_bars(evals.intents, prod.intents, public=public)

    judged, step = drift, None
    if ledger and ledger.coverage.estimate:
        ledger = _named_by_claude(ledger, labeller, notes)
        judged = _with_ledger(drift, ledger, options, seed)
    if by_words and words:
        verdict = verdict_of_overlap(words.jaccard).value
        judged = replace(judged, verdict=verdict, overlap=words.jaccard)
    elif ledger and not ledger.coverage.estimate:
        known = queries(int(ledger.coverage.in_scope.sum()), "production ")
        judged = replace(drift, unknown_because=f"{known} are too few to show their topics")
        step = f"To get a verdict, give about {queries(ledger.coverage.wanted_rows, 'more ')}."
    is_red = judged.overlap is not None and judged.overlap < options.threshold
    if doubt and (ledger or by_words) and not is_red:
        judged, step = replace(drift, unknown_because=doubt), None

    found = [
        checks.check_overlap(judged, options, step),
        checks.check_words(words, by_words),
        *checks.check_distances(distances, options),
    ]
    if not (ledger and judged.uncovered):
        return DriftOutcome(found, judged, notes)
    covered = Covered(*ledger.vectors, ledger.coverage, seed, evals.positions, evals.total)
    return DriftOutcome(found, judged, notes, ledger, covered)


def _with_ledger(drift: Drift, ledger: Ledger, options: DriftOptions, seed: int) -> Drift:
    found, entries = ledger.coverage.estimate, entries_of(ledger, quote=options.show_examples)
    assert found
    phrases = sorted((status.value, x) for status, own in options.scope.items() for x in own)
    return replace(
        drift,
        verdict=verdict_of(ledger.coverage).value,
        overlap=overlap_of(found.share),
        uncovered=Interval(found.share, found.low, found.high),
        topics=missing_topics(entries),
        retired_topics=retired_topics(ledger, seed),
        ledger=entries,
        scattered=found.scattered,
        interval_level=LEVEL,
        out_of_scope=ledger.coverage.out_of_scope,
        excused=excused_share(ledger),
        scope=hashlib.sha256(ascii(phrases).encode()).hexdigest()[:12] if phrases else None,
    )


def _named_by_claude(ledger: Ledger, labeller: Labeller | None, notes: list[str]) -> Ledger:
    texts = ledger.prod.texts
    missing = [account for account in ledger.accounts if account.status is Cover.MISSING]
    if not (texts and missing and labeller and "topics" in labeller.jobs):
        return ledger
    missing = missing[:_NAMED_BY_CLAUDE]
    groups = [[texts[row] for row in account.prod_rows] for account in missing]
    asked = name_topics(groups, labeller.options, labeller.cache, notes)
    if None in asked:
        notes.append("Claude did not name every topic; the others are named from their words.")
    return ledger.renamed({x.name: name for x, name in zip(missing, asked, strict=True) if name})
