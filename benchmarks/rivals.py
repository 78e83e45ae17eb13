"""What other tools say of the coverage scenarios. They run in an environment of their own.

    python -m venv RIVALS
    RIVALS/bin/pip install evidently==0.7.23 'pandas<3' livingeval==0.1.0 goldset==0.1.0
    python -m benchmarks.comparison DATA RIVALS/bin/python

This file is the part that runs there, so it imports nothing from evaldrift. It reads one
scenario from an .npz file for each line of its input, and prints a line of JSON.
"""

import json
import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
from evidently.legacy.metrics.data_drift.embedding_drift_methods import model
from goldset.clustering import cluster_entries
from goldset.drift import detect_drift
from goldset.models import LogEntry
from goldset.workspace import Workspace
from livingeval.mine import coverage
from livingeval.suite.case import EvalCase
from livingeval.suite.suite import EvalSuite
from livingeval.trace.types import Trace, TraceSet, Turn


def livingeval_uncovered(evals: list[str], prod: list[str]) -> float:
    """With its default TF-IDF space and radius."""

    def traces(texts: list[str]) -> list[Trace]:
        return [Trace(str(i), [Turn("user", text)]) for i, text in enumerate(texts)]

    suite = EvalSuite(EvalCase(trace.trace_id, trace, 1) for trace in traces(evals))
    return 1 - coverage(suite, TraceSet(traces(prod))).coverage


def goldset_novel(evals: list[str], prod: list[str], vectors: np.ndarray) -> float:
    """With its default thresholds, on the vectors that evaldrift uses."""
    vector = dict(zip(evals + prod, vectors, strict=True))
    embedder = SimpleNamespace(
        name="given", embed=lambda texts: np.array([vector[text] for text in texts])
    )
    known, new = (
        [LogEntry(id=str(i), input=text) for i, text in enumerate(side)] for side in (evals, prod)
    )
    workspace = Workspace(entries=known, clustering=cluster_entries(known, embedder))
    return detect_drift(workspace, new, embedder).novel_fraction


def evidently_alarm(eval_n: int, vectors: np.ndarray) -> bool:
    """Its default test of embedding drift, a classifier, on the vectors that evaldrift uses."""
    reference, current = map(pd.DataFrame, np.split(vectors, [eval_n]))
    return bool(model(bootstrap=eval_n < 1000)(current, reference)[1])


if __name__ == "__main__":
    for line in sys.stdin:
        with np.load(line.strip()) as saved:
            evals, prod, vectors = saved["evals"].tolist(), saved["prod"].tolist(), saved["vectors"]
        found = {
            "Evidently alarms": evidently_alarm(len(evals), vectors),
            "livingeval": livingeval_uncovered(evals, prod),
            "goldset": goldset_novel(evals, prod, vectors),
        }
        print(json.dumps(found), flush=True)
