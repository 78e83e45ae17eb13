"""What the judges share: the types that they take and return, and their use of the encoder."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Literal, Protocol

import numpy as np

from evaldrift.models import Encoder

# A claim counts as supported from this score up, whichever judge gave it.
SUPPORTED = 0.5
# Batching moves a model's sixth decimal, which must not read as a change in an answer.
DECIMALS = 4
_LEAST_CHANCE = 0.001  # This keeps log odds finite.
_TEXTS_PER_CALL = 20_000


@dataclass(frozen=True)
class Answer:
    question: str
    answer: str
    contexts: tuple[str, ...] | None  # None if faithfulness is not to be judged
    reference_contexts: tuple[str, ...] | None = None
    high_stakes: bool = False


@dataclass(frozen=True, order=True)
class ClaimSet:
    """An answer ready to be judged. It has at least one claim and one context with words in it."""

    contexts: tuple[str, ...]
    question: str
    claims: tuple[str, ...]
    high_stakes: bool = False


@dataclass(frozen=True)
class ClaimScores:
    """A score from 0 to 1 per claim, or the reason for having none, which holds no user text.

    A score of None marks a sentence that the judge found only to decline to answer.
    """

    scores: tuple[float | None, ...] = ()
    passages: tuple[str, ...] = ()  # what each claim was checked against, unless it was everything
    unscored: str | None = None


@dataclass(frozen=True, order=True)
class ExpectedAnswer:
    """An answer and its references. Any one of them is right, and with none a refusal is."""

    question: str
    answer: str
    references: tuple[str, ...]
    high_stakes: bool = False


@dataclass(frozen=True)
class Correctness:
    """A score from 0 to 1, or the reason for having none, which holds no user text."""

    score: float | None = None
    unscored: str | None = None


class Judge(Protocol):
    identity: str  # changes whenever scores stop being comparable
    caveat: str  # what it cannot see, for the report

    def judge(self, cases: Sequence[ClaimSet]) -> list[ClaimScores]: ...

    def judge_correctness(self, cases: Sequence[ExpectedAnswer]) -> list[Correctness]: ...


@dataclass(frozen=True)
class ClaudeOptions:
    api_key: str = field(repr=False)
    model: str = "claude-haiku-5-5"
    rows: Literal["all", "high-stakes"] = "all"
    max_calls: int = 1000
    deadline: float = 600.0  # seconds


def log_odds(chance: float) -> float:
    chance = min(max(chance, _LEAST_CHANCE), 1 - _LEAST_CHANCE)
    return math.log(chance / (1 - chance))


def embed_groups(groups: Iterable[Sequence[str]], encoder: Encoder) -> Iterator[np.ndarray]:
    """Yield one matrix per group, with a row per text.

    Many groups share a call to the encoder, but a whole run's vectors are never held at once.
    """
    pending: list[Sequence[str]] = []
    count = 0
    for group in groups:
        pending.append(group)
        count += len(group)
        if count >= _TEXTS_PER_CALL:
            yield from _embed(pending, encoder)
            pending, count = [], 0
    yield from _embed(pending, encoder)


def _embed(groups: Sequence[Sequence[str]], encoder: Encoder) -> list[np.ndarray]:
    texts = list(chain.from_iterable(groups))
    vectors = encoder.encode(texts) if texts else np.zeros((0, 0), dtype=np.float32)
    return np.split(vectors, np.cumsum([len(group) for group in groups], dtype=int))[:-1]


def encoder_identity(encoder: Encoder) -> str:
    """Identify a model by the largest dimensions of one vector, which rounding cannot change."""
    vector = encoder.encode(["Which model wrote this vector?"])[0]
    return "-".join(str(dimension) for dimension in sorted(np.argsort(-np.abs(vector))[:4]))
