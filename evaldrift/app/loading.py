"""Fetching and reading everything that the settings name."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, Literal, TypeVar

import numpy as np

from evaldrift import readers
from evaldrift.app.session import Session
from evaldrift.app.settings import Settings
from evaldrift.errors import InputError, Unavailable
from evaldrift.readers.formats.objects import hold
from evaldrift.records import (
    EvalSet,
    HeldRows,
    Qrels,
    ReadStats,
    RerankerScores,
    Results,
    Source,
    SourceFile,
    Traffic,
    Waiver,
)
from evaldrift.report import InputNote
from evaldrift.sources import is_url
from evaldrift.wording import listed, quoted

T = TypeVar("T")

Window = timedelta | Literal["all"] | None
_ROLES = ("query", "id", "time", "label", "cluster", "score", "user", "conversation", "feedback")
_LATEST = timedelta(days=30)


@dataclass
class Inputs:
    eval_set: EvalSet | None = None
    traffic: Traffic | None = None
    eval_vectors: np.ndarray | None = None
    prod_vectors: np.ndarray | None = None  # a row per query read, before window and sample
    results: Results | None = None
    qrels: Qrels | None = None
    baseline: Results | None = None
    reranker: RerankerScores | None = None
    stats: dict[str, ReadStats] = field(default_factory=dict)
    uploaded: dict[str, datetime] = field(default_factory=dict)
    unavailable: dict[str, Unavailable] = field(default_factory=dict)
    paths: dict[str, set[Path]] = field(default_factory=dict)  # the files read, resolved

    def missing(self, *settings: str) -> str | None:
        return next((str(self.unavailable[s]) for s in settings if s in self.unavailable), None)

    def newest(self, setting: str) -> datetime | None:
        """When that input ends, stray times aside."""
        stats = self.stats.get(setting)
        times = [stats and (stats.newest or stats.no_later_than), self.uploaded.get(setting)]
        return min((time for time in times if time), default=None)


def fetch(session: Session, setting: str) -> Sequence[Source] | np.ndarray:
    """An input's files or rows, or its vectors if that is what it holds."""
    if setting in session.held:
        held = hold(session.held[setting], setting)
        return [held] if isinstance(held, HeldRows) else held
    settings = session.settings
    spec = settings.value(setting)
    empty = "auth-header" if is_url(spec) and settings.auth_header == "" else setting
    if not settings.value(empty):
        raise Unavailable(
            f"`{empty}` is set but empty. If it comes from a secret, check that the secret exists; "
            "forks and Dependabot get none."
        )
    return session.sources.fetch(spec, setting=setting)


def fetch_rows(session: Session, setting: str) -> Sequence[Source]:
    return _rows(fetch(session, setting), setting)


def read_traffic(session: Session, files: Sequence[Source], window: Window) -> Traffic:
    """With no `window`, the log's own latest 30 days."""
    settings = session.settings
    return readers.read_traffic(
        files,
        settings.options(readers.ReadOptions),
        **_time_span(session, window),
        latest=None if window else _LATEST,
        sample_size=settings.sample_size,
        seed=settings.seed,
    )


def load_inputs(session: Session) -> Inputs:
    """Malformed input stops the run. Unavailable input is noted, and only stops its own checks."""
    settings, inputs = session.settings, Inputs()
    options = settings.options(readers.ReadOptions)

    def load(setting: str, read: Callable[[Sequence[Source]], T]) -> T | None:
        side = setting.removesuffix("-embeddings")
        if settings.value(setting) is None:
            return None
        try:
            found = fetch(session, setting)
            files = [file for file in found if isinstance(file, SourceFile)]
            inputs.paths[setting] = {file.path.resolve() for file in files}
            if times := [file.uploaded for file in files if file.uploaded]:
                inputs.uploaded[setting] = max(times)
            are_npy = {file.path.suffix.lower() for file in files} == {".npy"}
            if side in ("eval", "prod") and files and (are_npy or side != setting):
                found = readers.read_vectors(files)
            if side not in ("eval", "prod") or not isinstance(found, np.ndarray):
                return read(_rows(found, setting))
            if setting == "prod" and isinstance(settings.window, timedelta):
                raise InputError("`window` needs times, which a .npy `prod` lacks. Remove it.")
            setattr(inputs, f"{side}_vectors", found)
        except Unavailable as error:
            inputs.unavailable[setting] = error
        return None

    def not_vectors(held: Sequence[Source]) -> None:
        raise InputError(f"`{held[0].name}` takes a NumPy array with a row for each query.")

    # `prod` goes first: the auth header is bound to the first URL's origin.
    inputs.traffic = load("prod", lambda files: read_traffic(session, files, settings.window))
    inputs.eval_set = load("eval", lambda files: readers.read_eval(files, options))
    load("prod-embeddings", not_vectors)
    load("eval-embeddings", not_vectors)
    inputs.results = load("results", lambda files: readers.read_results(files, options))
    inputs.baseline = load("baseline", lambda files: readers.read_results(files, options))
    read = (inputs.eval_set, inputs.traffic, inputs.results, inputs.baseline)
    named = zip(("eval", "prod", "results", "baseline"), read, strict=True)
    inputs.stats = {setting: found.stats for setting, found in named if found}

    if qrels := load("qrels", readers.read_qrels):
        inputs.qrels, inputs.stats["qrels"] = qrels
    span = _time_span(session, settings.window)
    scores = load("reranker-scores", lambda f: readers.read_reranker_scores(f, options, **span))
    if scores:
        inputs.reranker, inputs.stats["reranker-scores"] = scores
    elif inputs.traffic and settings.reranker_scores is None:
        inputs.reranker = inputs.traffic.reranker

    _check_vectors(inputs)
    _check_two_runs(session, inputs)
    _check_variant(settings.variant, inputs.results)
    _check_fields_were_found(settings, inputs)
    return inputs


