"""The answer to a logged query, and what was retrieved for it. Only sampled rows are read."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from operator import itemgetter
from typing import Any

from evaldrift.readers import names
from evaldrift.readers.fields import Field, Keys, Row, first_steps, steps_of
from evaldrift.readers.shapes.chats import ASSISTANT_ROLES, exchanges, numbered, text_of
from evaldrift.readers.shapes.lookups import Lookup
from evaldrift.readers.shapes.queries import USER_ROLES, role_of
from evaldrift.readers.values import BadRow, as_label, as_list, clean, unwrap

RECALLED_REPLY = "answer"


def _in_spans_too(text: str) -> list[str]:
    return [place + name for name in text.split() for place in ("", "attributes.", "metadata.")]


_OUTPUT = [
    *names.ANSWER,
    *("reply", "bot_response", "assistant_response", "model_response", "llm_response", "assistant"),
    *("response_text", "answer_text", "output_text", "outputs", "choices"),
    *_in_spans_too("output.value gen_ai.output.messages llm.output_messages gen_ai.completion"),
    *_in_spans_too("gen_ai.completion.0.content llm.output_messages.0.message.content"),
    *_in_spans_too("traceloop.entity.output"),
]
# Where producers put the text within an output.
_INSIDE = (
    "answer output result response completion text content output_text outputs choices.0 "
    "generations.0 candidates.0 message messages kwargs parts body outputBodyJson"
)
_DOCUMENTS = [
    *names.CONTEXTS,
    *names.RETRIEVED,
    *_in_spans_too("documents docs sources source_documents passages chunks retrieved_chunks"),
    *_in_spans_too("retrieval.documents gen_ai.retrieval.documents doc_ids document_ids"),
    *("metadata.contexts", "metadata.retrieved_ids"),
    *(
        f"{output}.{name}"
        for output in ("outputs", "output")
        for name in ("documents", "source_documents", "contexts", "context")
    ),
]
_CHATS = ["messages", "conversations", "conversation", "contents", "turns"]
_PATHS = [steps_of(path) for path in (*_OUTPUT, *_DOCUMENTS, *_CHATS)]
_OUTPUTS, _TEXT_INSIDE = Lookup(_OUTPUT), Lookup(_INSIDE.split())
_TURNS, _LISTS, _KINDS = Lookup(_CHATS), Lookup(_DOCUMENTS), Lookup(names.SPAN_KIND)
_RETURNED = Lookup(["output", "outputs.output", "attributes.output.value"])
_TEXT = Field(
    ["page_content", "content", "text", "document.content", "passage", "chunk", "snippet"]
)
_ID = Field(["id", "document.id", *names.DOCUMENT, "metadata.id", "metadata.doc_id"])
_ID_LISTS = names.folded(names.RETRIEVED, ["doc_ids", "document_ids", "sources"])


@dataclass(frozen=True)
class Details:
    answer: str | None = None
    contexts: tuple[str, ...] | None = None
    retrieved: tuple[str, ...] | None = None


def detail_keys(keys: Keys) -> Keys:
    """The keys to put by, in case the row is sampled."""
    starts = {names.fold(key.partition(".")[0]) for key in keys} | names.folded(keys)
    paths = (steps for steps in _PATHS if names.fold(steps[0]) in starts)
    found = {key for steps in paths for key, _ in first_steps(keys, steps)}
    found |= {key for key in keys if "retrieval.documents." in key}
    kinds = {key for path in names.SPAN_KIND for key, _ in first_steps(keys, steps_of(path))}
    return tuple(key for key in keys if key in found or key in kinds) if found else ()


def details_of(rows: Sequence[Row], replies: Sequence[Row]) -> Details:
    """`rows` are a query's own and then its other spans, the latest first."""
    answers = chain(
        (_answer(row) for row in rows[:1] if not _retrieves(row)),
        (text_of(reply) or _answer(reply) for reply in replies if _is_answer(reply)),
        (_answer(row) for row in rows[1:] if _gives_answers(row)),
    )
    lists = [found for row in (*rows, *replies) for found in _documents(row)]
    return Details(
        next(filter(None, answers), None),
        next((texts for texts, _ in lists if texts), None),
        next((ids for _, ids in lists if ids), None),
    )


def _is_answer(reply: Row) -> bool:
    return role_of(reply) not in ("system", "developer", "tool", "function")


def _kind(row: Row) -> str:
    return str(_KINDS.first(_KINDS.places(tuple(row)), row) or "").lower()


def _retrieves(row: Row) -> bool:
    return "retriev" in _kind(row)


def _gives_answers(row: Row) -> bool:
    return any(word in _kind(row) for word in ("llm", "generat", "chat", "completion", "agent"))


def _answer(row: Row) -> str | None:
    if not row:
        return None
    for _, value in _OUTPUTS.all(row):
        if text := _output_text(value, 0):
            return text
    for _, value in _TURNS.all(row):
        if isinstance(turns := unwrap(value), list):
            return next(exchanges(turns), (None, None))[1]
    return None


def _output_text(value: Any, depth: int) -> str:
    value = unwrap(value)
    if isinstance(value, str):
        return clean(value)
    if depth > 8:
        return ""
    if isinstance(value, list):
        if any(role_of(turn) in USER_ROLES for turn in value):
            return next(exchanges(value), ("", ""))[1] or ""
        said = [text_of(turn) for turn in value if role_of(turn) in ASSISTANT_ROLES]
        if said:
            return said[-1]
        if len(value) == 1 and (text := _output_text(value[0], depth + 1)):
            return text
        return text_of({"content": value})
    inner = _TEXT_INSIDE.all(value) if isinstance(value, dict) else iter(())
    return next(filter(None, (_output_text(item, depth + 1) for _, item in inner)), "")


def _documents(row: Row) -> Iterator[tuple[tuple[str, ...], tuple[str, ...]]]:
    """The texts and the ids of each list of documents in a row."""
    if not row:
        return
    found = list(_LISTS.all(row))
    if isinstance(attributes := unwrap(row.get("attributes")), dict):
        found.append(("", numbered(attributes, "retrieval.documents")))
    found.append(("", numbered(row, "attributes.retrieval.documents")))
    if _retrieves(row):
        outputs = _RETURNED.all(row)
        found += [(path, value) for path, value in outputs if isinstance(unwrap(value), list)]
    for path, value in filter(itemgetter(1), found):
        lists_ids = names.fold(path.rpartition(".")[2]) in _ID_LISTS
        items = _items(unwrap(value), lists_ids)
        objects = [item for item in items if isinstance(item, dict)]
        plain = [text for item in items if (text := as_label(item))]
        # Bare strings are passages if they read as prose, whatever their field is called.
        prose = any(" " in text or not text.isascii() for text in plain)
        prose = prose and (not lists_ids or max(map(len, plain)) > 80)
        texts = plain if prose else [as_label(_TEXT.get(item)) or "" for item in objects]
        ids = [] if prose or not (lists_ids or isinstance(unwrap(value), list)) else plain
        ids = ids or [as_label(_ID.get(item)) or "" for item in objects]
        yield tuple(filter(None, texts)), tuple(filter(None, ids))


def _items(value: Any, lists_ids: bool) -> list[Any]:
    if isinstance(value, dict):  # {id: score}; any other object is not a list of documents
        scored = lists_ids and all(isinstance(score, int | float) for score in value.values())
        return sorted(value, key=lambda id_: -value[id_]) if scored else []
    try:
        return as_list(value) if lists_ids or isinstance(value, list) else [value]
    except BadRow:
        return []
