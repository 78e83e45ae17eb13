"""Fetching and reading everything that the settings name."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, Literal, TypeVar

import numpy as np

from evaldrift import readers
from evaldrift.app.session import Session
from evaldrift.app.settings import Settings
from evaldrift.errors import InputError, Unavailable
from evaldrift.readers.formats.objects import hold
from evaldrift.readers.shapes.log_signs import seems_swapped
from evaldrift.readers.traffic.chat_questions import with_questions_asked
from evaldrift.records import (
    NOTHING_EXPECTED,
    Acceptance,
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
from evaldrift.sources import is_artifact, is_url
from evaldrift.wording import listed, quoted

T = TypeVar("T")

Window = timedelta | Literal["all"] | None
_FIELD_ROLES = (
    "query",
    "id",
    "time",
    "label",
    "cluster",
    "score",
    "user",
    "conversation",
    "feedback",
)
_DEFAULT_WINDOW = timedelta(days=30)


@dataclass
class Inputs:
    """Everything that was read. The dictionaries are keyed by the name of the setting."""

    eval_set: EvalSet | None = None
    traffic: Traffic | None = None
    eval_vectors: np.ndarray | None = None
    prod_vectors: np.ndarray | None = None  # It has a row for every query read, sampled or not.
    results: Results | None = None
    qrels: Qrels | None = None
    baseline: Results | None = None
    reranker: RerankerScores | None = None
    stats: dict[str, ReadStats] = field(default_factory=dict)
    uploaded: dict[str, datetime] = field(default_factory=dict)
    unavailable: dict[str, Unavailable] = field(default_factory=dict)
    paths: dict[str, set[Path]] = field(default_factory=dict)  # These are the files read, resolved.

    def why_unavailable(self, *settings: str) -> str | None:
        """Return the error message of the first of these inputs that could not be fetched."""
        for setting in settings:
            if setting in self.unavailable:
                return str(self.unavailable[setting])
        return None

    def newest(self, setting: str) -> datetime | None:
        """Return the time of the input's newest row, or of its upload if that is earlier."""
        times = [self.uploaded.get(setting)]
        stats = self.stats.get(setting)
        if stats:
            times.insert(0, stats.newest or stats.no_later_than)
        return min((time for time in times if time), default=None)


def fetch(session: Session, setting: str) -> Sequence[Source] | np.ndarray:
    """Return an input's files, or the rows or vectors that Python gave for it."""
    if setting in session.in_memory:
        held = hold(session.in_memory[setting], setting)
        return [held] if isinstance(held, HeldRows) else held
    spec = session.settings.value(setting)
    if is_url(spec) and session.settings.auth_header == "":
        raise _set_but_empty("auth-header")
    if not spec:
        raise _set_but_empty(setting)
    return session.sources.fetch(spec, setting=setting)


def fetch_rows(session: Session, setting: str) -> Sequence[Source]:
    return _rows(fetch(session, setting), setting)


def load_inputs(session: Session) -> Inputs:
    """Read every input that is set.

    A malformed input raises. One that cannot be fetched is noted in `Inputs.unavailable`, so that
    only the checks which need it are stopped.
    """
    settings = session.settings
    options = settings.options(readers.ReadOptions)
    inputs = Inputs()

    def load(setting: str, read: Callable[[Sequence[Source]], T]) -> T | None:
        if settings.value(setting) is None:
            return None
        try:
            return _load(session, inputs, setting, read)
        except Unavailable as error:
            inputs.unavailable[setting] = error
            return None

    # `prod` is fetched first, because only the server of the first URL gets the auth header. It is
    # read after `eval`, whose replays must be set aside before the log is sampled.
    prod_files = load("prod", lambda files: files)
    inputs.eval_set = load("eval", lambda files: _read_eval(files, options, bool(prod_files)))
    if prod_files:
        _read_log(session, inputs, prod_files)
    prod_names = [path.name for path in inputs.paths.get("prod", ())]
    if inputs.eval_set and seems_swapped(inputs.eval_set.queries, prod_names):
        inputs.eval_set = replace(inputs.eval_set, may_be_log=True)
    load("prod-embeddings", _refuse_rows_as_vectors)
    load("eval-embeddings", _refuse_rows_as_vectors)
    inputs.results = load("results", lambda files: readers.read_results(files, options))
    if inputs.eval_set and _name_same_data(session, inputs, "eval", "results"):
        inputs.eval_set = _without_references(inputs.eval_set)
    inputs.baseline = load("baseline", lambda files: readers.read_results(files, options))
    by_setting: dict[str, EvalSet | Traffic | Results | None] = {
        "eval": inputs.eval_set,
        "prod": inputs.traffic,
        "results": inputs.results,
        "baseline": inputs.baseline,
    }
    inputs.stats = {setting: read.stats for setting, read in by_setting.items() if read}

    qrels = load("qrels", readers.read_qrels)
    if qrels:
        inputs.qrels, inputs.stats["qrels"] = qrels
    span = _time_span(session, settings.window)
    scores = load(
        "reranker-scores", lambda files: readers.read_reranker_scores(files, options, **span)
    )
    if scores:
        inputs.reranker, inputs.stats["reranker-scores"] = scores
    elif inputs.traffic and settings.reranker_scores is None:
        inputs.reranker = inputs.traffic.reranker

    _check_vector_counts(inputs)
    _check_baseline_is_not_results(session, inputs)
    _check_variant(settings.variant, inputs.results)
    _check_fields_were_found(settings, inputs)
    return inputs


