"""Rewrite the exports of chat apps so that each turn has a `role`, and each chat a list of turns.

A file's first rows show whether it needs this, so that other logs pay nothing for each row.
"""

from __future__ import annotations

from itertools import chain, islice
from typing import Any

from evaldrift.readers import field_names
from evaldrift.readers.field_names import fold, folded
from evaldrift.readers.fields import Field, Row, follow
from evaldrift.readers.formats.streams import Rows
from evaldrift.readers.values import number_or_none, objects_in, unwrap

_ROWS_LOOKED_AT = 30
_TURNS = Field(field_names.CHAT_TURNS)
_TURN_ID = Field(field_names.TURN_ID)
_TIME = Field(field_names.TIME)
_CONVERSATION = Field(field_names.CONVERSATION)
_ONLY_A_USER_WRITES = field_names.TEXT - {"text", "utterance"}
_ROLE = Field(field_names.TURN_ROLE)
# On a turn, a conversation's own id, time or first question would hide the turn's.
_NOT_SHARED_WITH_TURNS = field_names.QUERY | folded(field_names.ID, field_names.TIME)


def with_plain_chats(rows: Rows) -> Rows:
    head = list(islice(rows, _ROWS_LOOKED_AT))
    if all(_plain(row) is row for _, row in head):
        return chain(head, rows)
    return ((place, _plain(row)) for place, row in chain(head, rows))


def turns_as_rows(document: Any) -> list[Row] | None:
    """Return a row for each turn of a saved conversation, or None if the document is not one.

    Saved turns have ids and times of their own. Those of a request to a model are only its history.
    """
    if not isinstance(document, dict):
        return None
    turns = objects_in(_TURNS.get(document))
    if not turns or not all(_TURN_ID.get(turn) and _TIME.get(turn) for turn in turns):
        return None
    turns = [_with_role(turn, field_names.SPEAKER_FLAG_IN_TURN) for turn in turns]
    if not all(isinstance(_ROLE.get(turn), str) for turn in turns):
        return None
    shared = {
        key: value
        for key, value in document.items()
        if not isinstance(value, list) and fold(key) not in _NOT_SHARED_WITH_TURNS
    }
    if not _CONVERSATION.get(document):  # Without an id, replies would not find their questions.
        shared["conversation_id"] = _TURN_ID.get(turns[0])
    return [shared | turn | {"role": _ROLE.get(turn)} for turn in turns]


def _plain(row: Any) -> Any:
    """Return the row itself if nothing in it needs rewriting."""
    if not isinstance(row, dict):
        return row
    if turns := _current_branch(row):
        return {key: value for key, value in row.items() if key != "mapping"} | {"messages": turns}
    for key in _TURNS.keys_in(row):
        stored = objects_in(unwrap(row[key]))
        turns = [_with_role(turn, field_names.SPEAKER_FLAG_IN_TURN) for turn in stored]
        if turns != stored:
            return row | {key: turns}
    with_role = _with_role(row, field_names.SPEAKER_FLAG)
    if with_role is not row and folded(row) & _ONLY_A_USER_WRITES:
        return row  # Beside a "query", `is_user` may only say whether the asker has an account.
    return with_role


def _with_role(turn: Row, role_by_flag: dict[str, str]) -> Row:
    """Give a role to a turn that says who speaks with a flag, such as `isCreatedByUser`."""
    if turn.get("role"):
        return turn
    for key, value in turn.items():
        role_if_true = role_by_flag.get(fold(key))
        if role_if_true and (flag := number_or_none(value)) in (0, 1):
            is_user = (role_if_true == "user") == bool(flag)
            return turn | {"role": "user" if is_user else "assistant"}
    return turn


def _current_branch(conversation: Row) -> list[Row]:
    """Return the turns that the user last saw, of a tree that has a branch for each edit.

    ChatGPT keeps the tree under `mapping`, as nodes that name their parent.
    """
    tree = conversation.get("mapping")
    if not isinstance(tree, dict) or not tree:
        return []
    unvisited = dict(tree)  # Taking each node out ends a loop of parents.
    node_id = conversation.get("current_node") or next(reversed(tree))
    turns = []
    while isinstance(node := unvisited.pop(str(node_id), None), dict):
        if role := follow(node, ("message", "author", "role")):
            turns.append({"role": role, "content": follow(node, ("message", "content", "parts"))})
        node_id = node.get("parent")
    return turns[::-1]
