"""How well and how fast the offline judges work: `python -m benchmarks.faithfulness DATA`."""

import argparse
import json
import random
import resource
import time
import zlib
from concurrent.futures import ProcessPoolExecutor
from dataclasses import astuple, dataclass
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.stats import binomtest
from sklearn.metrics import roc_auc_score

from benchmarks.faithfulness_edits import HARD_EDITS, PLAIN_EDITS, Edit
from evaldrift.judges import Answer, make_judge, score_answers
from evaldrift.judges.answer_scores import AnswerScores
from evaldrift.judges.base import ClaimScores, ClaimSet
from evaldrift.judges.claims import find_claims
from evaldrift.judges.local import ClaimReading, LocalJudge, Weights, claim_score
from evaldrift.judges.rag_measures import answer_support
from evaldrift.judges.stems import read_words
from evaldrift.metrics import metric_named
from evaldrift.models import DEFAULT_MODEL, Encoder
from evaldrift.models.encoder import ModelEncoder

SETS = ("begin-wow", "mtrag")
FOLDS = 5


@dataclass(frozen=True)
class Row:
    kind: str  # a data set, or the rule that this sentence is there for
    turn: str  # answers that share it stay in one fold, and are resampled together
    answer: Answer
    faithful: bool
    flawless: bool = False  # it has the top rating


def read_set(data: Path, name: str) -> list[Row]:
    rows = []
    for line in (data / name / "answers.jsonl").read_text(encoding="utf-8").splitlines():
        row = json.loads(line)
        if name == "mtrag":
            turn, top = "-".join(row["id"].split("-")[:2]), 4
        else:
            turn, top = row["contexts"][0].lower().replace(" ", ""), 1
        answer = Answer(row["question"], row["answer"], tuple(row["contexts"]))
        rows.append(
            Row(name, turn, answer, row["faithful"] == 1, row["faithfulness_rating"] == top)
        )
    return rows


def edited_rows(rows: list[Row], edits: dict[str, Edit], count: int) -> list[Row]:
    """`count` sentences of top-rated answers, each followed by its falsified copy."""
    rng = random.Random(1)
    pool = [
        (row, claim)
        for row in rows
        if row.flawless and row.answer.contexts
        for claim in find_claims(row.answer.answer).sentences
        if len(claim.split()) >= 6
    ]
    rng.shuffle(pool)
    found: list[Row] = []
    for pair in range(count):
        kind = list(edits)[pair % len(edits)]
        for position, (row, claim) in enumerate(pool):
            if false := edits[kind](claim, " ".join(row.answer.contexts), rng):
                for text in (claim, false):
                    answer = Answer(row.answer.question, text, row.answer.contexts)
                    found.append(Row(kind, row.turn, answer, faithful=text == claim))
                del pool[position]
                break
    return found


class Refitted(LocalJudge):
    """The local judge with other weights. It remembers its readings, which take all the time."""

    def __init__(self, encoder: Encoder) -> None:
        super().__init__(encoder)
        self.weights = Weights()
        self._readings: dict[ClaimSet, list[ClaimReading]] = {}

    def readings(self, cases: list[ClaimSet]) -> list[list[ClaimReading]]:
        new = [case for case in cases if case not in self._readings]
        self._readings.update(zip(new, self.read(new), strict=True))
        return [self._readings[case] for case in cases]

    def judge(self, cases):
        scores = ([claim_score(r, self.weights) for r in found] for found in self.readings(cases))
        return [ClaimScores(tuple(row)) for row in scores]

    def fit(self, rows: list[Row]) -> None:
        """Least log loss of `support`. A false alarm costs 1.5 misses: a red must be believed."""
        cases = [
            ClaimSet(
                row.answer.contexts, row.answer.question, find_claims(row.answer.answer).sentences
            )
            for row in rows
        ]
        kept = [i for i, case in enumerate(cases) if case.claims and case.contexts]
        readings = self.readings([cases[i] for i in kept])
        faithful = np.array([rows[i].faithful for i in kept])

        def loss(values: np.ndarray) -> float:
            weights = Weights(*values)
            support = [answer_support([claim_score(r, weights) for r in row]) for row in readings]
            chance = np.clip(support, 1e-3, 1 - 1e-3)
            return -np.where(faithful, 1.5 * np.log(chance), np.log(1 - chance)).mean()

        self.weights = Weights(*minimize(loss, np.zeros(3), tol=1e-4).x.round(2).tolist())


class WordOverlap:
    """A yardstick for how easy a set is."""

    def judge(self, cases):
        verdicts = []
        for case in cases:
            source = read_words(" ".join(case.contexts)).terms
            claims = [read_words(claim).terms for claim in case.claims]
            verdicts.append(ClaimScores(tuple(len(t & source) / max(len(t), 1) for t in claims)))
        return verdicts


