"""The sentence-transformers encoder."""

from collections.abc import Sequence

import numpy as np

from evaldrift.embeddings.models import model_folder


class ModelEncoder:
    def __init__(self, name: str) -> None:
        from sentence_transformers import SentenceTransformer

        self._model = SentenceTransformer(str(model_folder(name)), device="cpu")

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        row = {text: i for i, text in enumerate(dict.fromkeys(texts))}
        vectors = self._model.encode(list(row), batch_size=64, normalize_embeddings=True)
        return np.asarray(vectors, dtype=np.float32)[[row[text] for text in texts]]
