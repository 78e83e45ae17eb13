"""What every judge takes and returns."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol

# A claim counts as supported from this score up, whichever judge gave it.
SUPPORTED = 0.5


@dataclass(frozen=True)
class Answer:
    question: str
    answer: str
    contexts: tuple[str, ...]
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


class Judge(Protocol):
    identity: str  # changes whenever scores stop being comparable
    caveat: str  # what it cannot see, for the report

    def judge(self, cases: Sequence[ClaimSet]) -> list[ClaimScores]: ...


@dataclass(frozen=True)
class ClaudeOptions:
    api_key: str = field(repr=False)
    model: str = "claude-haiku-5-5"
    rows: Literal["all", "high-stakes"] = "all"
    max_calls: int = 1000
    deadline: float = 600.0  # seconds
