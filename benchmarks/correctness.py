"""Correctness against people's verdicts, and the gate on generators that are broken.

python -m benchmarks.correctness DATA [--fit] [--samples N] [--cache FOLDER]
"""

import argparse
import json
import random
import zlib
from collections import defaultdict
from itertools import product
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from sklearn.metrics import roc_auc_score

import evaldrift
from benchmarks.answer_sets import SETS, read_half
from benchmarks.query_sets import CACHE
from evaldrift.judges import make_judge
from evaldrift.judges.base import ExpectedAnswer
from evaldrift.judges.correctness import Signals, read_answers
from evaldrift.models import DEFAULT_MODEL
from evaldrift.models.cache import DiskCache
from evaldrift.models.defaults import ENTAILMENT
from evaldrift.models.encoder import ModelEncoder
from evaldrift.models.inference import CachedNetwork
from evaldrift.text.sentences import split_sentences

QUESTIONS = 60
# nq301 has few answers with one wrong word, and none on another subject. Those are made by rule,
# and count for less in the fit than people's verdicts do.
WEIGHT_OF_KIND = {"nq301": 1.0, "falsified": 0.03, "another question's": 0.1}


def read_rows(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def labelled(data, *, held_out):
    """Return each kind's cases and whether each is right, and the rows of nq301 among them."""
    rows = [
        row
        for row in read_rows(data / "nq301/answers.jsonl")
        if zlib.crc32(row["question"].encode()) % 2 == held_out
    ]
    people = [
        (
            ExpectedAnswer(row["question"], str(row["answer"]), tuple(row["references"])),
            row["correct"],
        )
        for row in rows
    ]
    edits = [row.answer for row in read_half(data, held_out=held_out) if row.kind not in SETS]
    originals, copies = edits[::2], edits[1::2]
    falsified = [
        (ExpectedAnswer(true.question, false.answer, (true.answer,)), 0)
        for true, false in zip(originals, copies, strict=True)
    ]
    right = [case for case, _ in people[::3]]
    right += [ExpectedAnswer(each.question, each.answer, (each.answer,)) for each in originals]
    others = random.Random(0).sample(right, len(right))
    swapped = [
        (ExpectedAnswer(own.question, other.answer, own.references), 0)
        for own, other in zip(right, others, strict=True)
        if own.question != other.question
    ]
    return dict(zip(WEIGHT_OF_KIND, (people, falsified, swapped), strict=True)), rows


def fit(kinds, encoder, model):
    """Logistic regression through the best reference, where each reference is one sentence."""
    signals, starts, signs, weights = [], [], [], []
    for kind, cases in kinds.items():
        readings = read_answers([case for case, _ in cases], encoder, model)
        for references, (_, is_right) in zip(readings, cases, strict=True):
            if references and all(len(each) == 1 and each[0] for each in references):
                starts.append(len(signals))
                signals += [each[0] for each in references]
                signs.append(1 if is_right else -1)
                weights.append(WEIGHT_OF_KIND[kind])
    table = np.array(signals)

    def loss(trial):
        best = np.maximum.reduceat(table @ trial, starts)
        return weights @ np.logaddexp(0, -best * signs) + 0.3 * trial[1:] @ trial[1:]

    return Signals(*minimize(loss, np.zeros(table.shape[1])).x.round(2).tolist())


def print_agreement(name, judge, kinds):
    for kind, cases in kinds.items():
        scores = np.array([x.score for x in judge.judge_correctness([case for case, _ in cases])])
        truth = np.array([is_right for _, is_right in cases])
        line = f"{name} | {kind}, {len(cases)} | agrees on {np.mean((scores >= 0.5) == truth):.1%}"
        if truth.any():
            line += f" | AUROC {roc_auc_score(truth, scores):.3f}"
        print(line, flush=True)


def mtrag_turns(data):
    """Return each turn that has passages, as its rows by author."""
    turns = defaultdict(dict)
    for row in read_rows(data / "mtrag/answers.jsonl"):
        conversation, turn, author = row["id"].split("-", 2)
        if row["contexts"]:
            turns[conversation, turn][author] = row
    return list(turns.values())


def generators(turn, other, rng):
    """Return each generator's answer to a turn. `other` is a turn of another conversation."""
    answer = turn["gpt-4o"]["answer"]
    sentences = split_sentences(answer)
    return {
        "gpt-4o": answer,
        "parrot": " ".join(turn["gpt-4o"]["contexts"][-1].split()[:40]),
        "shuffled": other["gpt-4o"]["answer"],
        "reordered": " ".join(rng.sample(sentences, len(sentences))),
        "llama": turn["llama-3.1-405b-instruct"]["answer"],
    }


def print_gate(turns, samples, settings):
    """GPT-4o's answers are the baseline, and the reference is the one that people wrote."""
    rng = random.Random(0)
    others = turns[len(turns) // 2 :] + turns[: len(turns) // 2]
    answers = [generators(turn, other, rng) for turn, other in zip(turns, others, strict=True)]
    print("References | contexts | generator | a regression | blocked | wins `compare`")
    for has_references, has_contexts in product((True, False), repeat=2):
        outcomes = defaultdict(list)
        for seed in range(samples):
            evals, systems = [], defaultdict(list)
            for i in random.Random(seed).sample(range(len(turns)), QUESTIONS):
                row = turns[i]["reference"]
                evals.append({"id": i, "query": row["question"]})
                if has_references:
                    evals[-1]["reference"] = row["answer"]
                contexts = row["contexts"] if has_contexts else None
                for name, answer in answers[i].items():
                    systems[name].append({"id": i, "answer": answer, "contexts": contexts})
            first = systems.pop("gpt-4o")
            for name, rows in systems.items():
                report = evaldrift.run(eval=evals, results=rows, baseline=first, **settings)
                fell = any(x.group == "regression" and x.status == "fail" for x in report.checks)
                compared = evaldrift.compare(
                    results={"first": first, name: rows}, eval=evals, **settings
                )
                wins = compared.comparison.winner == name
                outcomes[name].append((fell, report.exit_code != 0, wins))
        for name, own in outcomes.items():
            shares = (f"{share:.0%}" for share in np.mean(own, axis=0))
            print(has_references, has_contexts, name, *shares, sep=" | ", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--fit", action="store_true", help="fit and report on the tuning half")
    parser.add_argument("--samples", type=int, default=40)
    parser.add_argument(
        "--cache", type=Path, default=CACHE, help="a folder for the models' outputs"
    )
    options = parser.parse_args()
    disk = DiskCache(options.cache / "cache.sqlite")
    encoder = ModelEncoder(DEFAULT_MODEL, disk)
    kinds, rows = labelled(options.data, held_out=not options.fit)
    if options.fit:
        print("local:", fit(kinds, encoder, CachedNetwork(ENTAILMENT, disk)))
        print("embedding:", fit(kinds, encoder, None))
    for name in ("local", "embedding"):
        print_agreement(name, make_judge(name, encoder, claude=None, cache={}, disk=disk), kinds)
    for name in ("BEM", "gpt-4"):
        agrees = np.mean([row["published"][name] == row["correct"] for row in rows])
        print(f"{name}, as published | agrees on {agrees:.1%}")
    if not options.fit:
        settings = {"cache": options.cache, "encoder": encoder}
        print_gate(mtrag_turns(options.data), options.samples, settings)


if __name__ == "__main__":
    main()
