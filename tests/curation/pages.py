"""A small team's files, and `evaldrift label` running on them."""

import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from evaldrift.app.config import gather_settings
from evaldrift.app.label.actions import Actions, Reply
from evaldrift.app.label.answer_file import open_answer_file
from evaldrift.app.session import open_session
from evaldrift.curation.answers import Choice
from evaldrift.curation.edits import Labels
from tests.drift.sundays import EVAL, NEW, texts_of
from tests.running import DEMO, as_settings

DOCUMENT_OF = json.loads((DEMO / "labels.json").read_text())
TRAFFIC = texts_of(0, sorted(set(NEW))[:200], size=500)
LOG = [
    {
        "trace_id": f"trace-{number}",
        "query": text,
        "answer": "Please see our help pages.",
        "retrieved_ids": ["plans-1", "docks-2"],
    }
    for number, text in enumerate(TRAFFIC)
]


def _corpus():
    texts = {}
    for query, id_ in [*DOCUMENT_OF.items(), *((x["query"], x["relevant_ids"][0]) for x in EVAL)]:
        texts.setdefault(id_, []).append(query)
    return [
        {"id": id_, "title": f"About {id_.partition('-')[0]}", "text": " ".join(own[:3])}
        for id_, own in texts.items()
    ]


CORPUS = _corpus()


def _own_environment():
    return {"EVALDRIFT_CACHE": os.environ["EVALDRIFT_CACHE"]}


@contextmanager
def actions_on(**settings):
    given, env = as_settings(settings), _own_environment()
    with (
        open_session(gather_settings(given, env), env) as session,
        open_answer_file(given.get("eval", "evals/eval.jsonl")) as file,
    ):
        yield Actions(session, file)


def answer_pick(actions, choice=Choice.ADD, labels=None):
    """Answer as someone who knows the right document. Return the pick."""
    pick = actions.state()["pick"]
    labels = labels or Labels((DOCUMENT_OF.get(pick["query"], "plans-1"),))
    actions.answer(Reply(pick["key"], choice, pick["query"], labels))
    return pick


def save(actions):
    return actions.save(actions.preview()["digest"])


@contextmanager
def served(**settings):
    """Yield the real command's process, with its address as `url`."""
    flags = [f"--{name}={value}" for name, value in as_settings(settings).items()]
    kept = ("PATH", "HOME", "PYTHONPATH", "EVALDRIFT_", "HF_", "OMP_", "OPENBLAS_")
    env = {name: value for name, value in os.environ.items() if name.startswith(kept)}
    command = [sys.executable, "-m", "evaldrift", "label", *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=env) as process:
        try:
            line = process.stdout.readline()
            assert line.startswith("Label at "), line + process.stdout.read()
            process.url = line.split()[-1]
            yield process
        finally:
            process.send_signal(signal.SIGKILL)


def read(path):
    return Path(path).read_text()
