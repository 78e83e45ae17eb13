"""How well the offline judges work: `python -m benchmarks.faithfulness DATA [--fit]`.

The figures are from the half of the source texts that nothing was tuned on.
"""

import argparse
import random
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.stats import binomtest
from sklearn.metrics import roc_auc_score

from benchmarks.answer_sets import EDITED, SETS, Row, read_half
from benchmarks.faithfulness_edits import HARD_EDITS, PLAIN_EDITS
from evaldrift.judges import Answer, make_judge, score_answers
from evaldrift.judges.answer_scores import AnswerScores
from evaldrift.judges.base import ClaimScores, ClaimSet
from evaldrift.judges.claims import find_claims
from evaldrift.judges.local_judge import WEIGHTS, LocalJudge, claim_score
from evaldrift.judges.word_checks import read_words
from evaldrift.metrics import metric_named
from evaldrift.models import DEFAULT_MODEL, Encoder
from evaldrift.models.cache import DiskCache
from evaldrift.models.encoder import ModelEncoder

# Real RAG answers count most. Rows made by a rule count as 1.
EMPHASIS = {"ragtruth-qa": 3, "qags": 1.5, "mtrag": 0.5}
WRONG_LABELS = 0.02


def fit(rows: list[Row], judge: LocalJudge) -> list[float]:
    """Fit the weights by the log loss of each answer's weakest claim, which decides a flag."""
    cases = {}
    for row in rows:
        claims = find_claims(row.answer.answer).sentences
        if row.answer.contexts and claims:
            cases[row] = ClaimSet(row.answer.contexts, row.answer.question, claims)
    readings = judge.read(list(cases.values()))
    faithful = np.array([row.faithful for row in cases])
    emphasis = [EMPHASIS.get(row.kind, 1) for row in cases]

    def loss(weights: np.ndarray) -> float:
        weakest = np.array([min(claim_score(r, weights) for r in found) for found in readings])
        chance = WRONG_LABELS + (1 - 2 * WRONG_LABELS) * weakest
        return -np.average(np.log(np.where(faithful, chance, 1 - chance)), weights=emphasis)

    return minimize(loss, np.zeros(len(WEIGHTS)), tol=1e-4).x.round(2).tolist()


class WordOverlap:
    """A judge that only counts shared words, to show how easy a data set is."""

    def judge(self, cases: Sequence[ClaimSet]) -> list[ClaimScores]:
        verdicts = []
        for case in cases:
            source = read_words(" ".join(case.contexts)).terms
            claims = [read_words(claim).terms for claim in case.claims]
            shares = [len(terms & source) / max(len(terms), 1) for terms in claims]
            verdicts.append(ClaimScores(tuple(shares)))
        return verdicts


Scored = list[tuple[Row, AnswerScores]]


def auroc(scored: Scored) -> str:
    """With a 95% bootstrap interval over sources. Refusals have no score, and are left out."""
    kept = [(row.source, row.faithful, s.support) for row, s in scored if s.support is not None]
    sources, labels, support = map(np.array, zip(*kept, strict=True))
    names, source_of = np.unique(sources, return_inverse=True)
    rng = np.random.default_rng(0)
    draws = rng.multinomial(len(names), np.full(len(names), 1 / len(names)), size=500)
    values = [roc_auc_score(labels, support, sample_weight=draw[source_of]) for draw in draws]
    low, high = np.percentile(values, [2.5, 97.5])
    return f"{roc_auc_score(labels, support):.3f} ({low:.2f}-{high:.2f}, n={len(kept)})"


def flagged(scored: Scored, *, faithful: bool) -> str:
    """Share with a flagged claim, with Wilson's 95% interval."""
    flags = [s.faithfulness not in (1, None) for row, s in scored if row.faithful == faithful]
    low, high = binomtest(sum(flags), len(flags)).proportion_ci(method="wilson")
    return f"{np.mean(flags):.1%} ({low:.0%}-{high:.0%}, n={len(flags)})"


def print_quality(name: str, scored: Scored) -> None:
    print(f"\n{name}")
    groups = {one: [one] for one in SETS} | {"plain edits": PLAIN_EDITS, "hard edits": HARD_EDITS}
    for label, kinds in groups.items():
        own = [(row, scores) for row, scores in scored if row.kind in kinds]
        good, bad = (flagged(own, faithful=side) for side in (True, False))
        print(f"  {label}: AUROC {auroc(own)}; flags faithful {good}, unfaithful {bad}")


def print_floor(metric: str, label: str, values: list[float | None]) -> None:
    measured = [value for value in values if value is not None]
    rng = np.random.default_rng(0)
    means = [rng.choice(measured, size=(10_000, size)).mean(axis=1) for size in (5, 20)]
    five, twenty = (np.mean(mean >= metric_named(metric).floor) for mean in means)
    print(f"  {metric}, {label}: mean {np.mean(measured):.2f}; pass {five:.1%} / {twenty:.1%}")


def print_floors(name: str, scored: Scored) -> None:
    print(f"\n{name}: share of random clusters of 5 / 20 answers that pass the floors")
    for data_set in SETS:
        for faithful in (True, False):
            group = [s for row, s in scored if (row.kind, row.faithful) == (data_set, faithful)]
            label = f"{data_set} {'faithful' if faithful else 'unfaithful'}"
            print_floor("faithfulness", label, [s.faithfulness for s in group])
            print_floor("support", label, [s.support for s in group])
            if faithful:
                print_floor("answered", label, [float(not s.refused) for s in group])


def print_other_floors(rows: list[Row], encoder: Encoder) -> None:
    """A good system, against one that answers or retrieves for some other question."""
    print("\nFloors that no judge moves")
    for data_set in EDITED:
        good = [r.answer for r in rows if r.kind == data_set and r.faithful and r.answer.contexts]
        others = random.Random(0).sample(good, len(good))
        for label, sources in (("own", good), ("another's", others)):
            answers = [
                Answer(own.question, source.answer, _rechunked(source.contexts), own.contexts)
                for own, source in zip(good, sources, strict=True)
            ]
            scores = score_answers(answers, WordOverlap(), encoder)
            for metric in ("answer_relevance", "context_recall", "context_precision"):
                print_floor(metric, f"{data_set} {label}", [getattr(s, metric) for s in scores])


def _rechunked(contexts: tuple[str, ...]) -> tuple[str, ...]:
    lines = "\n\n".join(contexts).splitlines()
    return ("\n".join(lines[: len(lines) // 2]), "\n".join(lines[len(lines) // 2 :]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--fit", action="store_true", help="fit and report on the tuning half")
    parser.add_argument("--cache", type=Path, help="a file for the models' outputs")
    options = parser.parse_args()
    disk = options.cache and DiskCache(options.cache)
    encoder = ModelEncoder(DEFAULT_MODEL, disk)
    rows = read_half(options.data, held_out=not options.fit)
    local = LocalJudge(encoder, disk)
    judges = {"local": local}
    if options.fit:
        print(f"Fitted: {fit(rows, local)}; shipped: {list(WEIGHTS)}")
    else:
        embedding = make_judge("embedding", encoder, claude=None, cache={})
        judges |= {"embedding": embedding, "word overlap": WordOverlap()}
    for name, judge in judges.items():
        scores = score_answers([row.answer for row in rows], judge, encoder)
        scored = list(zip(rows, scores, strict=True))
        print_quality(name, scored)
        if not options.fit and name != "word overlap":
            print_floors(name, scored)
    if not options.fit:
        print_other_floors(rows, encoder)


if __name__ == "__main__":
    main()
