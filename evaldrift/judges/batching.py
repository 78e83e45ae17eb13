"""Embed many answers' texts in few calls, without holding a whole run's vectors."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

import numpy as np

from evaldrift.models import Encoder

_TEXTS_PER_CALL = 20_000


def embed_groups(groups: Iterable[Sequence[str]], encoder: Encoder) -> Iterator[np.ndarray]:
    """One matrix per group, with a row per text."""
    held: list[Sequence[str]] = []
    count = 0
    for group in groups:
        held.append(group)
        count += len(group)
        if count >= _TEXTS_PER_CALL:
            yield from _embed(held, encoder)
            held, count = [], 0
    yield from _embed(held, encoder)


def _embed(groups: Sequence[Sequence[str]], encoder: Encoder) -> list[np.ndarray]:
    texts = list(chain.from_iterable(groups))
    vectors = encoder.encode(texts) if texts else np.zeros((0, 0), dtype=np.float32)
    return np.split(vectors, np.cumsum([len(group) for group in groups], dtype=int))[:-1]


def encoder_identity(encoder: Encoder) -> str:
    """Tells models apart by the largest dimensions of one vector, which rounding cannot move."""
    vector = encoder.encode(["Which model wrote this vector?"])[0]
    return "-".join(str(dimension) for dimension in sorted(np.argsort(-np.abs(vector))[:4]))
