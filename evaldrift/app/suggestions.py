"""Commands that run as they are printed. A secret is a placeholder."""

import shlex
from datetime import datetime, timedelta
from itertools import count
from pathlib import Path

from evaldrift.app.session import Session
from evaldrift.app.settings import DECLARED
from evaldrift.github.workspace import relative_to_workspace
from evaldrift.models import DEFAULT_MODEL
from evaldrift.sources import ARTIFACT, is_url

_NOT_FOR_REFRESH = ("score-field", "variant", "max-age")
_WRITABLE = (".csv", ".tsv", ".xlsx", ".json", ".yaml", ".yml", ".parquet")


def refresh_command(session: Session, flags: str = "") -> str:
    settings = session.settings
    if session.held.keys() & {"eval", "prod"}:
        return "`evaldrift.refresh`, on the same inputs,"
    if any(
        spec is None or spec.lower().endswith(".npy") for spec in (settings.eval, settings.prod)
    ):
        return "`refresh`, given the queries' text,"
    reading = [
        name
        for name, x in DECLARED.items()
        if x.section == "Reading" and name not in _NOT_FOR_REFRESH
    ]
    names = [
        name
        for name in ("eval", "prod", "qrels", *reading, "scope", "config", "auth-header")
        if name in settings.given and settings.value(name) != ""
    ]
    names += ["model"] * (settings.model.lower() not in ("none", DEFAULT_MODEL.lower()))
    suffix = Path(settings.eval or "").suffix.lower()
    files = (
        Path(f"to-label{f'-{n}' * (n > 1)}{suffix if suffix in _WRITABLE else '.jsonl'}")
        for n in count(1)
    )
    words = ["evaldrift refresh", *(f"--{name}={_typed(session, name)}" for name in names), flags]
    words.append(f"--to={next(file for file in files if not file.exists())}")
    if (repository := session.context.repository) and any(ARTIFACT in word for word in words):
        words[:0] = [f"GITHUB_REPOSITORY={shlex.quote(repository)}", 'GITHUB_TOKEN="$GITHUB_TOKEN"']
    return f"`{' '.join(filter(None, words))}`"


def _typed(session: Session, name: str) -> str:
    value, declared = session.settings.value(name), DECLARED[name]
    if declared.secret or (declared.is_source and is_url(value)):
        return f'"${name.upper().replace("-", "_")}{"_URL" * declared.is_source}"'
    if isinstance(value, timedelta):
        hours = value // timedelta(hours=1)
        return f"{hours}h" if hours % 24 else f"{hours // 24}d"
    if isinstance(value, datetime):
        return value.isoformat(timespec="seconds")
    is_path = isinstance(value, Path) or (declared.is_source and not value.startswith(ARTIFACT))
    return shlex.quote(
        relative_to_workspace(Path(value), session.context) if is_path else str(value)
    )
