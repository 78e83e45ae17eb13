"""Picking production queries for the eval set, and judging the result on other traffic."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evaldrift.checks.verdict import overlap_of, verdict_of
from evaldrift.embeddings.prepare import prepare
from evaldrift.errors import InputError
from evaldrift.masking import mask_personal
from evaldrift.measures.coverage import Coverage, measure_coverage
from evaldrift.measures.picks import pick_for_gaps, pick_sample
from evaldrift.measures.words import word_count
from evaldrift.settings import Settings
from evaldrift.stages.charts import length_bin
from evaldrift.stages.intents import intent_classes, nearest_intents
from evaldrift.stages.tools import Tools

_HELD_OUT = 1 / 3


@dataclass(frozen=True)
class Reading:
    verdict: str
    overlap: float
    coverage: Coverage


@dataclass(frozen=True)
class Proposal:
    texts: list[str]
    held_out: int
    before: Reading
    after: Reading


def propose(
    evals: Sequence[str], traffic: Sequence[str], settings: Settings, tools: Tools
) -> Proposal:
    if tools.encoder is None or len(traffic) < 2:
        raise InputError("`refresh` needs a `model` and at least two production queries.")
    # Masked first: two queries that differ only in an address would be proposed as twins.
    shuffled = tools.rng("holdout").permutation(np.array(sorted(traffic), dtype=object))
    prod = [mask_personal(text) for text in shuffled]
    ours, theirs = map(tools.encoder.encode, prepare(evals, prod))
    held_out = max(int(len(prod) * _HELD_OUT), 1)
    offered, rng = theirs[held_out:], tools.rng("picks")

    if settings.strategy == "sample":
        rows = pick_sample(ours, offered, settings.count, rng)
    else:
        lengths = [length_bin(word_count(text)) for text in [*evals, *prod[held_out:]]]
        classes = intent_classes(settings.intents)
        intents = nearest_intents(np.vstack([ours, offered]), classes, tools.encoder)
        strata = [np.array(lengths), np.unique(intents, return_inverse=True)[1]]
        rows = pick_for_gaps(ours, offered, settings.count, rng, strata=strata)

    def reading(vectors: np.ndarray) -> Reading:
        found = measure_coverage(vectors, theirs[:held_out], tools.rng("coverage"))
        return Reading(verdict_of(found).value, overlap_of(found.share), found)

    texts = [prod[held_out + row] for row in rows]
    return Proposal(texts, held_out, reading(ours), reading(np.vstack([ours, offered[rows]])))
