"""Whether topic names say what a topic is about: python -m benchmarks.naming DATA"""

import re
import sys
from collections import Counter
from pathlib import Path

import numpy as np

from benchmarks.query_sets import CachedEncoder
from benchmarks.scenarios import LabelledSet
from evaldrift.drift.ledger import build_ledger
from evaldrift.drift.sides import Side

PRODUCTION, EVAL = 2000, 200


def ledger_of(queries, evals, prod, users=None):
    def side(rows, **more):
        texts = queries.texts[rows].tolist()
        return Side(range(len(rows)), len(rows), texts, vectors=queries.vectors[rows], **more)

    return build_ledger(side(evals), side(prod, users=users), {}, None, 0)


def words(text):
    return set(re.findall("[a-z]+", text.lower())) - {"of", "and", "on", "upon"}


def titles(squad, most):
    """One article at a time is missing from the eval set, with `most` questions at most."""
    hits = Counter()
    for number, article in enumerate(squad.label_names):
        rng = np.random.default_rng(number)
        new = rng.permutation(np.flatnonzero(squad.labels == number))[:most]
        old = rng.permutation(np.flatnonzero(squad.labels != number))
        prod = np.concatenate([new, old[EVAL : EVAL + PRODUCTION - len(new)]])
        for mode, users in (("no ids", None), ("ids", rng.integers(500, size=len(prod)).tolist())):
            topics = ledger_of(squad, old[:EVAL], prod, users).topics
            largest = max(topics, key=lambda x: sum(row < len(new) for row in x.prod_rows))
            hits[mode] += largest.is_named and bool(words(largest.name) & words(article))
    cells = (f"{mode} {count} of {len(squad.label_names)}" for mode, count in hits.items())
    print(f"squad, up to {most} questions", *cells, sep=" | ", flush=True)


def lines(queries, name):
    """How much traffic goes unnamed, and how much has its line's main label."""
    rows = np.random.default_rng(0).permutation(len(queries.labels))
    topics = ledger_of(queries, rows[-EVAL:], rows[:PRODUCTION]).topics
    unnamed = sum(x.share for x in topics if not x.is_named)
    pure = sum(np.bincount(queries.labels[rows[x.prod_rows]]).max() for x in topics)
    pure /= sum(len(x.prod_rows) for x in topics)
    print(f"{name} | {len(topics)} lines | {unnamed:.0%} unnamed | {pure:.0%} of the main label")


def main(data):
    encoder = CachedEncoder()
    for name in ("banking77", "clinc150"):
        lines(LabelledSet(data / name / "queries.jsonl", encoder), name)
    squad = LabelledSet(data / "squad" / "queries.jsonl", encoder)
    for most in (300, 60):
        titles(squad, most)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
