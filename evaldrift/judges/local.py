"""The default judge: an entailment model reads each claim beside its evidence."""

from collections.abc import Sequence

from evaldrift.embeddings import Encoder
from evaldrift.judges.base import Case, Verdict
from evaldrift.judges.entailment import LOCAL_MODEL, EntailmentModel
from evaldrift.judges.evidence import ContextIndex
from evaldrift.judges.vectors import embed_groups, fingerprint
from evaldrift.measures.claims import plain
from evaldrift.measures.sentences import split_sentences


class LocalJudge:
    noisy = False
    caveat = (
        "The local judge reads English only, a few sentences at a time: it cannot follow "
        "arithmetic or long reasoning, and can miss a small addition to a supported sentence."
    )

    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder
        self.identity = f"local/1 {LOCAL_MODEL} encoder {fingerprint(encoder)}"

    def judge(self, cases: Sequence[Case]) -> list[Verdict]:
        texts = [
            [*map(plain, case.claims), *(s for c in case.contexts for s in split_sentences(c))]
            for case in cases
        ]
        pairs = []
        for case, text, vectors in zip(
            cases, texts, embed_groups(texts, self._encoder), strict=True
        ):
            count = len(case.claims)
            index = ContextIndex(text[count:], vectors[count:])
            pairs += [(index.find(text[i], vectors[i]).passage, text[i]) for i in range(count)]
        found = iter(EntailmentModel().infer(pairs))
        return [Verdict(tuple(next(found).entailment for _ in case.claims)) for case in cases]
