"""The `scope` file: reading it, and adding to it without disturbing what a person wrote."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from evaldrift.app.settings import Settings
from evaldrift.drift.ledger import Scope
from evaldrift.drift.rulings import TopicStatus
from evaldrift.errors import InputError
from evaldrift.files import write_atomically
from evaldrift.wording import counted, label_key, quoted

_KEYS = {
    TopicStatus.COVERED: "covered",
    TopicStatus.MISSING: "missing",
    TopicStatus.OUT_OF_SCOPE: "out-of-scope",
}
_HEADER = "# Each phrase rules on the production topic that it belongs to. Review edits as code.\n"
MAX_PHRASES = 5000
_TESTED_BY = "tested-by"
_EVAL_QUERY_LENGTH = 200


@dataclass(frozen=True)
class ScopeFile:
    phrases: dict[TopicStatus, list[str]] = field(default_factory=dict)
    # The eval queries that a `covered` ruling was about, by its phrase's `label_key`.
    tested_by: dict[str, list[str]] = field(default_factory=dict)


def load_scope(settings: Settings) -> ScopeFile:
    is_absent = "scope" not in settings.given and not settings.scope.exists()
    return ScopeFile() if is_absent else read_scope(settings.scope)


def read_scope(path: Path) -> ScopeFile:
    from evaldrift.readers.formats.yaml_files import read_entries

    scope: dict[TopicStatus, list[str]] = {}
    ruled: dict[str, TopicStatus] = {}
    tested_by: dict[str, list[str]] = {}
    for place, key, value in read_entries(path, "scope"):
        if _spelled(key) == _TESTED_BY:
            tested_by |= _tested_by(value, place)
            continue
        status = _status_of(key)
        if status is None:
            raise InputError(
                f"{place}: {quoted(key, 40)} is not `covered`, `missing`, `out-of-scope` or "
                f"`{_TESTED_BY}`."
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
    return ScopeFile(scope, tested_by)


def rulings_in_force(scope: ScopeFile, eval_texts: Sequence[str] | None, notes: list[str]) -> Scope:
    """Leave out each `covered` phrase that was about an eval query which is now gone."""
    if not scope.tested_by or not eval_texts:
        return scope.phrases
    present = set(map(_eval_key, eval_texts))
    covered = scope.phrases.get(TopicStatus.COVERED, [])
    in_force = [
        phrase
        for phrase in covered
        if present.issuperset(map(_eval_key, scope.tested_by.get(label_key(phrase), ())))
    ]
    if len(in_force) < len(covered):
        notes.append(
            f"The `scope` file has {counted(len(covered) - len(in_force), '`covered` phrase')} "
            "whose eval queries were removed or edited. Those rulings have ended."
        )
    return scope.phrases | {TopicStatus.COVERED: in_force}


def save_ruling(path: Path, status: TopicStatus, phrases: list[str], shown: list[str]) -> None:
    """A `covered` ruling will end with any of the eval queries that were `shown`."""
    if path.exists():
        # A phrase can be asked about again once its ruling has ended, and then it moves.
        items = {f"- {_as_yaml(phrase)}" for phrase in phrases}
        lines = path.read_text("utf-8-sig").splitlines(keepends=True)
        write_atomically(path, "".join(x for x in lines if x.strip() not in items).encode())
        saved = {label_key(x) for own in read_scope(path).phrases.values() for x in own}
        unsaved = [phrase for phrase in phrases if label_key(phrase) not in saved]
    else:
        unsaved = phrases
    add_phrases(path, status, unsaved)
    if status is TopicStatus.COVERED:
        eval_queries = [" ".join(text.split())[:_EVAL_QUERY_LENGTH] for text in shown]
        _add_items(path, _TESTED_BY, [{"phrases": phrases, "eval": eval_queries}])


def add_phrases(path: Path, status: TopicStatus, phrases: list[str]) -> None:
    _add_items(path, _KEYS[status], phrases)


def _add_items(path: Path, list_name: str, values: Sequence[object]) -> None:
    """Edit the file as text, so that its comments and order survive."""
    text = path.read_text("utf-8-sig") if path.exists() else _HEADER
    if not text.endswith("\n"):
        text += "\n"
    items = list(map(_as_yaml, values))
    keys = re.finditer(r"(?m)^[\"']?([\w -]+)[\"']?:[ \t]*", text)
    key = next((found for found in keys if _spelled(found[1]) == list_name), None)
    if key is None:
        text += f"{list_name}:\n" + "".join(f"  - {item}\n" for item in items)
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


def _as_yaml(value: object) -> str:
    return re.sub(r"[\x7f-\x9f\ufffe\uffff]", " ", json.dumps(value, ensure_ascii=False))


def _spelled(key: str) -> str:
    return re.sub(r"[\s_]+", "-", key.strip().lower())


def _status_of(key: str) -> TopicStatus | None:
    return next((status for status, name in _KEYS.items() if name == _spelled(key)), None)


def _eval_key(text: str) -> str:
    return label_key(" ".join(text.split())[:_EVAL_QUERY_LENGTH])


def _tested_by(value: Any, place: str) -> dict[str, list[str]]:
    """`review` puts its latest answer first, so the first entry for a phrase counts."""
    entries = value or []
    is_list = isinstance(entries, list)
    if not is_list or not all(
        isinstance(x, dict) and set(x) == {"phrases", "eval"} for x in entries
    ):
        raise InputError(
            f'{place}: expected a list of lines like `- {{phrases: ["pay by transfer"], '
            'eval: ["Which ways can I pay?"]}`.'
        )
    return {
        label_key(phrase): _phrases(entry["eval"], place)
        for entry in reversed(entries)
        for phrase in _phrases(entry["phrases"], place)
    }


def _phrases(value: Any, place: str) -> list[str]:
    if not isinstance(value or [], list) or not all(isinstance(x, str | None) for x in value or []):
        raise InputError(f'{place}: expected a list of phrases, each like `- "where is my order"`.')
    return [phrase.strip() for phrase in value or [] if phrase and phrase.strip()]
