"""Fetching and reading everything that the settings name."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from datetime import datetime, timedelta
from typing import TypeVar

import numpy as np

from evaldrift import readers
from evaldrift.errors import InputError, Unavailable
from evaldrift.records import EvalSet, ReadStats, RerankerScores, Results, SourceFile, Traffic
from evaldrift.report import InputNote
from evaldrift.settings import Settings, is_url
from evaldrift.sources import NoArtifact, Sources

T = TypeVar("T")

# Local times logged without a zone read as up to 14 hours ahead.
_CLOCK_SLACK = timedelta(days=1)


@dataclass
class Inputs:
    eval_set: EvalSet | None = None
    traffic: Traffic | None = None
    eval_vectors: np.ndarray | None = None
    prod_vectors: np.ndarray | None = None  # a row per query read, before window and sample
    results: Results | None = None
    qrels: dict[str, dict[str, float]] | None = None
    baseline: Results | None = None
    reranker: RerankerScores | None = None
    stats: dict[str, ReadStats] = field(default_factory=dict)
    uploaded: dict[str, datetime] = field(default_factory=dict)
    unavailable: dict[str, Unavailable] = field(default_factory=dict)

    def missing(self, *settings: str) -> str | None:
        return next((str(self.unavailable[s]) for s in settings if s in self.unavailable), None)


def read_options(settings: Settings) -> readers.ReadOptions:
    names = [option.name for option in fields(readers.ReadOptions)]
    return readers.ReadOptions(**{name: settings.value(name) for name in names})


def time_span(
    settings: Settings, window: timedelta | None, now: datetime
) -> tuple[datetime | None, datetime | None]:
    if window is None:
        return None, settings.as_of
    return now - window, settings.as_of or now + _CLOCK_SLACK


def fetch(settings: Settings, sources: Sources, setting: str) -> list[SourceFile]:
    spec = settings.value(setting)
    empty = "auth-header" if is_url(spec) and settings.auth_header == "" else setting
    if not settings.value(empty):
        raise Unavailable(
            f"`{empty}` is set but empty. If it comes from a secret, check that the secret exists; "
            "forks and Dependabot get none."
        )
    return sources.fetch(spec, setting=setting)


def load_inputs(settings: Settings, sources: Sources, now: datetime) -> Inputs:
    """Malformed input stops the run. Unavailable input is noted, and only stops its own checks."""
    inputs, options = Inputs(), read_options(settings)
    start, end = time_span(settings, settings.window, now)

    def load(setting: str, read: Callable[[list[SourceFile]], T]) -> T | None:
        if settings.value(setting) is None:
            return None
        try:
            files = fetch(settings, sources, setting)
            if times := [file.uploaded for file in files if file.uploaded]:
                inputs.uploaded[setting] = max(times)
            return read(files)
        except Unavailable as error:
            inputs.unavailable[setting] = error
            return None

    def read_prod(files: list[SourceFile]) -> Traffic | np.ndarray:
        if _are_vectors(files):
            if start:
                raise InputError("`window` needs times, which a .npy `prod` lacks. Remove it.")
            return readers.read_vectors(files)
        return readers.read_production(
            files,
            options,
            start=start,
            end=end,
            sample_size=settings.sample_size,
            seed=settings.seed,
        )

    def read_eval(files: list[SourceFile]) -> EvalSet | np.ndarray:
        return (
            readers.read_vectors(files)
            if _are_vectors(files)
            else readers.read_eval(files, options)
        )

    # `prod` goes first: the auth header is bound to the first URL's origin.
    prod, evals = load("prod", read_prod), load("eval", read_eval)
    inputs.traffic = prod if isinstance(prod, Traffic) else None
    inputs.eval_set = evals if isinstance(evals, EvalSet) else None
    inputs.prod_vectors = (
        prod if isinstance(prod, np.ndarray) else load("prod-embeddings", readers.read_vectors)
    )
    inputs.eval_vectors = (
        evals if isinstance(evals, np.ndarray) else load("eval-embeddings", readers.read_vectors)
    )
    inputs.results = load("results", lambda files: readers.read_results(files, options))
    inputs.baseline = load("baseline", lambda files: readers.read_results(files, options))
    read = (inputs.eval_set, inputs.traffic, inputs.results, inputs.baseline)
    named = zip(("eval", "prod", "results", "baseline"), read, strict=True)
    inputs.stats = {setting: found.stats for setting, found in named if found}

    if qrels := load("qrels", readers.read_qrels):
        inputs.qrels, inputs.stats["qrels"] = qrels
    scores = load(
        "reranker-scores", lambda f: readers.read_reranker_scores(f, options, start=start, end=end)
    )
    if scores:
        inputs.reranker, inputs.stats["reranker-scores"] = scores
    elif inputs.traffic and settings.reranker_scores is None:
        inputs.reranker = inputs.traffic.reranker

    _check_vectors(inputs)
    _check_fields_were_found(settings, inputs)
    return inputs


def no_baseline_artifact(inputs: Inputs) -> NoArtifact | None:
    error = inputs.unavailable.get("baseline")
    return error if isinstance(error, NoArtifact) else None


def input_note(setting: str, stats: ReadStats) -> InputNote:
    first, last = (
        time.strftime("%Y-%m-%dT%H:%M:%SZ") if time else None
        for time in (stats.first_time, stats.last_time)
    )
    return InputNote(
        setting,
        stats.format,
        dict(stats.fields),
        stats.records,
        stats.count,
        dict(sorted(stats.skipped.items())),
        first,
        last,
        stats.repeat_share,
    )


def _are_vectors(files: list[SourceFile]) -> bool:
    return all(file.path.suffix.lower() == ".npy" for file in files)


def _check_vectors(inputs: Inputs) -> None:
    for side, vectors in (("eval", inputs.eval_vectors), ("prod", inputs.prod_vectors)):
        stats = inputs.stats.get(side)
        if stats and vectors is not None and len(vectors) != stats.count:
            raise InputError(
                f"`{side}-embeddings` has {len(vectors):,} rows, but `{side}` has {stats.count:,} "
                "queries. Give one row per query, in the order of `evaldrift inspect --json`."
            )


def _check_fields_were_found(settings: Settings, inputs: Inputs) -> None:
    """A file without the named field uses its usual one, so a typo would go unnoticed."""
    if inputs.unavailable:
        return
    for role in ("query", "id", "time", "label", "cluster", "score"):
        wanted = settings.value(f"{role}-field")
        used = [stats.fields[role] for stats in inputs.stats.values() if role in stats.fields]
        names = {name.strip().lower() for text in used for name in text.split(",")}
        if wanted and not names & {name.strip().lower() for name in wanted.split(",")}:
            raise InputError(
                f"No input has the field `{wanted}` that `{role}-field` names. "
                "A nested field takes its whole path, such as `metadata.topic`."
            )
