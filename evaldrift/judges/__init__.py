"""Judges of whether an answer's contexts support it, and the scores built on them."""

from collections.abc import MutableMapping

from evaldrift.embeddings import Encoder
from evaldrift.errors import InputError
from evaldrift.judges.base import Answer, ClaudeOptions, Judge
from evaldrift.judges.claude import ClaudeJudge, HighStakesJudge
from evaldrift.judges.embedding import EmbeddingJudge
from evaldrift.judges.entailment import LOCAL_MODEL
from evaldrift.judges.local import LocalJudge
from evaldrift.judges.scoring import AnswerScores, score_answers

__all__ = [
    "DEFAULT_FLOORS",
    "LOCAL_MODEL",
    "Answer",
    "AnswerScores",
    "ClaudeOptions",
    "Judge",
    "make_judge",
    "score_answers",
]

# For cluster means. docs/generation.md shows how often good and bad clusters pass them.
DEFAULT_FLOORS: dict[str, float] = {
    "faithfulness": 0.6,
    "support": 0.5,
    "answer_relevance": 0.15,
    "context_recall": 0.7,
    "context_precision": 0.2,
    "answered": 0.7,
}


def make_judge(
    name: str, encoder: Encoder, *, claude: ClaudeOptions | None, cache: MutableMapping[str, str]
) -> Judge:
    if name == "embedding":
        return EmbeddingJudge(encoder)
    if name == "local":
        return LocalJudge(encoder)
    if name != "claude":
        raise InputError('"judge" must be embedding, local or claude.')
    if claude is None or not claude.api_key.strip():
        raise InputError('The claude judge needs a key. Set "anthropic-api-key" from a secret.')
    judge = ClaudeJudge(claude, cache)
    return HighStakesJudge(judge, LocalJudge(encoder)) if claude.rows == "high-stakes" else judge
