"""Naming what the eval set misses, and placing both sides on a chart and a map."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from evaldrift.drift.checks import DriftOptions
from evaldrift.drift.coverage import Coverage
from evaldrift.drift.layout import map_cells
from evaldrift.drift.sides import Side
from evaldrift.drift.topics import Group, find_topics
from evaldrift.judges.claude_labels import Labeller, name_topics
from evaldrift.models.clusters import k_means, nearest_cluster
from evaldrift.models.vectors import stream
from evaldrift.report import Bar, Drift, MapCell, Topic
from evaldrift.text.masking import mask_personal
from evaldrift.text.naming import name_groups

_CHARTED_TOPICS, _EXAMPLES, _EXAMPLE_LENGTH = 5, 3, 300


def with_topics(
    drift: Drift,
    evals: Side,
    prod: Side,
    coverage: Coverage,
    options: DriftOptions,
    labeller: Labeller | None,
    seed: int,
    notes: list[str],
) -> Drift:
    assert evals.vectors is not None and prod.vectors is not None
    found = find_topics(evals.vectors, prod.vectors, coverage, stream(seed, "topics"))
    names = _names([group.prod_rows for group in found.missing], prod, evals, private=True)
    if prod.texts and found.missing and labeller and "topics" in labeller.jobs:
        texts = [[prod.texts[row] for row in group.prod_rows] for group in found.missing]
        asked = name_topics(texts, labeller.options, labeller.cache)
        names = [theirs or ours for theirs, ours in zip(asked, names, strict=True)]
        if None in asked:
            notes.append("Claude did not name every topic; the others are named from their words.")

    def topic(name: str, group: Group, quote: bool) -> Topic:
        return Topic(
            name,
            share=len(group.prod_rows) / len(prod.positions),
            eval_n=len(group.eval_rows),
            prod_rows=sorted(int(prod.positions[row]) for row in group.prod_rows),
            examples=_examples(prod, group) if quote else [],
        )

    retired = _names([group.eval_rows for group in found.retired], evals, prod, private=False)
    topics = [
        topic(*pair, options.show_examples) for pair in zip(names, found.missing, strict=True)
    ]
    chart, cells = _overview(
        evals, prod, found.missing[:_CHARTED_TOPICS], names, options.clusters, seed
    )
    return replace(
        drift,
        topics=topics,
        retired_topics=[topic(*pair, False) for pair in zip(retired, found.retired, strict=True)],
        charts=drift.charts | {"topic": chart},
        map=cells,
    )


def _names(groups: Sequence[Sequence[int]], side: Side, other: Side, *, private: bool) -> list[str]:
    if not side.texts:
        return [f"topic {number}" for number in range(1, len(groups) + 1)]
    texts = [[side.texts[row] for row in rows] for rows in groups]
    return name_groups(texts, [*side.texts, *(other.texts or ())], private=private)


def _examples(prod: Side, group: Group) -> list[str]:
    texts = Counter(sorted(prod.texts[row] for row in group.prod_rows) if prod.texts else ())
    return [mask_personal(text)[:_EXAMPLE_LENGTH] for text, _ in texts.most_common(_EXAMPLES)]


def _overview(
    evals: Side,
    prod: Side,
    missing: Sequence[Group],
    missing_names: list[str],
    clusters: int,
    seed: int,
) -> tuple[list[Bar], list[MapCell]]:
    """Both sides split among the largest missing topics and the eval set's own areas."""
    assert evals.vectors is not None and prod.vectors is not None
    areas = k_means(evals.vectors, clusters, stream(seed, "clusters"))
    rows = [np.flatnonzero(areas == area).tolist() for area in range(areas.max() + 1)]
    names = missing_names[: len(missing)] + _names(rows, evals, evals, private=False)
    ours = areas + len(missing)
    theirs = nearest_cluster(evals.vectors, ours, prod.vectors)
    for number, group in enumerate(missing):
        ours[list(group.eval_rows)] = theirs[list(group.prod_rows)] = number
    shares = [(float((ours == i).mean()), float((theirs == i).mean())) for i in range(len(names))]
    chart = [Bar(name, *pair) for name, pair in zip(names, shares, strict=True) if any(pair)]

    groups = np.concatenate([ours, theirs])
    places = map_cells(np.vstack([evals.vectors, prod.vectors]), groups).tolist()
    eval_counts = Counter(map(tuple, places[: len(ours)]))
    traffic: dict[tuple[int, ...], list[int]] = defaultdict(list)
    for place, number in zip(places[len(ours) :], theirs.tolist(), strict=True):
        traffic[tuple(place)].append(number)
    cells = []
    for place in sorted({*eval_counts, *traffic}):
        numbers = traffic[place]
        most = int(np.bincount(numbers).argmax()) if numbers else len(missing)
        topic = most if most < len(missing) else None
        cells.append(MapCell(place[0], place[1], eval_counts[place], len(numbers), topic))
    return chart, cells
