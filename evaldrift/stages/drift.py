"""Does the eval set still represent production?"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime

import numpy as np

from evaldrift.checks import drift as checks
from evaldrift.checks.verdict import Verdict, overlap_of, verdict_of, verdict_of_overlap
from evaldrift.errors import InputError
from evaldrift.measures.coverage import Coverage, measure_coverage
from evaldrift.measures.distances import centroid_distance, length_distance, mix_distance
from evaldrift.measures.words import measure_words, word_count
from evaldrift.report import Check, Drift, Interval
from evaldrift.settings import Settings
from evaldrift.stages.charts import intent_bars, length_bars
from evaldrift.stages.inputs import Inputs
from evaldrift.stages.intents import intent_classes, nearest_intents, own_intents
from evaldrift.stages.sides import Side, embed
from evaldrift.stages.tools import Tools
from evaldrift.stages.topics import with_topics


@dataclass(frozen=True)
class Covered:
    """What the gate needs to weight its score by traffic."""

    evals: np.ndarray
    prod: np.ndarray
    coverage: Coverage


@dataclass(frozen=True)
class DriftOutcome:
    checks: list[Check] = field(default_factory=list)
    drift: Drift | None = None
    covered: Covered | None = None
    notes: list[str] = field(default_factory=list)


def judge_drift(evals: Side, prod: Side, settings: Settings, tools: Tools) -> DriftOutcome:
    all_ready = evals.vectors is not None and prod.vectors is not None
    evals, prod = embed(evals, prod, tools)
    notes: list[str] = []
    by_words = settings.verdict_from == "words"

    covered = centroid = words = length = None
    charts = {}
    if evals.vectors is not None and prod.vectors is not None:
        coverage = measure_coverage(evals.vectors, prod.vectors, tools.rng("coverage"))
        covered = Covered(evals.vectors, prod.vectors, coverage)
        centroid = centroid_distance(evals.vectors, prod.vectors, tools.rng("centroid"))
    if evals.texts and prod.texts:
        words = measure_words(evals.texts, prod.texts, tools.rng("words"))
        counts = [[word_count(text) for text in side] for side in (evals.texts, prod.texts)]
        length = length_distance(counts[0], counts[1], tools.rng("length"))
        charts["length"] = length_bars(*counts)
    elif by_words:
        raise InputError("`verdict-from: words` needs the queries' text, not only embeddings.")

    classes = intent_classes(settings.intents)
    intents = _intents(evals, prod, classes, settings, tools, all_ready, notes)
    intent = mix_distance(*intents, tools.rng("intent")) if intents else None
    if intents:
        charts["intent"] = intent_bars(*intents, public=set(classes))

    verdict, overlap, uncovered = Verdict.UNKNOWN, None, None
    if covered:
        found = covered.coverage
        verdict, overlap = verdict_of(found), overlap_of(found.share)
        uncovered = Interval(found.share, found.low, found.high)
    if by_words and words:
        verdict, overlap = verdict_of_overlap(words.jaccard), words.jaccard

    drift = Drift(
        verdict=verdict.value,
        eval_n=len(evals.positions),
        prod_n=len(prod.positions),
        prod_total=prod.total,
        overlap=overlap,
        uncovered=uncovered,
        jaccard=words.jaccard if words else None,
        jaccard_without_drift=words.without_drift if words else None,
        centroid_distance=centroid.statistic if centroid else None,
        length_distance=length.statistic if length else None,
        intent_distance=intent.statistic if intent else None,
        charts=charts,
    )
    if covered:
        drift = with_topics(drift, evals, prod, covered.coverage, settings, tools, notes)
    found_checks = [
        checks.check_overlap(
            drift, covered.coverage if covered else None, settings.threshold, by_words
        ),
        checks.check_words(words, by_words),
        checks.check_centroid(centroid, settings.max_centroid),
        checks.check_length(length, settings.max_length),
        checks.check_intent(intent, settings.max_intent),
    ]
    return DriftOutcome(found_checks, drift, covered, notes)


def judge_age(
    inputs: Inputs, setting: str, group: str, settings: Settings, now: datetime
) -> list[Check]:
    stats = inputs.stats.get(setting)
    newest = stats and (stats.last_time or stats.no_later_than)
    times = [time for time in (newest, inputs.uploaded.get(setting)) if time]
    if not times:
        return []
    check = checks.check_age(min(times), now, settings.max_age)
    if group != check.group:
        check = replace(check, name=f"{group}/age", group=group, title="Age of the reranker scores")
    return [check]


def _intents(
    evals: Side,
    prod: Side,
    classes: Mapping[str, str],
    settings: Settings,
    tools: Tools,
    all_ready: bool,
    notes: list[str],
) -> tuple[list[str], list[str]] | None:
    ours, theirs = own_intents(evals.labels), own_intents(prod.labels)
    if ours and theirs and settings.intents is None:
        return ours, theirs
    texts = [*evals.texts, *prod.texts] if evals.texts and prod.texts else None
    labels = None
    if texts and "intents" in (settings.claude_labels or ()):
        from evaldrift.judges.claude_labels import label_intents

        asked = label_intents(texts, classes, tools.claude(), tools.labels)
        # Two labellers would differ by themselves, which would read as drift.
        if None in asked:
            notes.append("Claude did not label every query, so the embedding model labelled all.")
        else:
            labels = [label for label in asked if label]
    if labels is None and tools.encoder and evals.vectors is not None and prod.vectors is not None:
        if not all_ready:
            labels = nearest_intents(
                np.vstack([evals.vectors, prod.vectors]), classes, tools.encoder
            )
        elif texts and settings.intents:  # The user's vectors may come from another model.
            labels = nearest_intents(tools.encoder.encode(texts), classes, tools.encoder)
    n = len(evals.positions)
    return (labels[:n], labels[n:]) if labels else None
