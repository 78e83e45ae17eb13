"""Write out the commands that a report suggests, so that they run as they are printed.

A secret, a URL or anything that may name a customer is written as a shell variable.
"""

import re
import shlex
from datetime import datetime, timedelta
from pathlib import Path

from evaldrift.app.session import Session
from evaldrift.app.settings import DECLARED
from evaldrift.github.context import relative_to_workspace
from evaldrift.readers.field_names import FIELD_WORDS
from evaldrift.sources import ARTIFACT_PREFIX, is_artifact, is_remote, is_url
from evaldrift.state.location import BRANCH
from evaldrift.text.masking import mask_personal

_NOT_FOR_REFRESH = ("score-field", "variant", "max-age")
_WORDS_OF_CONDITIONS = ("and", "null", "true", "false", "probe", "ping", "health", "internal")
_WRITABLE = (".csv", ".tsv", ".xlsx", ".json", ".yaml", ".yml", ".parquet")


def refresh_command(session: Session, flags: str = "") -> str:
    if session.in_memory.keys() & {"eval", "prod"}:
        return "`evaldrift.refresh`, on the same inputs,"
    to = f"--to={_unused_file_like(session.settings.eval or '')}"
    return _command(session, "refresh", f"{flags} {to}".strip())


def review_command(session: Session) -> str:
    if session.in_memory.keys() & {"eval", "prod"}:
        return "`evaldrift review`, on files of the same inputs,"
    return _command(session, "review", "")


def label_command(session: Session) -> str | None:
    """Return None where `label` cannot work: it needs the queries' text, and an `eval` to edit."""
    specs = [session.settings.eval or "", session.settings.prod or ".npy"]
    has_text = not any(spec.lower().endswith(".npy") for spec in specs)
    if session.in_memory.keys() & {"eval", "prod"} or is_remote(specs[0]) or not has_text:
        return None
    return _command(session, "label", "")


def _command(session: Session, command: str, flags: str) -> str:
    settings = session.settings
    has_no_eval = settings.eval is None and settings.eval_embeddings is None
    specs = [settings.prod] if has_no_eval else [settings.eval, settings.prod]
    if any(spec is None or spec.lower().endswith(".npy") for spec in specs):
        return f"`{command}`, given the queries' text,"
    reading = [
        name
        for name, x in DECLARED.items()
        if x.section == "Reading" and name not in _NOT_FOR_REFRESH
    ]
    names = [
        name
        for name in (
            "eval",
            "prod",
            "qrels",
            *reading,
            "scope",
            "state",
            "name",
            "config",
            "auth-header",
        )
        if name in settings.given and settings.value(name) != ""
    ]
    if command == "label" and settings.corpus:
        names.append("corpus")
    if "model" in settings.given and settings.model.lower() != "none":
        names.append("model")
    words = [f"evaldrift {command}", *(f"--{name}={_as_typed(session, name)}" for name in names)]
    if flags:
        words.append(flags)
    repository = session.context.repository
    if repository and any(ARTIFACT_PREFIX in word or BRANCH in word for word in words):
        words[:0] = [f"GITHUB_REPOSITORY={shlex.quote(repository)}", 'GITHUB_TOKEN="$GITHUB_TOKEN"']
    return f"`{' '.join(words)}`"


def _unused_file_like(eval_path: str) -> Path:
    suffix = Path(eval_path).suffix.lower()
    if suffix not in _WRITABLE:
        suffix = ".jsonl"
    file, number = Path(f"to-label{suffix}"), 1
    while file.exists():
        number += 1
        file = Path(f"to-label-{number}{suffix}")
    return file


def _as_typed(session: Session, name: str) -> str:
    value, declared = session.settings.value(name), DECLARED[name]
    variable = name.upper().replace("-", "_")
    if declared.is_source and is_url(value):
        return f'"${variable}_URL"'
    if name == "where" and not _is_plain_condition(value):
        return '"${WHERE:?}"'  # The shell stops if it is not set, rather than dropping the filter.
    if declared.secret or (name == "strip-pattern" and value != mask_personal(value)):
        return f'"${variable}"'
    if isinstance(value, timedelta):
        hours = value // timedelta(hours=1)
        return f"{hours}h" if hours % 24 else f"{hours // 24}d"
    if isinstance(value, datetime):
        return value.isoformat(timespec="seconds")
    is_path = isinstance(value, Path) or (declared.is_source and not is_artifact(value))
    if is_path:
        return shlex.quote(relative_to_workspace(Path(value), session.context))
    return shlex.quote(str(value))


def _is_plain_condition(where: str) -> bool:
    """A condition may name a customer, so it is shown only if it is made of ordinary words."""
    words = re.findall(r"[^\W_]+", where.lower())
    return all(word in FIELD_WORDS or word in _WORDS_OF_CONDITIONS for word in words)
