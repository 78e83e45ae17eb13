"""Put the eval set and production into one shape, a `Side`, and embed their queries."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from evaldrift.errors import InputError
from evaldrift.models import Encoder
from evaldrift.models.vectors import random_generator
from evaldrift.records import EvalSet, Traffic
from evaldrift.text.masking import mask_personal
from evaldrift.text.prepare import as_asked, prepare
from evaldrift.text.words import word_count

T = TypeVar("T")


@dataclass(frozen=True)
class Side:
    positions: Sequence[int]  # of these rows among all the queries that were read
    total: int  # queries that these rows stand for
    texts: Sequence[str] | None = None
    labels: Sequence[str | None] = ()
    vectors: np.ndarray | None = None
    intents: Sequence[str] | None = None
    ids: Sequence[str] = ()  # of eval queries
    users: Sequence[str | None] | None = None
    times: Sequence[float | None] = ()
    is_private: bool = True  # whether these may be users' queries
    languages: Sequence[str] = ()  # this and the next are filled in by `kinds.py`
    forms: Sequence[str] = ()

    @cached_property
    def asked(self) -> Sequence[str]:
        """The queries without any prompt that the app put around them."""
        return as_asked(self.texts or ())

    @cached_property
    def quotable_texts(self) -> list[str]:
        """The queries as a report may quote them. It is empty if none may be."""
        return [] if self.is_private else list(map(mask_personal, self.texts or ()))

    @cached_property
    def lengths(self) -> list[int] | None:
        return list(map(word_count, self.asked)) if self.texts else None

    def only(self, rows: np.ndarray) -> "Side":
        """Return some of production's rows as a side of their own."""

        def chosen(values: Sequence[T] | None) -> list[T]:
            return [values[row] for row in rows] if values else []

        return Side(
            chosen(self.positions),
            len(rows),
            chosen(self.texts),
            vectors=None if self.vectors is None else self.vectors[rows],
            users=chosen(self.users),
            times=chosen(self.times),
            languages=chosen(self.languages),
            forms=chosen(self.forms),
        )


NO_EVAL_SET = Side((), 0, texts=(), is_private=False)


def eval_side(
    evals: EvalSet | None,
    vectors: np.ndarray | None,
    ids: Sequence[str] = (),
    rows: Sequence[int] | None = None,
) -> Side | None:
    """`rows` are the positions of the queries that count, and `ids` name all of them."""
    if evals is None and vectors is None:
        return None
    total = len(evals.queries) if evals else len(vectors)  # type: ignore[arg-type]
    rows = range(total) if rows is None else rows
    kept = [evals.queries[i] for i in rows] if evals else []
    return Side(
        rows,
        total,
        [query.question for query in kept] or None,
        [query.label for query in kept],
        None if vectors is None else vectors[list(rows)],
        ids=[ids[i] if ids else str(i) for i in rows],
        is_private=evals is None or evals.may_be_log,
    )


def prod_side(
    traffic: Traffic | None, vectors: np.ndarray | None, sample_size: int, seed: int
) -> Side | None:
    """`vectors` has a row per query read, before the window and the sample."""
    if traffic:
        chosen = None if vectors is None else vectors[list(traffic.positions)]
        side = Side(traffic.positions, traffic.in_window, traffic.texts, traffic.labels, chosen)
        return replace(side, users=traffic.users, times=traffic.times)
    if vectors is not None:
        rows = np.sort(random_generator(seed, "sample").permutation(len(vectors))[:sample_size])
        return Side(rows.tolist(), len(vectors), vectors=vectors[rows])
    return None


def side_before_window(traffic: Traffic | None, vectors: np.ndarray | None) -> Side | None:
    """`vectors` are as for `prod_side`."""
    earlier = traffic.before_window if traffic else None
    if earlier is None:
        return None
    chosen = None if vectors is None else vectors[list(earlier.positions)]
    side = Side(earlier.positions, len(earlier.texts), earlier.texts, vectors=chosen)
    return replace(side, users=earlier.users, times=earlier.times)


def embed(
    evals: Side, prod: Side, encoder: Encoder | None, phrases: Sequence[str] = ()
) -> tuple[Side, Side, np.ndarray]:
    """Fill in the vectors that the user did not bring, and embed `phrases` as the queries are."""
    sides = [evals, prod]
    to_embed = [number for number, side in enumerate(sides) if side.vectors is None]
    phrase_vectors = np.empty((0, 0), dtype=np.float32)
    if encoder and (to_embed or phrases):
        texts = [list(sides[number].texts or ()) for number in to_embed]
        if len(to_embed) == 2:
            parts = prepare(*texts, extra=phrases)
        else:
            # Ready-made vectors come from raw text, so everything else must stay raw to match.
            parts = [*texts, list(phrases)]
        vectors = encoder.encode([text for part in parts for text in part])
        ends = np.cumsum([len(part) for part in parts[:-1]], dtype=int)
        *side_vectors, phrase_vectors = np.split(vectors, ends)
        for number, own in zip(to_embed, side_vectors, strict=True):
            sides[number] = replace(sides[number], vectors=own)
    widths = [side.vectors.shape[1] for side in sides if side.vectors is not None]
    if len(widths) == 1:
        raise InputError("Only one side has embeddings. Give the other's too, or set `model`.")
    if len(set(widths)) > 1:
        raise InputError(
            f"Eval embeddings have {widths[0]} dimensions and production's have {widths[1]}. "
            "Make both with one model, or set `model` to the one that made the .npy file."
        )
    if widths and phrases and phrase_vectors.shape[1] != widths[0]:
        raise InputError("The `scope` file needs `model` to be the one that made the embeddings.")
    return sides[0], sides[1], phrase_vectors