def load_waivers(settings: Settings) -> tuple[list[Waiver], list[Acceptance]]:
    if "waivers" not in settings.given and not settings.waivers.exists():
        return [], []
    from evaldrift.readers.shapes.waivers import read_waivers

    return read_waivers(settings.waivers)


def load_intents(setting: str | None) -> Mapping[str, str] | None:
    """Return each intent class's description. The setting holds them, or names a file of them."""
    if setting is None:
        return None
    classes: Any
    if "\n" in setting or ";" in setting:
        separator = "\n" if "\n" in setting else ";"
        classes = {}
        for line in setting.split(separator):
            name, _, description = line.partition(":")
            if name.strip():
                classes[name.strip()] = description.strip()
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
    return InputNote(
        setting,
        stats.format,
        dict(stats.fields),
        stats.records,
        stats.count,
        dict(sorted(stats.skipped.items())),
        _time_text(stats.first_time),
        _time_text(stats.last_time),
        stats.repeat_share,
    )


def _load(
    session: Session, inputs: Inputs, setting: str, read: Callable[[Sequence[Source]], T]
) -> T | None:
    """Fetch one input and return what `read` makes of it. Vectors go into `inputs` instead."""
    found = fetch(session, setting)
    files = [file for file in found if isinstance(file, SourceFile)]
    inputs.paths[setting] = {file.path.resolve() for file in files}
    if setting == "eval" and _name_same_data(session, inputs, "eval", "prod"):
        raise InputError(
            "`eval` and `prod` name the same data, and traffic always covers itself. Give only "
            "the eval set's own files as `eval`."
        )
    upload_times = [file.uploaded for file in files if file.uploaded]
    if upload_times:
        inputs.uploaded[setting] = max(upload_times)

    side = setting.removesuffix("-embeddings")
    if side not in ("eval", "prod"):
        return read(_rows(found, setting))
    # `eval` and `prod` may themselves be vectors, with no text.
    are_npy = all(file.path.suffix.lower() == ".npy" for file in files)
    if files and (are_npy or setting.endswith("-embeddings")):
        found = readers.read_vectors(files)
    if not isinstance(found, np.ndarray):
        return read(found)
    if setting == "prod" and isinstance(session.settings.window, timedelta):
        raise InputError("`window` needs times, which a .npy `prod` lacks. Remove it.")
    if side == "eval":
        inputs.eval_vectors = found
    else:
        inputs.prod_vectors = found
    return None


def _read_eval(files: Sequence[Source], options: readers.ReadOptions, has_log: bool) -> EvalSet:
    eval_set = readers.read_eval(files, options)
    if has_log:
        return with_questions_asked(eval_set, files, options)
    return eval_set


def _read_log(session: Session, inputs: Inputs, files: Sequence[Source]) -> None:
    """Read and sample the production log. With no `window`, use its latest 30 days."""
    settings, eval_set = session.settings, inputs.eval_set
    try:
        inputs.traffic = readers.read_traffic(
            files,
            settings.options(readers.ReadOptions),
            **_time_span(session, settings.window),
            latest=None if settings.window else _DEFAULT_WINDOW,
            sample_size=settings.sample_size,
            seed=settings.seed,
            with_ids=session.needs_trace_ids,
            eval_texts=[query.question for query in eval_set.queries] if eval_set else (),
        )
    except Unavailable as error:
        inputs.unavailable["prod"] = error


