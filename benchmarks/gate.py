"""The gate on Cranfield, and the reranker watch.

python -m benchmarks.gate DATA
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer

import evaldrift
from evaldrift.models import DEFAULT_MODEL
from evaldrift.models.encoder import ModelEncoder
from evaldrift.records import RerankerScores
from evaldrift.reranker import Level, judge_reranker


def alarm_share(levels, spread, launch, runs):
    """A thousand reranker scores at each level."""
    alarms = 0
    for seed in range(runs):
        scores = np.random.default_rng(seed).normal(np.repeat(levels, 1000), spread)
        [check] = judge_reranker(RerankerScores(scores, None), launch, 0.05).checks
        alarms += check.status == "fail"
    return alarms / runs


def cranfield(folder, scratch):
    queries, documents = (
        [json.loads(line) for line in (folder / name).read_text().splitlines()]
        for name in ("queries.jsonl", "docs.jsonl")
    )
    asked, texts = [q["text"] for q in queries], [d["text"] for d in documents]
    encoder = ModelEncoder(DEFAULT_MODEL)
    bm25, dense = _bm25(asked, texts), encoder.encode(asked) @ encoder.encode(texts).T
    hybrid = sum((s - s.mean(1, keepdims=True)) / s.std(1, keepdims=True) for s in (bm25, dense))

    def gate(scores):
        for name, table in (("baseline", bm25), ("results", scores)):
            (scratch / name).write_text(
                "".join(
                    f"{query['id']} Q0 {documents[d]['id']} 0 {row[d]} run\n"
                    for query, row in zip(queries, table, strict=True)
                    for d in np.argsort(-row)[:50]
                )
            )
        given = {"eval": folder / "queries.jsonl", "qrels": folder / "qrels.txt", "min-score": 0}
        given |= {name: scratch / name for name in ("baseline", "results")}
        return evaldrift.run(encoder=encoder, **given).to_dict()

    reports = {"unchanged BM25": gate(bm25), "dense": gate(dense), "hybrid": gate(hybrid)}
    # The hybrid, but one cluster stays on BM25 and loses its top three, a query at a time.
    target = reports["hybrid"]["gate"]["clusters"][2]
    rows = [n for n, query in enumerate(queries) if str(query["id"]) in target["ids"]]
    hybrid[rows] = bm25[rows]
    for row in rows:
        hybrid[row, np.argsort(-hybrid[row])[:3]] = 0
        reports["hybrid, one cluster hurt"] = report = gate(hybrid)
        if report["gate"]["clusters"][2]["delta"] <= -0.02:
            return reports
    return reports


def _bm25(queries, documents, k1=1.2, b=0.75):
    words = CountVectorizer(stop_words="english")
    counts = words.fit_transform(documents).toarray()
    found_in, lengths = (counts > 0).sum(0), counts.sum(1, keepdims=True)
    rarity = np.log(1 + (len(documents) - found_in + 0.5) / (found_in + 0.5))
    weights = rarity * counts * (k1 + 1) / (counts + k1 * (1 - b + b * lengths / lengths.mean()))
    return words.transform(queries) @ weights.T


def main(data):
    print("Launch level | 0.08 drop caught | steady alarms | steady logits alarm")
    for launch in (Level(0.7), None):
        cases = (([0.7, 0.7, 0.62], 0.2), ([0.7] * 3, 0.2), ([0.7] * 3, 4.0))
        shares = (f"{alarm_share(*case, launch, 2000):.2%}" for case in cases)
        print("stated" if launch else "recorded", *shares, sep=" | ")
    print("\nCandidate | nDCG@10 | change | cluster changes | exit | failed")
    with tempfile.TemporaryDirectory() as scratch:
        for name, report in cranfield(data / "cranfield", Path(scratch)).items():
            found = report["gate"]
            changes = [round(100 * cluster["delta"], 1) for cluster in found["clusters"]]
            failed = [check["name"] for check in report["checks"] if check["status"] == "fail"]
            figures = f"{found['mean']:.3f} | {100 * found['delta']:+.1f}"
            print(name, figures, changes, report["exit_code"], failed, sep=" | ")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
