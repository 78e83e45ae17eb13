"""Loading the systems that `compare` is given, and building its report."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import PurePath
from typing import Any

from evaldrift import readers
from evaldrift.app.drift_step import assess_drift, load_sides
from evaldrift.app.loading import input_note
from evaldrift.app.recording import recall_state
from evaldrift.app.session import Session
from evaldrift.errors import InputError
from evaldrift.gate.comparison import compare_systems
from evaldrift.gate.judged_columns import JudgeAccess
from evaldrift.gate.options import GateOptions
from evaldrift.gate.scored_run import EvalInputs
from evaldrift.judges.replies import Replies
from evaldrift.policy import PASSED
from evaldrift.readers.formats.objects import hold
from evaldrift.recommendation import recommend
from evaldrift.records import HeldRows, Results, Source
from evaldrift.report import Report, Status
from evaldrift.wording import listed

NAME = "compare"


def compare(session: Session, given: Sequence[Any] | Mapping[str, Any] = ()) -> Report:
    """`given` are the systems' results, or else `results` lists them. A mapping names them."""
    settings = session.settings
    settings.raise_fault()
    inputs = load_sides(session)
    if why := inputs.why_unavailable("eval", "qrels"):
        raise InputError(why)
    systems = _read_systems(session, given or _listed_in(settings.results or ""))
    replies = Replies({}, session.disk_cache)
    drift = assess_drift(session, inputs, recall_state(session), replies)

    evals = EvalInputs(inputs.eval_set, inputs.qrels, inputs.eval_vectors, drift.traffic_weights)
    access = JudgeAccess(session.claude, replies, session.disk_cache)
    options = settings.options(GateOptions)
    comparison, notes = compare_systems(
        systems, evals, options, session.encoder, settings.seed, access
    )
    drift_checks = [
        replace(check, blocking=False)
        for check in drift.checks
        if check.identity.kind == "overlap" or check.status is Status.UNKNOWN
    ]
    advice = recommend(comparison, drift.drift, drift_checks)
    stats = inputs.stats | {name: results.stats for name, results in systems.items()}
    return Report(
        name=NAME,
        date=session.now.date().isoformat(),
        status=advice.status,
        exit_code=PASSED,
        headline=advice.headline,
        answers=advice.answers,
        next_steps=advice.next_steps,
        checks=drift_checks,
        drift=drift.drift,
        inputs=[input_note(name, own) for name, own in stats.items()],
        notes=notes + drift.notes,
        run_url=session.context.run_url,
        comparison=advice.comparison,
    )


def _listed_in(text: str) -> list[str]:
    """A URL may hold a comma, but not one with a space after it."""
    separator = r"\n|,\s" if "://" in text else r"\n|,"
    return [spec.strip() for spec in re.split(separator, text) if spec.strip()]


def _read_systems(session: Session, given: Sequence[Any] | Mapping[str, Any]) -> dict[str, Results]:
    if isinstance(given, Mapping):
        inputs = [(str(name), _sources(session, str(name), value)) for name, value in given.items()]
    else:
        files: list[Source] = []
        for number, value in enumerate(given, 1):
            files += _sources(session, f"system {number}", value)
        inputs = [(name, [file]) for name, file in zip(_short_names(files), files, strict=True)]
    options = session.settings.options(readers.ReadOptions)
    systems = {}
    for name, sources in inputs:
        variants = readers.read_systems(sources, options)
        if options.variant and len(variants) > 1 and len(inputs) > 1:
            variants = {"": readers.read_results(sources, options)}
        for variant, results in variants.items():
            if len(variants) == 1:
                systems[name] = results
            elif len(inputs) == 1:
                systems[variant or name] = results
            else:
                systems[f"{name}/{variant}"] = results
    if len(systems) < 2:
        raise InputError(
            "`compare` needs two or more results files, or one whose rows name several values of "
            f"`variant`, `provider` or `model`. It found {listed(systems) or 'none'}."
        )
    return systems


def _sources(session: Session, name: str, value: Any) -> Sequence[Source]:
    if isinstance(value, str | PurePath):
        files = session.sources.fetch(str(value), setting="results")
        if "://" in str(value):
            # A URL is a secret, so its download has no name that tells it from another.
            return [replace(file, name=name) for file in files]
        return files
    held = hold(value, name)
    if not isinstance(held, HeldRows):
        raise InputError(f"`{name}` takes rows, not an array of numbers. Give a list of dicts.")
    return [held]


def _short_names(files: Sequence[Source]) -> list[str]:
    """Name each file by its stem or, where two share one, by more of its path."""
    paths = [PurePath(file.name.removesuffix(".gz")) for file in files]
    if repeated := [str(path) for path, n in Counter(paths).items() if n > 1]:
        raise InputError(f"{listed(repeated)} is given twice. Give each system's results once.")
    names = [path.stem for path in paths]
    if len(set(names)) < len(names):
        names = [f"{path.parent.name}/{path.stem}" for path in paths]
    return names if len(set(names)) == len(names) else list(map(str, paths))
