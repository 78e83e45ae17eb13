"""The eval set and production, side by side: texts, labels and vectors."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from evaldrift.embeddings.prepare import prepare
from evaldrift.errors import InputError
from evaldrift.settings import Settings
from evaldrift.stages.inputs import Inputs
from evaldrift.stages.tools import Tools


@dataclass(frozen=True)
class Side:
    positions: Sequence[int]
    texts: Sequence[str] | None
    labels: Sequence[str | None]
    vectors: np.ndarray | None
    total: int  # queries that these rows stand for


def eval_side(inputs: Inputs) -> Side | None:
    if inputs.eval_set:
        queries = inputs.eval_set.queries
        texts, labels = [q.text for q in queries], [q.label for q in queries]
        return Side(range(len(texts)), texts, labels, inputs.eval_vectors, len(texts))
    if inputs.eval_vectors is not None:
        n = len(inputs.eval_vectors)
        return Side(range(n), None, [], inputs.eval_vectors, n)
    return None


def prod_side(inputs: Inputs, settings: Settings, tools: Tools) -> Side | None:
    traffic, vectors = inputs.traffic, inputs.prod_vectors
    if traffic:
        chosen = None if vectors is None else vectors[list(traffic.positions)]
        return Side(traffic.positions, traffic.texts, traffic.labels, chosen, traffic.in_window)
    if vectors is not None:
        rows = np.sort(tools.rng("sample").permutation(len(vectors))[: settings.sample_size])
        return Side(rows.tolist(), None, [], vectors[rows], len(vectors))
    return None


def embed(evals: Side, prod: Side, tools: Tools) -> tuple[Side, Side]:
    """Fill in the vectors that the user did not bring, if there is a model."""
    bare = [side for side in (evals, prod) if side.vectors is None]
    if bare and tools.encoder:
        texts = [list(side.texts or ()) for side in bare]
        # Ready-made vectors come from raw text, so the other side must stay raw to match.
        prepared = prepare(*texts) if len(bare) == 2 else texts
        vectors = tools.encoder.encode([text for side in prepared for text in side])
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
