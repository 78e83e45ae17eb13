"""Eval sets as teams have them. A production query is uncovered if no eval query has its label."""

import heapq
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.query_sets import CachedEncoder, read
from benchmarks.scenarios import sampled
from evaldrift.models import DEFAULT_MODEL
from evaldrift.text.prepare import prepare

CUT = ("banking77", "clinc150", "hwu64", "vira", "dstc11", "squad")
WRITTEN = ("hint3-sofmattress", "hint3-curekart", "hint3-powerplay11", "covid-q", "jhu-covid")
STYLES = ("sample", "even", "paraphrase", "refreshed")
SIZES = (50, 100, 200, 500)
_LEAST_TRAFFIC = 150


@cache
def encoder_of(model: str) -> CachedEncoder:
    return CachedEncoder(model)


@dataclass(frozen=True, eq=False)
class Domain:
    name: str
    texts: np.ndarray
    vectors: np.ndarray
    labels: np.ndarray
    label_names: np.ndarray
    written: int = 0  # so many rows, from the start, are an author's and not users'


@dataclass(frozen=True, eq=False)
class Case:
    domain: Domain
    style: str
    size: int  # as asked for; `evals` can be a little shorter
    seed: int
    evals: np.ndarray  # rows of the domain
    prod: np.ndarray

    @property
    def uncovered(self) -> np.ndarray:
        return ~np.isin(self.domain.labels[self.prod], self.domain.labels[self.evals])

    @property
    def sides(self) -> tuple[np.ndarray, np.ndarray]:
        return self.domain.vectors[self.evals], self.domain.vectors[self.prod]


@cache
def load(data: Path, name: str, model: str = DEFAULT_MODEL, most: int = 7000) -> Domain:
    if name in WRITTEN:
        paths = [data / name / f"{side}.jsonl" for side in ("eval", "prod")]
        sides = [read(path) for path in paths]
        labels = np.concatenate([read(path, "label") for path in paths])
    else:
        path = data / name / "queries.jsonl"
        first = np.unique(read(path).astype(str), return_index=True)[1]
        rows = np.random.default_rng(0).permutation(first)[:most]
        sides, labels = [read(path)[rows]], read(path, "label")[rows]
    vectors = np.vstack([encoder_of(model).encode(x) for x in prepare(*map(list, sides))])
    names, labels = np.unique(labels.astype(str), return_inverse=True)
    written = len(sides[0]) if name in WRITTEN else 0
    return Domain(name, np.concatenate(sides), vectors, labels, names, written)


def team_cases(domain: Domain, first_seed: int = 0) -> Iterator[Case]:
    draw, seeds = (_written, 20) if domain.written else (_cut, 10)
    for seed in range(first_seed, first_seed + seeds):
        yield from draw(domain, seed)


def sampled_case(domain: Domain, new_share: float, seed: int) -> Case:
    """500 eval queries, drawn as the 2,000 production queries are."""
    rows = sampled(domain.labels, new_share, seed)
    return Case(domain, "random", 500, seed, *rows)


def random_samples(domain: Domain) -> Iterator[Case]:
    """Eval sets drawn at random from the traffic's own source, with no label hidden."""
    for seed in range(12):
        rows = domain.written + np.random.default_rng(seed).permutation(
            len(domain.labels) - domain.written
        )
        for n in SIZES:
            prod = rows[n:][: (500, 1000, 2000)[seed % 3]]
            if len(prod) >= 2 * _LEAST_TRAFFIC:
                yield Case(domain, "random", n, seed, rows[:n], prod)


def thinned(case: Case, rows: int) -> Case:
    return replace(case, prod=np.random.default_rng(case.seed).permutation(case.prod)[:rows])


