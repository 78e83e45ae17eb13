"""Read the log of OpenAI's `oaieval`, which has a line for each event, as a row for each sample."""

from __future__ import annotations

from itertools import chain, islice
from typing import Any

from evaldrift.errors import InputError
from evaldrift.readers.fields import Row, follow
from evaldrift.readers.formats.streams import Place, Rows


def with_events_joined(rows: Rows, name: str) -> Rows:
    """Return any other file's rows as they are."""
    head = list(islice(rows, 1))
    if head and _is_start_of_run(head[0][1]):
        return _samples(chain(head, rows), name)
    return chain(head, rows)


def _is_start_of_run(line: Any) -> bool:
    return isinstance(line, dict) and follow(line, ("spec", "eval_name")) is not None


def _samples(lines: Rows, name: str) -> Rows:
    samples: dict[tuple[str, str], tuple[Place, Row]] = {}
    unfinished_runs = 0
    about: Row = {}
    for place, line in lines:
        if not isinstance(line, dict):
            yield place, line
        elif _is_start_of_run(line):
            unfinished_runs += 1
            model = follow(line, ("spec", "completion_fns", "0"))
            about = {"task": follow(line, ("spec", "eval_name")), "model": model}
        elif "final_report" in line:
            unfinished_runs -= 1
        elif line.get("sample_id") is not None and isinstance(line.get("data"), dict):
            # Samples run in parallel, so the events of one need not be neighbours.
            run, id_ = str(line.get("run_id")), str(line["sample_id"])
            empty = {"id": id_, "run_id": run, "eval": about}
            _, sample = samples.setdefault((run, id_), (place, empty))
            _add_event(sample, line.get("type"), line["data"])
    if unfinished_runs > 0:  # The samples of a run that stopped early may well be its easy ones.
        raise InputError(
            f"{name}: this OpenAI Evals run stopped before its final_report. Run it again."
        )
    yield from samples.values()


def _add_event(sample: Row, kind: Any, data: Row) -> None:
    if kind == "sampling" and "input" not in sample:  # A later one is a grader's.
        sampled = data.get("sampled")
        sample["input"] = data.get("prompt")
        sample["output"] = follow(sampled, ("0",)) if isinstance(sampled, list) else sampled
    elif kind == "match" and sample.get("correct") is not False:
        sample["correct"] = data.get("correct")
    elif kind == "metrics":
        sample["metrics"] = sample.get("metrics", {}) | data
    elif kind == "error":
        sample["error"] = True
