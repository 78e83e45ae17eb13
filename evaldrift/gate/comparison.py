"""Which of several systems to ship: each scored on the same queries, and paired with the best."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from evaldrift.errors import InputError
from evaldrift.gate.choices import GateOptions
from evaldrift.gate.grouping import group
from evaldrift.gate.joining import Case, join, with_results
from evaldrift.gate.paired import Change, are_true_or_false, measure_change, measure_weighted_change
from evaldrift.gate.release import Bench
from evaldrift.gate.rules import SLACK
from evaldrift.gate.scales import Limits, limits_for
from evaldrift.gate.scoring import JudgeAccess, Scorer, Scores
from evaldrift.gate.selection import gated_metrics
from evaldrift.models import Encoder
from evaldrift.records import Results
from evaldrift.report import ClusterMeans, Comparison, Lead, System
from evaldrift.wording import listed, queries, quoted

_WRONG_WINNER = 0.025  # the chance of naming a system that is no better than another


@dataclass(frozen=True)
class _Entry:
    """One system's scores, mapped to 0–1, by metric. The first metric decides."""

    scores: dict[str, np.ndarray]
    limits: Limits
    raw: Scores


def compare_systems(
    systems: Mapping[str, Results],
    bench: Bench,
    options: GateOptions,
    encoder: Encoder | None,
    seed: int,
    access: JudgeAccess | None = None,
) -> tuple[Comparison, list[str]]:
    """The comparison, and notes."""
    pooled = [row for results in systems.values() for row in results.rows]
    if bench.eval_set:
        joined = {name: join(bench.eval_set, x.rows, bench.qrels) for name, x in systems.items()}
        cases = next(iter(joined.values())).cases
    else:  # The queries are those that any system answered.
        cases = join(None, pooled, bench.qrels).cases
        bare = [replace(case, rows=()) for case in cases]
        joined = {name: with_results(bare, x.rows, bench.qrels) for name, x in systems.items()}
    scorer = Scorer(options, encoder, access)
    entries = _entries(
        {name: scorer.score(x.cases) for name, x in joined.items()}, systems, options
    )
    limits = next(iter(entries.values())).limits
    metric = limits.scale.metric.name
    rows, notes = _shared_rows(entries, cases, options.max_unscored)

    private = bench.eval_set is None
    clusters, _, _ = group(
        cases, [], None, bench.eval_vectors, options.clusters, encoder, seed, private=private
    )
    weights = bench.covered.weights[rows] if bench.covered and not private else None
    table = {name: entry.scores[metric][rows] for name, entry in entries.items()}
    found = rank_systems(table, np.array(clusters)[rows], limits, weights)
    described = [
        replace(system, other_means=_other_means(entries[system.name])) for system in found.systems
    ]
    return replace(found, systems=described), notes


def rank_systems(
    table: Mapping[str, np.ndarray],
    clusters: np.ndarray,
    limits: Limits,
    weights: np.ndarray | None = None,
) -> Comparison:
    """`table` has each system's scores on the same queries, and `weights` their traffic."""
    scale, sign = limits.scale, limits.scale.sign
    weights = weights / weights.sum() if weights is not None and weights.sum() > SLACK else None
    plain = {name: float(scores.mean()) for name, scores in table.items()}
    means = plain if weights is None else {name: float(weights @ x) for name, x in table.items()}
    order = sorted(table, key=lambda name: (-sign * means[name], name))
    leader = table[order[0]]

    def change(scores: np.ndarray) -> Change:
        if weights is not None:
            return measure_weighted_change(scores, leader, weights, _WRONG_WINNER)
        exact = limits.true_or_false and are_true_or_false(scores, leader)
        found = measure_change(scores, leader, _WRONG_WINNER, exact=exact)
        assert found
        return found

    # A winner must pass all these tests at once, so they need no correction for their number.
    changes = {name: change(table[name]) for name in order[1:]}
    close = [found for found in changes.values() if found.chance(-sign) > _WRONG_WINNER]
    names, sizes = np.unique(clusters, return_counts=True)
    by_cluster = [
        ClusterMeans(str(name), int(n), [float(table[x][clusters == name].mean()) for x in order])
        for n, name in sorted(zip(sizes, names, strict=True), key=lambda pair: -pair[0])
    ]

    def system(place: int, name: str) -> System:
        lead = None
        if found := changes.get(name):
            gains = sign * (table[name] - leader)
            wins, losses = int((gains > SLACK).sum()), int((gains < -SLACK).sum())
            lead = Lead(found.mean, found.low, found.high, wins, losses, len(gains) - wins - losses)
        best_in = [c.name for c in by_cluster if _is_best(place, sign * np.array(c.means))]
        return System(
            name, plain[name], None if weights is None else means[name], lead, best_in, {}
        )

    needed = [found.enough for found in close]
    return Comparison(
        winner=None if close else order[0],
        systems=[system(place, name) for place, name in enumerate(order)],
        metric=scale.metric.name,
        n=len(leader),
        clusters=by_cluster,
        lower_is_better=sign < 0,
        raw_units=scale.raw,
        unweighted_leader=max(order, key=lambda name: sign * plain[name]),
        more_queries=max(filter(None, needed)) - len(leader) if close and all(needed) else None,
    )