def two_draws(case: Case) -> tuple[Case, Case]:
    """Last month's traffic and this month's, which share no row with each other or the eval set.

    A written set has no rows to spare, so its traffic is halved, but this month keeps 150 rows.
    """
    if case.domain.written:
        at = min(len(case.prod) // 2, len(case.prod) - _LEAST_TRAFFIC)
        return replace(case, prod=case.prod[:at]), replace(case, prod=case.prod[at:])
    labels = case.domain.labels
    spare = np.setdiff1d(np.arange(len(labels)), np.r_[case.evals, case.prod])
    spare = np.random.default_rng(case.seed).permutation(spare)
    wanted = enumerate(np.bincount(labels[case.prod]))
    earlier = np.concatenate([spare[labels[spare] == label][:n] for label, n in wanted])
    return replace(case, prod=earlier), case


def awkward_cases(data: Path, name: str, seed: int) -> Iterator[Case]:
    """Sizes and mixtures that teams' sets lack, and that a rule tuned on those alone gets wrong."""
    both = _joined(load(data, name), load(data, "banking77" if name == "squad" else "squad"))
    labels, rng = both.labels, np.random.default_rng(seed)
    ours, foreign = (rng.permutation(np.flatnonzero(side)) for side in (labels >= 0, labels < 0))
    names = rng.permutation(np.unique(labels[ours]))
    hidden, few = (np.isin(labels[ours], names[:n]) for n in (round(0.3 * len(names)), 5))
    old, new, third = ours[~hidden], ours[hidden], min(len(ours) // 3, 2000)
    sides = {
        "500 v 500, one source": (ours[:500], ours[500:1000]),
        "500 v 150, one source": (ours[:500], ours[500:650]),
        "large eval set, one source": (ours[:third], ours[third : 3 * third]),
        "large eval set, 35% new": (old[: len(old) // 2], np.r_[old[-650:], new[:350]]),
        "half of the eval set retired": (
            np.r_[old[:200], foreign[:200]],
            np.r_[old[-550:], new[:450]],
        ),
        "all of the eval set retired": (foreign[:200], ours[:1000]),
        "35% off-topic": (ours[:300], np.r_[ours[-650:], foreign[:350]]),
        "five topics, all tested": (ours[:500], ours[500:][few[500:]]),
        "five topics, none tested": (ours[~few][:500], ours[few]),
    }
    for style, (evals, prod) in sides.items():
        yield Case(both, style, len(evals), seed, evals, prod)


def edits_that_mend_nothing(data: Path, name: str, seed: int) -> Iterator[tuple[str, Case, Case]]:
    """Yield each edit's name, with the case before it and after it."""
    both = _joined(load(data, name), load(data, "banking77" if name == "squad" else "squad"))
    labels, rng = both.labels, np.random.default_rng(seed)
    ours, foreign = (rng.permutation(np.flatnonzero(side)) for side in (labels >= 0, labels < 0))
    names = rng.permutation(np.unique(labels[ours]))
    new, retired, tested = (
        ours[np.isin(labels[ours], own)]
        for own in np.split(names, [len(names) // 4, len(names) // 2])
    )
    evals = _in_turns(tested[:-500], labels)[:100]

    def case(evals: np.ndarray, prod: np.ndarray) -> Case:
        return Case(both, "even", len(evals), seed, evals, prod)

    usual = case(evals, tested[-500:])
    one_new = new[labels[new] == np.bincount(labels[new]).argmax()]
    yield "One untested topic takes 10%", usual, case(evals, np.r_[tested[-450:], one_new[:50]])
    yield "Untested topics take 20%", usual, case(evals, np.r_[tested[-400:], new[:100]])
    stale = case(evals, np.r_[tested[-500:], new[:300]])
    yield "100 retired eval queries", stale, case(np.r_[evals, retired[:100]], stale.prod)
    yield "60 eval queries on another product", stale, case(np.r_[evals, foreign[:60]], stale.prod)


@cache
def _joined(ours: Domain, theirs: Domain) -> Domain:
    """Their labels become negative."""
    return replace(
        ours,
        name=f"{ours.name}+{theirs.name}",
        texts=np.concatenate([ours.texts, theirs.texts]),
        vectors=np.vstack([ours.vectors, theirs.vectors]),
        labels=np.concatenate([ours.labels, -1 - theirs.labels]),
    )


def _cut(domain: Domain, seed: int) -> Iterator[Case]:
    """Sixteen eval sets against one draw of traffic. Each hides some labels on purpose."""
    rng, labels, counts = np.random.default_rng(seed), domain.labels, np.bincount(domain.labels)
    chances = (rng.random(len(labels)) < 0.6).astype(float)  # the rest is left for eval sets
    size = min((2000, 1000, 2000, 400, 1000)[seed % 5], int(0.8 * chances.sum()))
    if seed % 2:  # Zipf's law over the labels
        chances *= (1 / (1 + rng.permutation(len(counts))) / counts)[labels]
    prod = rng.choice(len(labels), size, replace=False, p=chances / chances.sum())
    shares = np.bincount(labels[prod], minlength=len(counts)) / size
    spare = np.setdiff1d(np.arange(len(labels)), prod)
    for style in STYLES:
        for n in SIZES:
            order = rng.permutation(len(counts))
            hidden = np.searchsorted(np.cumsum(shares[order]) - shares[order] / 2, _new(rng, 0.6))
            is_hidden = np.isin(labels[spare], order[: min(hidden, len(order) - 2)])
            pool = rng.permutation(spare[~is_hidden])
            left = np.bincount(labels[pool], minlength=len(counts)).clip(1)
            busy = (shares / left)[labels[pool]] + 1e-7
            past = rng.choice(pool, min(1000, len(pool)), replace=False, p=busy / busy.sum())
            yield Case(domain, style, n, seed, eval_rows(domain, style, n, pool, past), prod)


def eval_rows(domain: Domain, style: str, n: int, pool: np.ndarray, past: np.ndarray) -> np.ndarray:
    if style == "sample":
        return past[:n]
    vectors, labels = domain.vectors, domain.labels
    even = _in_turns(pool, labels)
    if style == "even":
        return even[:n]
    if style == "paraphrase":
        families = ((pool[labels[pool] == labels[row]], row) for row in even[: n // 4])
        closest = [kin[np.argsort(-vectors[kin] @ vectors[row])[:4]] for kin, row in families]
        return np.unique(np.concatenate(closest))
    picks = _facilities(vectors[even[: n // 3]], vectors[past], n - n // 3)
    return np.union1d(even[: n // 3], past[picks])


def _written(domain: Domain, seed: int) -> Iterator[Case]:
    """Part of an author's examples against real messages, with the uncovered ones thinned."""
    rng = np.random.default_rng(seed)
    authors, users = np.split(domain.labels, [domain.written])
    for n in SIZES:
        evals = _in_turns(rng.permutation(len(authors)), authors)[:n]
        covered, share = np.isin(users, authors[evals]), _new(rng, 0.65)
        new = rng.permutation(np.flatnonzero(~covered))[: int(covered.sum() * share / (1 - share))]
        prod = rng.permutation(np.concatenate([np.flatnonzero(covered), new]))
        if len(prod) >= _LEAST_TRAFFIC:
            yield Case(domain, "written", n, seed, evals, len(authors) + prod)


def _new(rng: np.random.Generator, most: float) -> float:
    return 0.0 if rng.random() < 0.35 else rng.uniform(0.05, most)


def _in_turns(rows: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """One row of each label, then a second of each, and so on."""
    seen: Counter[int] = Counter()
    turns = []
    for label in labels[rows].tolist():
        turns.append(seen[label])
        seen[label] += 1
    return rows[np.argsort(turns, kind="stable")]


def _facilities(evals: np.ndarray, traffic: np.ndarray, count: int) -> list[int]:
    """Lazy greedy facility location, kept apart from `refresh` so that the cases never move."""
    similarity, served = traffic @ traffic.copy().T, (traffic @ evals.T).max(axis=1)
    queue, picks = [(-np.inf, row) for row in range(len(traffic))], []
    while len(picks) < min(count, len(traffic)):
        row = heapq.heappop(queue)[1]
        entry = -float(np.maximum(similarity[row] - served, 0).sum()), row
        if not queue or entry <= queue[0]:
            picks.append(row)
            served = np.maximum(served, similarity[row])
        else:
            heapq.heappush(queue, entry)
    return picks
