"""Which cluster each eval query is in: the team's own, or else one found by K-Means.

Once formed, clusters keep their members and names from run to run, so that their scores can be
compared. Here `cases` are today's queries, and `file_cases` those of the `baseline` file.
"""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from evaldrift.gate.joining import Case
from evaldrift.gate.matching import text_hash
from evaldrift.gate.options import GateOptions
from evaldrift.models import Encoder
from evaldrift.models.clusters import k_means, nearest_cluster, word_vectors
from evaldrift.models.vectors import random_generator
from evaldrift.text.masking import mask_personal
from evaldrift.text.naming import name_groups
from evaldrift.text.prepare import prepare
from evaldrift.wording import label_key

NO_CLUSTER = "(no cluster)"


@dataclass(frozen=True)
class Clustering:
    """What the next run needs to form the same clusters. state.json stores it field for field."""

    k: int | None  # None when the clusters are the team's own
    members: dict[str, str]  # text hash to cluster name
    peaks: dict[str, int]  # each cluster's largest size, so that deletions cannot ungate it


@dataclass(frozen=True)
class ClusterNames:
    of_cases: list[str]
    of_file_cases: list[str | None]
    clustering: Clustering


def assign_clusters(
    cases: Sequence[Case],
    file_cases: Sequence[Case],
    stored: Clustering | None,
    eval_vectors: np.ndarray | None,
    options: GateOptions,
    encoder: Encoder | None,
    seed: int,
    *,
    private: bool,
) -> ClusterNames:
    """`private` says that the queries are not known to be the eval set's, so may be users'."""
    count = options.clusters
    if _categories_are_clusters(cases, options):
        if private:
            cases, file_cases = _without_rare_categories(cases, file_cases, stored, options)
        cases = [replace(case, cluster=case.category) for case in cases]
        file_cases = [replace(case, cluster=case.category or case.cluster) for case in file_cases]
    use_own = any(case.cluster for case in cases) or not any(case.text for case in cases)
    k = None if use_own else count
    if stored and not _still_applies(stored, k, cases):
        stored = None
    if use_own:
        members = {}
        spellings = _usual_spellings([*cases, *file_cases], stored)
        names = [spellings[label_key(case.cluster or NO_CLUSTER)] for case in cases]
        file_names = [case.cluster and spellings[label_key(case.cluster)] for case in file_cases]
    else:
        vectors = _vectors_by_hash(cases, file_cases, eval_vectors, encoder)
        if stored:
            members = stored.members
        else:
            members = _run_k_means(cases, file_cases, vectors, count, seed, private)
        members = _with_new_queries(members, vectors)
        names = [members.get(_hash_of(case), NO_CLUSTER) for case in cases]
        file_names = [members.get(_hash_of(case)) for case in file_cases]
    # The union of two counters takes the larger count of each name.
    peaks = Counter(names) | Counter(stored.peaks if stored else {})
    return ClusterNames(names, file_names, Clustering(k, members, dict(sorted(peaks.items()))))


def _categories_are_clusters(cases: Sequence[Case], options: GateOptions) -> bool:
    """Categories that are mostly too small to be gated would check less than K-Means does."""
    if "clusters" in options.given or any(case.cluster for case in cases):
        return False
    sizes = Counter(label_key(case.category) for case in cases if case.category)
    in_large_ones = sum(size for size in sizes.values() if size >= options.min_cluster_size)
    return len(sizes) > 1 and 2 * in_large_ones > len(cases)


def _without_rare_categories(
    cases: Sequence[Case],
    file_cases: Sequence[Case],
    stored: Clustering | None,
    options: GateOptions,
) -> tuple[list[Case], list[Case]]:
    """Reports name clusters, and a `topic` that few rows have may be one customer's words.

    A category that was ever large enough to be gated keeps its name.
    """
    sizes = Counter({label_key(name): n for name, n in stored.peaks.items()} if stored else {})
    for run in (cases, file_cases):
        sizes |= Counter(label_key(case.category or case.cluster or "") for case in run)

    def without_rare(case: Case) -> Case:
        if case.category and sizes[label_key(case.category)] < options.min_cluster_size:
            return replace(case, category=None)
        return case

    return [without_rare(case) for case in cases], [without_rare(case) for case in file_cases]


def _still_applies(stored: Clustering, k: int | None, cases: Sequence[Case]) -> bool:
    if stored.k != k:
        return False
    return k is None or _half_are_in(cases, stored.members)


def _half_are_in(cases: Sequence[Case], hashes: Collection[str]) -> bool:
    return 2 * sum(case.key.text in hashes for case in cases) >= len(cases)


def _hash_of(case: Case) -> str:
    return case.key.text or ""


def _usual_spellings(cases: Sequence[Case], stored: Clustering | None) -> dict[str, str]:
    """Map each `label_key` to the spelling that the state knows, or else to the commonest."""
    used = Counter(sorted(case.cluster or NO_CLUSTER for case in cases))
    known = Counter(stored.peaks if stored else {})
    spellings: dict[str, str] = {}
    for name, _ in [*known.most_common(), *used.most_common()]:
        spellings.setdefault(label_key(name), name)
    return spellings


def _vectors_by_hash(
    cases: Sequence[Case],
    file_cases: Sequence[Case],
    eval_vectors: np.ndarray | None,
    encoder: Encoder | None,
) -> dict[str, np.ndarray]:
    if eval_vectors is not None and len(eval_vectors) == len(cases):
        return dict(zip(map(_hash_of, cases), eval_vectors, strict=True))
    spellings = sorted({case.text for case in (*cases, *file_cases) if case.text})
    texts = {text_hash(text) or "": text for text in spellings}
    prepared = prepare(list(texts.values()))[0]
    vectors = encoder.encode(prepared) if encoder else word_vectors(prepared)
    return dict(zip(texts, vectors, strict=True))


def _run_k_means(
    cases: Sequence[Case],
    file_cases: Sequence[Case],
    vectors: dict[str, np.ndarray],
    count: int,
    seed: int,
    private: bool,
) -> dict[str, str]:
    """Cluster the baseline's queries where possible, so that today's edits move nothing."""
    file_hashes = set(map(_hash_of, file_cases)) & vectors.keys()
    clustered = file_cases if _half_are_in(cases, file_hashes) else cases
    hashes = [key for key in map(_hash_of, clustered) if key in vectors]
    labels = k_means(
        np.array([vectors[key] for key in hashes]), count, random_generator(seed, "clusters")
    )
    # Only today's eval queries may lend their words to a name.
    texts = {case.key.text: mask_personal(case.text) for case in cases if case.text}
    texts_by_label: list[list[str]] = [[] for _ in range(labels.max() + 1)]
    for key, label in zip(hashes, labels, strict=True):
        if key in texts:
            texts_by_label[label].append(texts[key])
    background = [texts[case.key.text] for case in cases if case.text]
    names = name_groups(texts_by_label, background, private=private)
    return {key: names[label] for key, label in zip(hashes, labels, strict=True)}


def _with_new_queries(members: dict[str, str], vectors: dict[str, np.ndarray]) -> dict[str, str]:
    """Put each new query in the nearest cluster, and forget the queries that are gone."""
    kept = {key: members[key] for key in vectors if key in members}
    new = [key for key in vectors if key not in members]
    if new:
        kept_vectors = np.array([vectors[key] for key in kept])
        new_vectors = np.array([vectors[key] for key in new])
        nearest = nearest_cluster(kept_vectors, np.array(list(kept.values())), new_vectors)
        kept.update(zip(new, nearest.tolist(), strict=True))
    return dict(sorted(kept.items()))