def load_waivers(settings: Settings) -> list[Waiver]:
    if "waivers" not in settings.given and not settings.waivers.exists():
        return []
    from evaldrift.readers.shapes.waivers import read_waivers

    return read_waivers(settings.waivers)


def load_intents(setting: str | None) -> Mapping[str, str] | None:
    if setting is None:
        return None
    classes: Any
    if "\n" in setting or ";" in setting:
        lines = (line.partition(":") for line in setting.split("\n" if "\n" in setting else ";"))
        classes = {name.strip(): text.strip() for name, _, text in lines if name.strip()}
    else:
        from evaldrift.readers.formats.yaml_files import read_document

        classes = read_document(Path(setting), "intents")
    descriptions = list(classes.values()) if isinstance(classes, dict) else []
    if len(descriptions) < 2 or not all(isinstance(text, str) and text for text in descriptions):
        raise InputError(
            "`intents` needs two or more lines like `billing: Charges and refunds`, "
            "or the path of a .yml or .json file that holds them."
        )
    return dict(classes)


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


def _rows(found: Sequence[Source] | np.ndarray, setting: str) -> Sequence[Source]:
    if isinstance(found, np.ndarray):
        raise InputError(f"`{setting}` takes rows, not an array of numbers. Give a list of dicts.")
    return found


def _time_span(session: Session, window: Window) -> dict[str, Any]:
    as_of, now = session.settings.as_of, session.now
    start = now - window if isinstance(window, timedelta) else None
    return {"start": start, "end": as_of, "now": None if as_of else now}


def _check_vectors(inputs: Inputs) -> None:
    for side, vectors in (("eval", inputs.eval_vectors), ("prod", inputs.prod_vectors)):
        stats = inputs.stats.get(side)
        if stats and vectors is not None and len(vectors) != stats.count:
            raise InputError(
                f"`{side}-embeddings` has {len(vectors):,} rows, but `{side}` has {stats.count:,} "
                "queries. Give one row per query, in the order of `evaldrift inspect --json`."
            )


def _check_two_runs(session: Session, inputs: Inputs) -> None:
    if inputs.results is None or inputs.baseline is None:
        return
    settings, sides = session.settings, ("results", "baseline")
    ours, theirs = ({_file_identity(path) for path in inputs.paths[side]} for side in sides)
    same_url = settings.results == settings.baseline and is_url(settings.results or "")
    same_object = session.held.get("results", ours) is session.held.get("baseline")
    if ours & theirs or same_url or same_object:
        raise InputError(
            "`baseline` and `results` name the same data, and a run compared with itself always "
            "passes. Give an earlier run's results as `baseline`, or set `state` instead."
        )


def _file_identity(path: Path) -> tuple[int, int]:
    return (stat := path.stat()).st_dev, stat.st_ino


def _check_variant(wanted: str | None, results: Results | None) -> None:
    """Only `results` must have it: an earlier run may have gone by another name."""
    held = {row.variant for row in results.rows} if results else set()
    names = {name.casefold() for variant in held for name in (*variant, "/".join(variant))}
    if wanted and results and wanted.casefold() not in names:
        holds = listed(sorted(map("/".join, held))) if any(held) else "no variants"
        raise InputError(
            f"`variant` is {quoted(wanted)}, but `results` holds {holds}. Correct it or remove it."
        )


def _check_fields_were_found(settings: Settings, inputs: Inputs) -> None:
    """A file without the named field uses its usual one, so a typo would go unnoticed."""
    if inputs.unavailable:
        return
    for role in _ROLES:
        wanted = settings.value(f"{role}-field")
        used = [stats.fields[role] for stats in inputs.stats.values() if role in stats.fields]
        names = {name.strip().lower() for text in used for name in text.split(",")}
        if wanted and not names & {name.strip().lower() for name in wanted.split(",")}:
            raise InputError(
                f"No input has the field `{wanted}` that `{role}-field` names. "
                "A nested field takes its whole path, such as `metadata.topic`."
            )