def _is_best(place: int, gains: np.ndarray) -> bool:
    return bool(gains[place] > np.delete(gains, place).max() + SLACK)


def _entries(
    scores: Mapping[str, Scores], systems: Mapping[str, Results], options: GateOptions
) -> dict[str, _Entry]:
    declared = {name: said for x in systems.values() for name, said in x.declared.items()}
    gated = {name: gated_metrics(options, own, declared) for name, own in scores.items()}
    metrics = next(iter(gated.values()))
    kinds = {(own[0], scores[name].columns[own[0]].scorer) for name, own in gated.items()}
    if len(kinds) > 1:
        ways = listed(" by ".join(kind) for kind in sorted(kinds))
        raise InputError(f"The systems are scored in different ways: {ways}. Set `metric` to one.")
    shared = [metric for metric in metrics if all(metric in own for own in gated.values())]
    entries = {}
    for name, own in scores.items():
        mapped, limits = {}, []
        for metric in shared:
            everyone = np.concatenate([other.columns[metric].array for other in scores.values()])
            limits.append(limits_for(metric, own.columns, shared, declared, options, everyone))
            if not all(
                limits[-1].scale.fits(own.columns[metric].array, x.columns[metric].array)
                for x in scores.values()
            ):
                raise InputError(
                    f"{quoted(name)} has {quoted(metric)} on another scale than the other systems. "
                    "Score them all on one, and give it as `score-range`."
                )
            mapped[metric] = limits[-1].scale.mapped(own.columns[metric].array)
        entries[name] = _Entry(mapped, limits[0], own)
    return entries


def _shared_rows(
    entries: Mapping[str, _Entry], cases: list[Case], allowed: float
) -> tuple[np.ndarray, list[str]]:
    """The queries that every system has a score for. Skipping the hard ones must not win."""
    usable, notes = np.ones(len(cases), bool), []
    most = int(allowed * len(cases) if allowed < 1 else allowed)
    for name, entry in entries.items():
        metric = entry.limits.scale.metric
        column = entry.raw.columns[metric.name]
        usable &= ~np.isnan(column.array)
        unscored = sum(x is None and i not in column.exempt for i, x in enumerate(column.values))
        if unscored > most:
            raise InputError(
                f"{quoted(name)} has no {metric.title} for {unscored:,} of {queries(len(cases))}. "
                f"{' '.join(entry.raw.problems)} Score them, or allow some with `max-unscored`."
            )
        if column.zeroed:
            notes.append(
                f"{quoted(name)} has no result for {queries(len(column.zeroed))}: each scored 0."
            )
    if not usable.any():
        raise InputError("No query is scored for every system. Run them all on one eval set.")
    if not usable.all():
        notes.append(f"Left out, since some system has no score: {queries(int((~usable).sum()))}.")
    return np.flatnonzero(usable), notes


def _other_means(entry: _Entry) -> dict[str, float | None]:
    others = list(entry.scores.items())[1:]
    return {name: None if np.isnan(x).all() else float(np.nanmean(x)) for name, x in others}
