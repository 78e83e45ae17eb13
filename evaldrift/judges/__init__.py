"""Judges of whether an answer's contexts support it, and the scores built on them."""

from collections.abc import MutableMapping

from evaldrift.judges.answer_scores import AnswerScores, score_answers
from evaldrift.judges.base import Answer, ClaudeOptions, Judge
from evaldrift.models import Encoder
from evaldrift.models.cache import DiskCache

__all__ = [
    "Answer",
    "AnswerScores",
    "ClaudeOptions",
    "Judge",
    "make_judge",
    "score_answers",
]


def make_judge(
    name: str,
    encoder: Encoder,
    *,
    claude: ClaudeOptions | None,
    cache: MutableMapping[str, str],
    disk: DiskCache | None = None,
) -> Judge:
    """Build the "embedding", "local" or "claude" judge.

    `cache` keeps Claude's replies, and `disk` keeps the outputs of the local judge's model.
    """
    # Most runs judge no answer, and these are slow to import.
    from evaldrift.judges.claude_judge import ClaudeJudge, HighStakesJudge
    from evaldrift.judges.embedding_judge import EmbeddingJudge
    from evaldrift.judges.local_judge import LocalJudge

    if name == "embedding":
        return EmbeddingJudge(encoder)
    if name == "local":
        return LocalJudge(encoder, disk)
    claude = claude or ClaudeOptions(api_key="")
    judge = ClaudeJudge(claude, cache)
    if claude.rows == "high-stakes":
        return HighStakesJudge(judge, LocalJudge(encoder, disk))
    return judge
