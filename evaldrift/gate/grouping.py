"""Which cluster each query is in. Once formed, clusters keep their members and names."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from evaldrift.gate.baselines import Grouping
from evaldrift.gate.joining import Case
from evaldrift.gate.matching import text_hash
from evaldrift.models import Encoder
from evaldrift.models.clusters import k_means, nearest_cluster, word_vectors
from evaldrift.models.vectors import stream
from evaldrift.text.naming import name_groups
from evaldrift.text.prepare import prepare
from evaldrift.wording import label_key

UNGROUPED = "(no cluster)"


def group(
    cases: Sequence[Case],
    former: Sequence[Case],
    remembered: Grouping | None,
    eval_vectors: np.ndarray | None,
    count: int,
    encoder: Encoder | None,
    seed: int,
    *,
    private: bool,
) -> tuple[list[str], list[str | None], Grouping]:
    """Names for today's cases and for the baseline file's, and what to remember of them."""
    own = any(case.cluster for case in cases) or not any(case.text for case in cases)
    k = None if own else count
    if remembered and (
        remembered.k != k or not (own or _mostly_in(cases, set(remembered.members)))
    ):
        remembered = None
    if own:
        members = {}
        usual = _usual_spellings([*cases, *former], remembered)
        names = [usual[label_key(case.cluster or UNGROUPED)] for case in cases]
        old_names = [case.cluster and usual[label_key(case.cluster)] for case in former]
    else:
        vectors = _vectors(cases, former, eval_vectors, encoder)
        members = (
            remembered.members
            if remembered
            else _found(cases, former, vectors, count, seed, private)
        )
        members = _with_newcomers(members, vectors)
        names = [members.get(case.key.text or "", UNGROUPED) for case in cases]
        old_names = [members.get(case.key.text or "") for case in former]
    peaks = Counter(names) | Counter(remembered.peaks if remembered else {})
    return names, old_names, Grouping(k, members, dict(sorted(peaks.items())))


def _usual_spellings(cases: Sequence[Case], remembered: Grouping | None) -> dict[str, str]:
    """By `label_key`: the spelling that the state knows, or else the commonest."""
    used = Counter(sorted(case.cluster or UNGROUPED for case in cases))
    known = Counter(remembered.peaks if remembered else {})
    preferred = [*known.most_common(), *used.most_common()]
    return {label_key(name): name for name, _ in reversed(preferred)}


def _mostly_in(cases: Sequence[Case], hashes: set[str]) -> bool:
    return 2 * sum(case.key.text in hashes for case in cases) >= len(cases)


def _vectors(
    cases: Sequence[Case], former: Sequence[Case], ready: np.ndarray | None, encoder: Encoder | None
) -> dict[str, np.ndarray]:
    """By text hash."""
    if ready is not None and len(ready) == len(cases):
        return {case.key.text or "": vector for case, vector in zip(cases, ready, strict=True)}
    spellings = sorted({case.text for case in (*cases, *former) if case.text})
    texts = {text_hash(text) or "": text for text in spellings}
    prepared = prepare(list(texts.values()))[0]
    vectors = encoder.encode(prepared) if encoder else word_vectors(prepared)
    return dict(zip(texts, vectors, strict=True))


def _found(
    cases: Sequence[Case],
    former: Sequence[Case],
    vectors: dict[str, np.ndarray],
    count: int,
    seed: int,
    private: bool,
) -> dict[str, str]:
    """Run K-Means: on the baseline's queries if it can, so that today's edits move nothing."""
    old = {case.key.text or "" for case in former} & vectors.keys()
    founders = former if _mostly_in(cases, old) else cases
    hashes = [key for case in founders if (key := case.key.text or "") in vectors]
    labels = k_means(np.array([vectors[key] for key in hashes]), count, stream(seed, "clusters"))
    # Only today's eval queries may lend their words to a name.
    texts = {case.key.text: case.text for case in cases if case.text}
    groups: list[list[str]] = [[] for _ in range(labels.max() + 1)]
    for key, label in zip(hashes, labels, strict=True):
        if key in texts:
            groups[label].append(texts[key])
    background = [case.text for case in cases if case.text]
    names = name_groups(groups, background, private=private)
    return {key: names[label] for key, label in zip(hashes, labels, strict=True)}


def _with_newcomers(members: dict[str, str], vectors: dict[str, np.ndarray]) -> dict[str, str]:
    known = {key: members[key] for key in vectors if key in members}
    if new := [key for key in vectors if key not in members]:
        stacked = (np.array([vectors[key] for key in keys]) for keys in (known, new))
        nearest = nearest_cluster(next(stacked), np.array(list(known.values())), next(stacked))
        known |= zip(new, nearest.tolist(), strict=True)
    return dict(sorted(known.items()))
