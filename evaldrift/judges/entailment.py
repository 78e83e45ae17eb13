"""The natural language inference model behind the local judge."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from evaldrift.models.hub import model_folder, quietly

LOCAL_MODEL = "cross-encoder/nli-deberta-v3-xsmall"

# Small batches stay in the processor's cache, and run a third faster than large ones.
_TOKENS_PER_BATCH = 640
_LONGEST_PAIR = 512

Pair = tuple[str, str]  # premise, hypothesis


@dataclass(frozen=True)
class Inference:
    entailment: float
    contradiction: float


_IDENTICAL = Inference(entailment=1.0, contradiction=0.0)


class EntailmentModel:
    """It loads on first use, and reads no pair twice."""

    def __init__(self) -> None:
        self._known: dict[Pair, Inference] = {}

    def infer(self, pairs: Sequence[Pair]) -> list[Inference]:
        self._known.update({pair: _IDENTICAL for pair in pairs if pair[0] == pair[1]})
        for batch in self._batches(set(pairs) - self._known.keys()):
            self._known.update(zip(batch, self._run(batch), strict=True))
        return [self._known[pair] for pair in pairs]

    def _batches(self, pairs: set[Pair]) -> Iterator[list[Pair]]:
        """Pairs of like length together, so that little time goes on padding."""
        sized = sorted((len(self._tokenizer.tokenize(" ".join(p))), p) for p in pairs)
        batch: list[Pair] = []
        for tokens, pair in sized:
            if batch and tokens * (len(batch) + 1) > _TOKENS_PER_BATCH:
                yield batch
                batch = []
            batch.append(pair)
        if batch:
            yield batch

    def _run(self, batch: Sequence[Pair]) -> list[Inference]:
        import torch

        inputs = self._tokenizer(
            [premise for premise, _ in batch],
            [hypothesis for _, hypothesis in batch],
            padding=True,
            truncation=True,
            max_length=_LONGEST_PAIR,
            return_tensors="pt",
        )
        with torch.inference_mode():
            rows = self._model(**inputs).logits.softmax(dim=1).tolist()
        column = self._model.config.label2id
        return [Inference(row[column["entailment"]], row[column["contradiction"]]) for row in rows]

    @cached_property
    def _tokenizer(self) -> Any:
        from transformers import AutoTokenizer

        return AutoTokenizer.from_pretrained(model_folder(LOCAL_MODEL))

    @cached_property
    def _model(self) -> Any:
        from transformers import AutoModelForSequenceClassification

        folder = model_folder(LOCAL_MODEL)
        with quietly():
            return AutoModelForSequenceClassification.from_pretrained(folder).eval()
