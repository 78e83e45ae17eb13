"""What broke: banking77 as an FAQ of one article for each intent, searched with BM25.

python -m benchmarks.slices DATA [--faqs N]
"""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer

import evaldrift
from benchmarks.query_sets import CachedEncoder, read

TESTED_ARTICLES, QUERIES_EACH = 45, 3
QUESTIONS_IN_ARTICLE = 12
NEARBY_PARAMETERS = [
    (k1, b) for k1 in (0.9, 1.0, 1.2, 1.4, 1.6) for b in (0.55, 0.65, 0.75, 0.85, 0.95)
]


class Faq:
    """An article is its intent's name and a few of its questions. The others are the traffic."""

    def __init__(self, data, seed):
        path, rng = data / "banking77/queries.jsonl", np.random.default_rng(seed)
        self.texts, self.labels = read(path), read(path, "label")
        self.names = np.unique(self.labels)
        rows = {name: rng.permutation(np.flatnonzero(self.labels == name)) for name in self.names}
        articles = [
            " ".join([name.replace("_", " "), *self.texts[own[:QUESTIONS_IN_ARTICLE]]])
            for name, own in rows.items()
        ]
        self.tested = rng.permutation(self.names)[:TESTED_ARTICLES]
        self.evals = np.concatenate([rows[name][-QUERIES_EACH:] for name in self.tested])
        self.traffic = np.concatenate([own[QUESTIONS_IN_ARTICLE:] for own in rows.values()])
        words = CountVectorizer()
        self._counts = words.fit_transform(articles).toarray()
        self._queries = words.transform(self.texts)

    def search(self, rows, k1=1.2, b=0.75, deleted=None):
        kept = self.names != deleted
        counts = self._counts[kept]
        found_in, lengths = (counts > 0).sum(0), counts.sum(1, keepdims=True)
        rarity = np.log(1 + (len(counts) - found_in + 0.5) / (found_in + 0.5))
        damping = k1 * (1 - b + b * lengths / lengths.mean())
        scores = self._queries[rows] @ (rarity * counts * (k1 + 1) / (counts + damping)).T
        return self.names[kept][np.argsort(-scores, kind="stable")[:, :10]]

    def ndcg(self, rows, **system):
        hits = self.search(rows, **system) == self.labels[rows, None]
        return hits @ (1 / np.log2(np.arange(2, 12)))

    def results(self, *, as_scores=False, **system):
        """`as_scores` hides the documents, so that only the queries' text shows which are alike."""
        if as_scores:
            scores = self.ndcg(self.evals, **system)
            return [{"id": str(i), "score": x} for i, x in zip(self.evals, scores, strict=True)]
        found = self.search(self.evals, **system).tolist()
        return [
            {"id": str(i), "retrieved_ids": ids, "relevant_ids": [self.labels[i]]}
            for i, ids in zip(self.evals, found, strict=True)
        ]

    def gate(self, encoder, rule, *, as_scores=False, **system):
        return evaldrift.run(
            eval=[{"id": str(i), "query": self.texts[i]} for i in self.evals],
            results=self.results(as_scores=as_scores, **system),
            baseline=self.results(as_scores=as_scores),
            min_score=0,
            drop_rule=rule,
            encoder=encoder,
        )


def count_deletions(faq, encoder, counts):
    for name in faq.tested:
        own = {str(i) for i in faq.evals if faq.labels[i] == name}
        counts["articles deleted"] += 1
        counts["  blocked under fixed"] += faq.gate(encoder, "fixed", deleted=name).exit_code
        for kind, as_scores in (("rankings", False), ("scores alone", True)):
            report = faq.gate(encoder, "noise-aware", as_scores=as_scores, deleted=name)
            slices = report.to_dict()["gate"].get("slices")
            first = set(slices[0]["ids"]) if slices else set()
            counts[f"  {kind}: blocked under noise-aware"] += report.exit_code
            counts[f"  {kind}: first slice is mostly its"] += 2 * len(first & own) > len(first)


def count_harmless_changes(faq, encoder, counts):
    true_score = faq.ndcg(faq.traffic).mean()
    for k1, b in NEARBY_PARAMETERS:
        if not 0 < abs(faq.ndcg(faq.traffic, k1=k1, b=b).mean() - true_score) < 0.005:
            continue
        fixed, aware = (faq.gate(encoder, rule, k1=k1, b=b) for rule in ("fixed", "noise-aware"))
        counts["harmless changes"] += 1
        counts["  blocked by noise-aware"] += aware.exit_code
        counts["  blocked by fixed"] += fixed.exit_code
        counts["  and said to be within chance"] += "within chance" in fixed.headline


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--faqs", type=int, default=5)
    parser.add_argument("--first-seed", type=int, default=100)
    arguments = parser.parse_args()
    encoder, counts = CachedEncoder(), Counter()
    for seed in range(arguments.first_seed, arguments.first_seed + arguments.faqs):
        faq = Faq(arguments.data, seed)
        count_deletions(faq, encoder, counts)
        count_harmless_changes(faq, encoder, counts)
    for title, count in counts.items():
        print(title, count, sep=" | ")


if __name__ == "__main__":
    main()
