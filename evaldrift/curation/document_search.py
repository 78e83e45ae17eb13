"""Search the team's documents for a query, by meaning and by words together."""

from collections.abc import Sequence

import numpy as np

from evaldrift.models import Encoder
from evaldrift.records import Document
from evaldrift.text.terms import terms

# The model reads only a document's start. Its words are searched in the whole of it.
_EMBEDDED_CHARACTERS = 1500


class DocumentSearch:
    def __init__(self, documents: Sequence[Document], encoder: Encoder) -> None:
        from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer

        self._documents, self._encoder = documents, encoder
        self.by_id = {document.id: document for document in documents}
        texts = [f"{document.title}\n{document.text}".strip() for document in documents]
        self._vectors = encoder.encode([text[:_EMBEDDED_CHARACTERS] for text in texts])
        self._counter = HashingVectorizer(analyzer=terms, alternate_sign=False, norm=None)
        self._weighting = TfidfTransformer(sublinear_tf=True)
        with_ids = (f"{x.id} {text}" for x, text in zip(documents, texts, strict=True))
        self._words = self._weighting.fit_transform(self._counter.transform(with_ids)).tocsc()

    def best(self, query: str, count: int) -> list[Document]:
        """A document whose id is the query comes first."""
        words = self._weighting.transform(self._counter.transform([query]))
        by_words = self._words[:, words.indices] @ words.data
        by_meaning = self._vectors @ self._encoder.encode([query])[0]
        order = np.argsort(-(by_meaning + by_words), kind="stable")[:count]
        found = [self._documents[position] for position in order]
        if query.strip() in self.by_id:
            found.insert(0, self.by_id[query.strip()])
        return list(dict.fromkeys(found))[:count]
