"""Whether topic names say what a topic is about, and how long naming takes.

python -m benchmarks.naming DATA
"""

import re
import sys
import time
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from benchmarks.query_sets import CachedEncoder, read
from evaldrift.models.clusters import k_means
from evaldrift.text.prepare import prepare
from evaldrift.text.topic_names import name_topics

PRODUCTION, EVAL, QUERIES_A_TOPIC = 2000, 200, 20


def find_groups(texts, encoder):
    """Rows by topic. K-Means keeps these figures apart from changes to the topic finder."""
    vectors = encoder.encode(prepare(list(texts))[0])
    labels = k_means(vectors, len(texts) // QUERIES_A_TOPIC, np.random.default_rng(0))
    return [np.flatnonzero(labels == label).tolist() for label in np.unique(labels)]


def words(text):
    return set(re.findall("[a-z]+", text.lower())) - {"of", "and", "on", "upon"}


def titles(data, encoder, most):
    """One squad article at a time is missing from the eval set, with `most` questions at most."""
    texts, labels = (read(data / "squad" / "queries.jsonl", field) for field in ("text", "label"))
    hits, misses, articles = Counter(), [], sorted(set(labels))
    for seed, article in enumerate(articles):
        rng = np.random.default_rng(seed)
        new = rng.permutation(np.flatnonzero(labels == article))[:most]
        old = rng.permutation(np.flatnonzero(labels != article))
        prod = texts[[*new, *old[EVAL : EVAL + PRODUCTION - len(new)]]].tolist()
        groups = find_groups(prod, encoder)
        largest = np.argmax([sum(row < len(new) for row in group) for group in groups])
        for mode, users in (("no ids", None), ("ids", rng.integers(500, size=len(prod)).tolist())):
            name = name_topics(groups, prod, users, texts[old[:EVAL]])[largest]
            hit = bool(words(name or "") & words(article))
            hits[mode] += hit
            if not hit and users is None:
                misses.append(f"{article}: {name}")
    cells = (f"{mode} {count} of {len(articles)}" for mode, count in hits.items())
    print(f"squad, up to {most} questions", *cells, sep=" | ")
    print("  missed without ids:", "; ".join(misses), flush=True)


def sharing(data, encoder, name):
    """How much goes unnamed, and how often topics that share a name differ in their main label."""
    texts, labels = (read(data / name / "queries.jsonl", field) for field in ("text", "label"))
    rows = np.random.default_rng(0).permutation(len(texts))
    prod, labels = texts[rows[:PRODUCTION]].tolist(), labels[rows[:PRODUCTION]]
    groups = sorted(find_groups(prod, encoder), key=len, reverse=True)
    subjects, unnamed = defaultdict(list), 0
    names = name_topics(groups, prod, public=texts[rows[-EVAL:]])
    for group, topic in zip(groups, names, strict=True):
        if topic is None:
            unnamed += len(group)
        else:
            subjects[topic].append(Counter(labels[group]).most_common(1)[0][0])
    merged = [label != first for first, *rest in subjects.values() for label in rest]
    print(
        f"{name} | {len(groups)} topics | {unnamed / len(prod):.0%} of traffic unnamed"
        f" | {len(merged)} took another's name, {sum(merged)} with another label",
        flush=True,
    )


def speed(data, size):
    """Labels stand in for topics, so that nothing is embedded."""
    paths = [data / name / "queries.jsonl" for name in ("clinc150", "banking77", "hwu64", "squad")]
    texts, labels = (np.concatenate([read(p, field) for p in paths]) for field in ("text", "label"))
    rng = np.random.default_rng(0)
    rows = rng.permutation(len(texts))[:size]
    groups = [np.flatnonzero(labels[rows] == label).tolist() for label in sorted(set(labels[rows]))]
    prod, public = texts[rows].tolist(), rng.permutation(texts)[: max(500, size // 10)].tolist()
    for mode, users in (("no ids", None), ("ids", rng.integers(size // 4, size=size).tolist())):
        start = time.process_time()
        name_topics(groups, prod, users, public)
        seconds = time.process_time() - start
        print(f"{size} queries, {len(groups)} topics, {mode} | {seconds:.2f} s", flush=True)


def main(data):
    for size in (2000, 50_000):
        speed(data, size)
    encoder = CachedEncoder()
    for name in ("banking77", "clinc150", "hwu64"):
        sharing(data, encoder, name)
    for most in (300, 60):
        titles(data, encoder, most)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
