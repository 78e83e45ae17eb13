"""Find the answer and the retrieved documents in the fields of one row of a log."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from evaldrift.readers import field_names
from evaldrift.readers.chat_roles import ASSISTANT_ROLES, USER_ROLES
from evaldrift.readers.field_names import fold, folded
from evaldrift.readers.fields import Field, Keys, Row, first_steps, steps_of
from evaldrift.readers.shapes.chats import exchanges, role_of, text_of, unflatten
from evaldrift.readers.values import BadRow, as_label, as_list, clean, objects_in, unwrap

_ANSWER = Field(field_names.LOGGED_ANSWER)
_TEXT_IN_ANSWER = Field(field_names.TEXT_IN_ANSWER)
_CHAT = Field(field_names.CHAT_TURNS)
_DOCUMENTS = Field(field_names.LOGGED_DOCUMENTS)
_RETRIEVER_OUTPUT = Field(field_names.RETRIEVER_OUTPUT)
_DOCUMENT_TEXT = Field(field_names.LOGGED_DOCUMENT_TEXT)
_DOCUMENT_ID = Field(field_names.LOGGED_DOCUMENT_ID)
_SPAN_KIND = Field(field_names.SPAN_KIND)
_ALL_PATHS = [steps_of(path) for path in (*_ANSWER.paths, *_DOCUMENTS.paths, *_CHAT.paths)]
_ANSWERING_KINDS = ("llm", "generat", "chat", "completion", "agent")
_MAX_DEPTH = 8
_LONGEST_ID = 80  # characters


class Documents(NamedTuple):
    texts: tuple[str, ...]
    ids: tuple[str, ...]


def answer_keys(keys: Keys) -> Keys:
    """Return the keys to store, so that the answer can be read if the row is sampled."""
    first_names = folded(keys, (key.partition(".")[0] for key in keys))
    wanted = {key for key in keys if "retrieval.documents." in key}
    for steps in _ALL_PATHS:
        if fold(steps[0]) in first_names:
            wanted.update(key for key, _ in first_steps(keys, steps))
    if not wanted:
        return ()
    for path in field_names.SPAN_KIND:
        wanted.update(key for key, _ in first_steps(keys, steps_of(path)))
    return tuple(key for key in keys if key in wanted)


def is_retriever_span(row: Row) -> bool:
    return "retriev" in _span_kind(row)


def is_answering_span(row: Row) -> bool:
    kind = _span_kind(row)
    return any(word in kind for word in _ANSWERING_KINDS)


def _span_kind(row: Row) -> str:
    return str(_SPAN_KIND.get(row) or "").lower()


def answer_in(row: Row) -> str | None:
    for _, value in _ANSWER.all_values(row):
        if text := _answer_text(value, depth=0):
            return text
    for _, value in _CHAT.all_values(row):
        turns = unwrap(value)
        if isinstance(turns, list):
            return _last_reply(turns)
    return None


def _last_reply(turns: list[Any]) -> str | None:
    _, reply = next(exchanges(turns), (None, None))
    return reply


def _answer_text(value: Any, depth: int) -> str:
    value = unwrap(value)
    if isinstance(value, str):
        return clean(value)
    if depth > _MAX_DEPTH:
        return ""
    if isinstance(value, list):
        return _answer_text_in_list(value, depth)
    if isinstance(value, dict):
        for _, inner in _TEXT_IN_ANSWER.all_values(value):
            if text := _answer_text(inner, depth + 1):
                return text
    return ""


def _answer_text_in_list(items: list[Any], depth: int) -> str:
    """The list may be a whole chat, the assistant's turns, a batch of one, or a message's parts."""
    if any(role_of(turn) in USER_ROLES for turn in items):
        return _last_reply(items) or ""
    replies = [turn for turn in items if role_of(turn) in ASSISTANT_ROLES]
    if replies:
        return text_of(replies[-1])
    if len(items) == 1 and (text := _answer_text(items[0], depth + 1)):
        return text
    return text_of({"content": items})


def documents_in(row: Row) -> Iterator[Documents]:
    """Yield each list of documents that a row holds."""
    if not row:
        return
    lists = list(_DOCUMENTS.all_values(row))
    attributes = unwrap(row.get("attributes"))
    if isinstance(attributes, dict):
        lists.append(("", unflatten(attributes, "retrieval.documents")))
    lists.append(("", unflatten(row, "attributes.retrieval.documents")))
    if is_retriever_span(row):
        for path, value in _RETRIEVER_OUTPUT.all_values(row):
            if isinstance(unwrap(value), list):
                lists.append((path, value))
    for path, value in lists:
        if value:
            is_named_for_ids = fold(path.rpartition(".")[2]) in field_names.LOGGED_ID_LISTS
            yield _as_documents(unwrap(value), is_named_for_ids)


def _as_documents(value: Any, is_named_for_ids: bool) -> Documents:
    items = _items(value, is_named_for_ids)
    objects = objects_in(items)
    strings = tuple(text for text in map(as_label, items) if text)
    # Bare strings are passages if they read as prose, whatever their field is called.
    is_prose = any(" " in text or not text.isascii() for text in strings)
    if is_prose and (not is_named_for_ids or max(map(len, strings)) > _LONGEST_ID):
        return Documents(texts=strings, ids=_values_of(_DOCUMENT_ID, objects))
    texts = _values_of(_DOCUMENT_TEXT, objects)
    if strings and (is_named_for_ids or isinstance(value, list)):
        return Documents(texts, ids=strings)
    return Documents(texts, ids=_values_of(_DOCUMENT_ID, objects))


def _values_of(field: Field, documents: list[Row]) -> tuple[str, ...]:
    values = (as_label(field.get(document)) for document in documents)
    return tuple(value for value in values if value)


def _items(value: Any, is_named_for_ids: bool) -> list[Any]:
    if isinstance(value, dict):
        # An object is a list of documents only if it maps ids to scores.
        if is_named_for_ids and all(isinstance(score, int | float) for score in value.values()):
            return sorted(value, key=lambda id_: -value[id_])
        return []
    if not is_named_for_ids and not isinstance(value, list):
        return [value]
    try:
        return as_list(value)
    except BadRow:
        return []
