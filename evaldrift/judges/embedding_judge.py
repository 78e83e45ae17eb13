"""The fast judge: a claim is supported if some chunk of its contexts is similar to it."""

from collections.abc import Iterator, Sequence

import numpy as np

from evaldrift.judges.base import (
    SUPPORTED,
    ClaimScores,
    ClaimSet,
    Correctness,
    ExpectedAnswer,
    embed_groups,
    encoder_identity,
)
from evaldrift.judges.citations import without_citations
from evaldrift.judges.correctness import judge_locally
from evaldrift.models import Encoder
from evaldrift.text.sentences import split_sentences

_LEAST_COSINE = 0.55
# One fact is lost in the vector of a longer chunk.
_CHUNK_CHARACTERS = 300


class EmbeddingJudge:
    caveat = (
        "The embedding judge measures similarity alone: it cannot see a changed number, date or "
        'name, or an added "not".'
    )

    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder
        self.identity = f"embedding/2 encoder {encoder_identity(encoder)}"

    def judge(self, cases: Sequence[ClaimSet]) -> list[ClaimScores]:
        texts = [[*map(without_citations, case.claims), *_chunks(case.contexts)] for case in cases]
        verdicts = []
        for case, case_texts, vectors in zip(
            cases, texts, embed_groups(texts, self._encoder), strict=True
        ):
            claim_count = len(case.claims)
            cosines = vectors[:claim_count] @ vectors[claim_count:].T
            # This scale puts `_LEAST_COSINE` at the score from which a claim is supported.
            scores = np.interp(cosines.max(axis=1), [0, _LEAST_COSINE, 1], [0, SUPPORTED, 1])
            nearest = tuple(case_texts[claim_count + chunk] for chunk in cosines.argmax(axis=1))
            verdicts.append(ClaimScores(tuple(scores.tolist()), nearest))
        return verdicts

    def judge_correctness(self, cases: Sequence[ExpectedAnswer]) -> list[Correctness]:
        return judge_locally(cases, self._encoder, None)


def _chunks(contexts: Sequence[str]) -> Iterator[str]:
    for context in contexts:
        chunk = ""
        for sentence in split_sentences(context):
            if chunk and len(chunk) + len(sentence) > _CHUNK_CHARACTERS:
                yield chunk
                chunk = ""
            chunk = f"{chunk} {sentence}".lstrip()
        if chunk:
            yield chunk