def _without_references(eval_set: EvalSet) -> EvalSet:
    """In a file that is the results too, `answer` is no reference. The results give any others."""
    queries = (replace(query, expected=NOTHING_EXPECTED) for query in eval_set.queries)
    return replace(eval_set, queries=tuple(queries))


def _refuse_rows_as_vectors(rows: Sequence[Source]) -> None:
    raise InputError(f"`{rows[0].name}` takes a NumPy array with a row for each query.")


def _set_but_empty(setting: str) -> Unavailable:
    return Unavailable(
        f"`{setting}` is set but empty. If it comes from a secret, check that the secret exists. "
        "Forks get none, and Dependabot gets only its own: `gh secret set NAME --app dependabot`."
    )


def _time_text(time: datetime | None) -> str | None:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ") if time else None


def _rows(found: Sequence[Source] | np.ndarray, setting: str) -> Sequence[Source]:
    if isinstance(found, np.ndarray):
        raise InputError(f"`{setting}` takes rows, not an array of numbers. Give a list of dicts.")
    return found


def _time_span(session: Session, window: Window) -> dict[str, Any]:
    as_of, now = session.settings.as_of, session.now
    start = now - window if isinstance(window, timedelta) else None
    return {"start": start, "end": as_of, "now": None if as_of else now}


def _check_vector_counts(inputs: Inputs) -> None:
    for side, vectors in (("eval", inputs.eval_vectors), ("prod", inputs.prod_vectors)):
        stats = inputs.stats.get(side)
        if stats and vectors is not None and len(vectors) != stats.count:
            raise InputError(
                f"`{side}-embeddings` has {len(vectors):,} rows, but `{side}` has {stats.count:,} "
                "queries. Give one row per query, in the order of `evaldrift inspect --json`."
            )


def _name_same_data(session: Session, inputs: Inputs, first: str, second: str) -> bool:
    settings, held = session.settings, session.in_memory
    files = [set(map(_file_identity, inputs.paths.get(name, ()))) for name in (first, second)]
    spec = settings.value(first)
    # One artifact's name means this run's upload as `results`, and an earlier one as `baseline`.
    is_remote = is_url(spec) or (is_artifact(spec) and second != "baseline")
    same_source = is_remote and spec == settings.value(second)
    same_object = first in held and held[first] is held.get(second)
    return bool(files[0] & files[1]) or same_source or same_object


def _check_baseline_is_not_results(session: Session, inputs: Inputs) -> None:
    if inputs.results is None or inputs.baseline is None:
        return
    if _name_same_data(session, inputs, "results", "baseline"):
        raise InputError(
            "`baseline` and `results` name the same data, and a run compared with itself always "
            "passes. Give an earlier run's results as `baseline`, or set `state` instead."
        )


def _file_identity(path: Path) -> tuple[int, int]:
    stat = path.stat()
    return stat.st_dev, stat.st_ino


def _check_variant(wanted: str | None, results: Results | None) -> None:
    """The baseline is not checked, since an earlier run may have used another name."""
    if not wanted or not results:
        return
    variants = {row.variant for row in results.rows}
    # A variant can be named by any one of its parts, or by all of them joined with slashes.
    names = {name.casefold() for variant in variants for name in (*variant, "/".join(variant))}
    if wanted.casefold() not in names:
        holds = "no variants"
        if any(variants):
            holds = listed(sorted("/".join(variant) for variant in variants))
        raise InputError(
            f"`variant` is {quoted(wanted)}, but `results` holds {holds}. Correct it or remove it."
        )


def _check_fields_were_found(settings: Settings, inputs: Inputs) -> None:
    """A file without the named field uses its usual one, so a typo would go unnoticed."""
    if inputs.unavailable:
        return
    for role in _FIELD_ROLES:
        wanted = settings.value(f"{role}-field")
        used = [stats.fields[role] for stats in inputs.stats.values() if role in stats.fields]
        names = {name.strip().lower() for text in used for name in text.split(",")}
        if wanted and not names & {name.strip().lower() for name in wanted.split(",")}:
            raise InputError(
                f"No input has the field `{wanted}` that `{role}-field` names. "
                "A nested field takes its whole path, such as `metadata.topic`."
            )
