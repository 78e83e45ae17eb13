"""The `scope` file: reading it, and adding to it without disturbing what a person wrote."""

import json
import re
from pathlib import Path
from typing import Any

from evaldrift.app.settings import Settings
from evaldrift.drift.rulings import TopicStatus
from evaldrift.errors import InputError
from evaldrift.files import write_atomically
from evaldrift.wording import label_key, quoted

_KEYS = {
    TopicStatus.COVERED: "covered",
    TopicStatus.MISSING: "missing",
    TopicStatus.OUT_OF_SCOPE: "out-of-scope",
}
_HEADER = "# Each phrase rules on the production topic that it belongs to. Review edits as code.\n"
MAX_PHRASES = 5000


def load_scope(settings: Settings) -> dict[TopicStatus, list[str]]:
    is_absent = "scope" not in settings.given and not settings.scope.exists()
    return {} if is_absent else read_scope(settings.scope)


def read_scope(path: Path) -> dict[TopicStatus, list[str]]:
    from evaldrift.readers.formats.yaml_files import read_entries

    scope: dict[TopicStatus, list[str]] = {}
    ruled: dict[str, TopicStatus] = {}
    for place, key, value in read_entries(path, "scope"):
        status = _status_of(key)
        if status is None:
            raise InputError(
                f"{place}: {quoted(key, 40)} is not `covered`, `missing` or `out-of-scope`."
            )
        if status in scope:
            raise InputError(f"{place}: `{key}` is there twice. Join the two lists.")
        scope[status] = _phrases(value, place)
        if any(ruled.setdefault(label_key(x), status) is not status for x in scope[status]):
            raise InputError(f"{place}: a phrase of this list is in another too. Keep it in one.")
    if len(ruled) > MAX_PHRASES:
        raise InputError(
            f"{path}: it has more than the limit of {MAX_PHRASES:,} phrases. Remove some."
        )
    return scope


def add_phrases(path: Path, status: TopicStatus, phrases: list[str]) -> None:
    """Edit the file as text, so that its comments and order survive."""
    text = path.read_text("utf-8-sig") if path.exists() else _HEADER
    if not text.endswith("\n"):
        text += "\n"
    items = [
        re.sub(r"[\x7f-\x9f\ufffe\uffff]", " ", json.dumps(x, ensure_ascii=False)) for x in phrases
    ]
    keys = re.finditer(r"(?m)^[\"']?([\w -]+)[\"']?:[ \t]*", text)
    key = next((found for found in keys if _status_of(found[1]) is status), None)
    if key is None:
        text += f"{_KEYS[status]}:\n" + "".join(f"  - {item}\n" for item in items)
    elif text.startswith("[", key.end()):
        text = (
            text[: key.end() + 1] + "".join(f"{item}, " for item in items) + text[key.end() + 1 :]
        )
    else:
        end = text.index("\n", key.end()) + 1
        # The list's first item, after any blank lines and comments, shows how to indent.
        first = re.match(r"(?:[ \t]*(?:#.*)?\n)*+( *)- ", text[end:])
        indent = first[1] if first else "  "
        text = text[:end] + "".join(f"{indent}- {item}\n" for item in items) + text[end:]
    write_atomically(path, text.encode())


def _status_of(key: str) -> TopicStatus | None:
    spelled = re.sub(r"[\s_]+", "-", key.strip().lower())
    return next((status for status, name in _KEYS.items() if name == spelled), None)


def _phrases(value: Any, place: str) -> list[str]:
    if not isinstance(value or [], list) or not all(isinstance(x, str | None) for x in value or []):
        raise InputError(f'{place}: expected a list of phrases, each like `- "where is my order"`.')
    return [phrase.strip() for phrase in value or [] if phrase and phrase.strip()]
