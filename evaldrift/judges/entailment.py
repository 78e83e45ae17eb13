"""The natural language inference model behind the local judge."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from evaldrift.embeddings.models import model_folder

LOCAL_MODEL = "cross-encoder/nli-deberta-v3-xsmall"

# Small batches stay in the processor's cache, and run a third faster than large ones.
_TOKENS_PER_BATCH = 640
_LONGEST_PAIR = 512

Pair = tuple[str, str]  # premise, hypothesis


@dataclass(frozen=True)
class Inference:
    entailment: float
    contradiction: float


class EntailmentModel:
    def __init__(self) -> None:
        from transformers import AutoModelForSequenceClassification, AutoTokenizer
        from transformers.utils import logging

        logging.disable_progress_bar()
        folder = model_folder(LOCAL_MODEL)
        self._tokenizer = AutoTokenizer.from_pretrained(folder)
        self._model = AutoModelForSequenceClassification.from_pretrained(folder).eval()

    def infer(self, pairs: Sequence[Pair]) -> list[Inference]:
        found: dict[Pair, Inference] = {}
        for batch in self._batches(pairs):
            found.update(zip(batch, self._run(batch), strict=True))
        return [found[pair] for pair in pairs]

    def _batches(self, pairs: Sequence[Pair]) -> Iterator[list[Pair]]:
        """Distinct pairs of like length together, so that little time goes on padding."""
        sized = sorted((len(self._tokenizer.tokenize(" ".join(p))), p) for p in set(pairs))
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