def cross_validate(rows: list[Row], judge: Refitted, encoder: Encoder) -> list[AnswerScores]:
    folds = [zlib.crc32(row.turn.encode()) % FOLDS for row in rows]
    scores = {}
    for fold in range(FOLDS):
        judge.fit([row for row, other in zip(rows, folds, strict=True) if other != fold])
        held = [i for i, other in enumerate(folds) if other == fold]
        found = score_answers([rows[i].answer for i in held], judge, encoder)
        scores.update(zip(held, found, strict=True))
    return [scores[i] for i in range(len(rows))]


Scored = list[tuple[Row, AnswerScores]]


def auroc(scored: Scored) -> str:
    """With a 95% bootstrap interval over turns. Refusals have no score, and are left out."""
    kept = [(row.turn, row.faithful, s.support) for row, s in scored if s.support is not None]
    turns, labels, support = map(np.array, zip(*kept, strict=True))
    names, turn_of = np.unique(turns, return_inverse=True)
    rng = np.random.default_rng(0)
    draws = rng.multinomial(len(names), np.full(len(names), 1 / len(names)), size=500)
    values = [roc_auc_score(labels, support, sample_weight=draw[turn_of]) for draw in draws]
    low, high = np.percentile(values, [2.5, 97.5])
    return f"{roc_auc_score(labels, support):.3f} ({low:.2f}-{high:.2f}, n={len(kept)})"


def correct(scored: Scored, *, faithful: bool) -> str:
    """Share of originals kept, or of false copies rejected, with Wilson's 95% interval."""
    right = [(s.faithfulness == 1) == faithful for row, s in scored if row.faithful == faithful]
    low, high = binomtest(sum(right), len(right)).proportion_ci(method="wilson")
    return f"{np.mean(right):.1%} ({low:.0%}-{high:.0%}, n={len(right)})"


def print_quality(name: str, scored: Scored) -> None:
    def of(*kinds: str) -> Scored:
        return [(row, scores) for row, scores in scored if row.kind in kinds]

    print(f"\n{name}")
    for data_set in SETS:
        # The rules of the local judge were written from the errors on the first half alone.
        second = [pair for pair in of(data_set) if zlib.crc32(pair[0].turn.encode()) % 2]
        print(f"  {data_set}: AUROC {auroc(of(data_set))}; second half {auroc(second)}")
    for label, edits in (("plain edits", PLAIN_EDITS), ("hard edits", HARD_EDITS)):
        rejects, keeps = (correct(of(*edits), faithful=side) for side in (False, True))
        print(f"  {label}: AUROC {auroc(of(*edits))}; rejects {rejects}; keeps {keeps}")
        for kind in edits:
            print(f"    {kind}: rejects {correct(of(kind), faithful=False)}")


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
    for data_set in SETS:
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


def quality(data: Path, encoder: Encoder, judge: Refitted) -> None:
    rows = [row for name in SETS for row in read_set(data, name)]
    rows += edited_rows(rows, PLAIN_EDITS, 200) + edited_rows(rows, HARD_EDITS, 150)
    answers = [row.answer for row in rows]
    embedding = make_judge("embedding", encoder, claude=None, cache={})
    results = {
        "word overlap": score_answers(answers, WordOverlap(), encoder),
        "embedding": score_answers(answers, embedding, encoder),
        "local, cross-validated": cross_validate(rows, judge, encoder),
    }
    for name, scores in results.items():
        print_quality(name, list(zip(rows, scores, strict=True)))
    for name in list(results)[1:]:
        print_floors(name, list(zip(rows, results[name], strict=True)))
    print_other_floors(rows, encoder)
    judge.fit(rows)
    print(f"\nFitted on everything: {astuple(judge.weights)}; shipped: {astuple(Weights())}")


def timed(data: Path, name: str) -> str:
    """mtrag's 477 answers, and 23 of them again under a new first sentence."""
    answers = [row.answer for row in read_set(data, "mtrag")]
    answers += [Answer(a.question, f"It varies. {a.answer}", a.contexts) for a in answers[:23]]
    started = time.perf_counter()
    encoder = ModelEncoder(DEFAULT_MODEL)
    score_answers(answers, make_judge(name, encoder, claude=None, cache={}), encoder)
    usage = resource.getrusage(resource.RUSAGE_SELF)
    return (
        f"{name}: {len(answers)} answers in {time.perf_counter() - started:.0f} s "
        f"({usage.ru_utime + usage.ru_stime:.0f} s of CPU), peak {usage.ru_maxrss / 1e6:.2f} GB"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="folder that holds begin-wow and mtrag")
    data = parser.parse_args().data
    for name in ("embedding", "local"):
        # A new process each, so that imports, model loading and peak memory count in full.
        with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as process:
            print(process.submit(timed, data, name).result(), flush=True)
    encoder = ModelEncoder(DEFAULT_MODEL)
    quality(data, encoder, Refitted(encoder))


if __name__ == "__main__":
    main()
