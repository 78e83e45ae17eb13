"""The eval set and production, side by side: texts, labels and vectors."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from evaldrift.errors import InputError
from evaldrift.models import Encoder
from evaldrift.models.vectors import stream
from evaldrift.records import EvalSet, Traffic
from evaldrift.text.prepare import prepare
from evaldrift.text.words import word_count


@dataclass(frozen=True)
class Side:
    positions: Sequence[int]
    total: int  # queries that these rows stand for
    texts: Sequence[str] | None = None
    labels: Sequence[str | None] = ()
    vectors: np.ndarray | None = None
    intents: Sequence[str] | None = None

    @cached_property
    def lengths(self) -> list[int] | None:
        return list(map(word_count, self.texts)) if self.texts else None


def eval_side(evals: EvalSet | None, vectors: np.ndarray | None) -> Side | None:
    if evals:
        texts, labels = [q.text for q in evals.queries], [q.label for q in evals.queries]
        return Side(range(len(texts)), len(texts), texts, labels, vectors)
    return None if vectors is None else Side(range(len(vectors)), len(vectors), vectors=vectors)


def prod_side(
    traffic: Traffic | None, vectors: np.ndarray | None, sample_size: int, seed: int
) -> Side | None:
    """`vectors` has a row per query read, before the window and the sample."""
    if traffic:
        chosen = None if vectors is None else vectors[list(traffic.positions)]
        return Side(traffic.positions, traffic.in_window, traffic.texts, traffic.labels, chosen)
    if vectors is not None:
        rows = np.sort(stream(seed, "sample").permutation(len(vectors))[:sample_size])
        return Side(rows.tolist(), len(vectors), vectors=vectors[rows])
    return None


def embed(evals: Side, prod: Side, encoder: Encoder | None) -> tuple[Side, Side]:
    """Fill in the vectors that the user did not bring, if there is a model."""
    bare = [side for side in (evals, prod) if side.vectors is None]
    if bare and encoder:
        texts = [list(side.texts or ()) for side in bare]
        # Ready-made vectors come from raw text, so the other side must stay raw to match.
        prepared = prepare(*texts) if len(bare) == 2 else texts
        vectors = encoder.encode([text for side in prepared for text in side])
        if evals.vectors is None:
            evals = replace(evals, vectors=vectors[: len(evals.positions)])
        if prod.vectors is None:
            prod = replace(prod, vectors=vectors[-len(prod.positions) :])
    widths = [side.vectors.shape[1] for side in (evals, prod) if side.vectors is not None]
    if len(widths) == 1:
        raise InputError("Only one side has embeddings. Give the other's too, or set `model`.")
    if len(set(widths)) > 1:
        raise InputError(
            f"Eval embeddings have {widths[0]} dimensions and production's have {widths[1]}. "
            "Make both with one model, or set `model` to the one that made the .npy file."
        )
    return evals, prod
