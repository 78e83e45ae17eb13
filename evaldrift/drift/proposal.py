"""Picking production queries for the eval set, and judging the result on other traffic."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from evaldrift.drift.charts import length_bin
from evaldrift.drift.coverage import measure_coverage
from evaldrift.drift.intents import DEFAULT_INTENTS, nearest_intents
from evaldrift.drift.picks import pick_for_gaps, pick_sample
from evaldrift.drift.verdict import overlap_of, verdict_of
from evaldrift.errors import InputError
from evaldrift.models import Encoder
from evaldrift.models.vectors import stream
from evaldrift.report import Interval, Proposal, Standing
from evaldrift.text.masking import mask_personal
from evaldrift.text.prepare import prepare
from evaldrift.text.words import word_count

_HELD_OUT = 1 / 3


@dataclass(frozen=True)
class RefreshOptions:
    count: int = 50
    strategy: str = "gaps"
    intents: Mapping[str, str] | None = None


def propose(
    evals: Sequence[str],
    traffic: Sequence[str],
    options: RefreshOptions,
    encoder: Encoder | None,
    seed: int,
) -> Proposal:
    if encoder is None or len(traffic) < 2:
        raise InputError("`refresh` needs a `model` and at least two production queries.")
    # Masked first: two queries that differ only in an address would be proposed as twins.
    shuffled = stream(seed, "holdout").permutation(np.array(sorted(traffic), dtype=object))
    prod = [mask_personal(text) for text in shuffled]
    ours, theirs = map(encoder.encode, prepare(evals, prod))
    held_out = max(int(len(prod) * _HELD_OUT), 1)
    offered, rng = theirs[held_out:], stream(seed, "picks")

    if options.strategy == "sample":
        rows = pick_sample(ours, offered, options.count, rng)
    else:
        lengths = [length_bin(word_count(text)) for text in [*evals, *prod[held_out:]]]
        classes = options.intents or DEFAULT_INTENTS
        intents = nearest_intents(np.vstack([ours, offered]), classes, encoder)
        strata = [np.array(lengths), np.unique(intents, return_inverse=True)[1]]
        rows = pick_for_gaps(ours, offered, options.count, rng, strata=strata)

    def standing(vectors: np.ndarray) -> Standing:
        found = measure_coverage(vectors, theirs[:held_out], stream(seed, "coverage"))
        uncovered = Interval(found.share, found.low, found.high)
        return Standing(verdict_of(found).value, overlap_of(found.share), uncovered)

    texts = [prod[held_out + row] for row in rows]
    return Proposal(texts, held_out, standing(ours), standing(np.vstack([ours, offered[rows]])))
