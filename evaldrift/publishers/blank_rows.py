"""Write new queries as rows that are shaped like an eval set's, with fresh ids and no labels.

One row of the eval set is the template. Each new row is an emptied copy with the query put in.
"""

import json
import re
import uuid
from collections.abc import Collection, Sequence
from typing import Any

from evaldrift.readers.chat_roles import SYSTEM_ROLES, USER_ROLES
from evaldrift.readers.field_names import REFERENCE_IN_EVAL_SET
from evaldrift.readers.fields import Keys, Row, first_steps, follow, steps_of
from evaldrift.readers.formats.opening import RowSource, as_row
from evaldrift.readers.options import ReadOptions
from evaldrift.readers.shapes.case_fields import CaseFields
from evaldrift.readers.shapes.chats import role_of
from evaldrift.readers.shapes.evalset import read_eval
from evaldrift.readers.values import unwrap

_ID_NAMESPACE = uuid.uuid5(uuid.NAMESPACE_OID, "evaldrift")


def rows_like(
    table: RowSource, texts: Sequence[str], options: ReadOptions, other_ids: Collection[str] = ()
) -> list[Any]:
    """Return objects, or bare strings or chats if that is what the eval set's rows are.

    `other_ids` are in use outside this table, so no new row gets one of them.
    """
    eval_set = read_eval([table.file], options)
    reader = CaseFields(table, options, REFERENCE_IN_EVAL_SET)
    stored, query_path = _template_row(table, reader)
    template = as_row(stored)
    try:
        rows = [_put(_emptied(template), template, query_path, text) for text in texts]
    except LookupError:  # A span keeps its query in a list of attributes, and cannot be copied.
        return [{"query": text} for text in texts]
    template_id = reader.get("id", template)
    if template_id not in (None, ""):
        id_path = steps_of(next(iter(reader.roles["id"].used)))
        own_ids = [query.id for query in eval_set.queries if query.id]
        ids = fresh_ids(list(dict.fromkeys([*own_ids, *other_ids])), texts)
        for row, id_ in zip(rows, ids, strict=True):
            is_number = isinstance(template_id, int | float) and id_.isdigit()
            _put(row, template, id_path, int(id_) if is_number else id_)
    if isinstance(stored, dict):
        return rows
    return [row[query_path[0]] for row in rows]


def _template_row(table: RowSource, reader: CaseFields) -> tuple[Any, Keys]:
    """Return the first row that has a query, and the path to the query."""
    for _, value in table.values():
        if isinstance(value, dict) and isinstance(value.get("vars"), dict):
            # A promptfoo variable may list several queries, and a new row holds one.
            variables = {name: _first_if_list(item) for name, item in value["vars"].items()}
            value = value | {"vars": variables}
        if candidates := reader.finder.candidates(as_row(value)):
            path, _ = candidates[0]
            return value, path
    raise AssertionError("read_eval accepted a set without a query")


def _first_if_list(value: Any) -> Any:
    return value[0] if isinstance(value, list) and value else value


def _emptied(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _emptied(item) for key, item in value.items()}
    # An empty list of relevant ids would say "nothing is relevant", not "not labelled yet".
    return "" if isinstance(value, str) else None


def _put(blank: Any, template: Any, path: Keys, new: Any) -> Any:
    """Fill `blank` so that it has `new` where `template` has its value at `path`."""
    opened = unwrap(template)
    if opened is not template and (path or _starts_with_a_turn(opened)):
        # The template holds JSON inside a string, so the new row does too.
        return json.dumps(_put(_emptied(opened), opened, path, new), ensure_ascii=False)
    if not path:
        return _chat_like(template, new) if isinstance(template, list) else new
    if isinstance(template, dict):
        return _put_in_object(blank, template, path, new)
    index = 0 if path[0] == "*" else int(path[0])
    item = _put(_emptied(template[index]), template[index], path[1:], new)
    # The items on the side that the index counts from stay, so that it still leads to this one.
    if index >= 0:
        return [*template[:index], item]
    return [item, *template[len(template) + index + 1 :]]


def _put_in_object(blank: Row, template: Row, path: Keys, new: Any) -> Row:
    for key, rest in first_steps(tuple(template), path):
        if follow(template[key], rest) is not None:
            blank[key] = _put(blank[key], template[key], rest, new)
            if "role" in template and role_of(template) in USER_ROLES:
                return blank | {"role": template["role"]}
            return blank
    raise LookupError(path)


def _starts_with_a_turn(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and bool(role_of(value[0]))


def _chat_like(template: list[Any], text: str) -> list[Any]:
    """Return a chat with the template's system prompt and one user turn."""
    user_turn = next((turn for turn in template if role_of(turn) in USER_ROLES), None)
    if user_turn is None:
        if isinstance(template[0], list):  # It is a batch of chats.
            return [_chat_like(template[0], text)]
        return [text]
    system_turns = [turn for turn in template if role_of(turn) in SYSTEM_ROLES]
    return [*system_turns, _turn_like(user_turn, text)]


def _turn_like(template: Row | list[Any], text: str) -> Row | list[Any]:
    if isinstance(template, list):  # ["human", "text"]
        return [template[0], text]
    role_key = next((key for key in ("role", "from", "speaker", "type") if key in template), None)
    if role_key is None or role_of({role_key: template[role_key]}) not in USER_ROLES:
        return {"role": "user", "content": text}
    if "parts" in template:
        return {role_key: template[role_key], "parts": [{"text": text}]}
    text_key = next((key for key in ("value", "text") if key in template), "content")
    return {role_key: template[role_key], text_key: text}


def fresh_ids(taken: list[str], texts: Sequence[str]) -> list[str]:
    """Go on counting after "q12", or else make up UUIDs."""
    matches = [re.fullmatch(r"(\D*)(\d{1,15})", id_) for id_ in taken]
    counted = [match for match in matches if match]
    if 2 * len(counted) > len(taken):
        prefix, digits = max(counted, key=lambda match: int(match[2])).groups()
        numbers = range(int(digits) + 1, int(digits) + 1 + len(texts))
        return [prefix + str(number).zfill(len(digits)) for number in numbers]
    # The ids in use go into the seed, so a later refresh makes different ones.
    seed = uuid.uuid5(_ID_NAMESPACE, "\n".join(sorted(taken)))
    return [str(uuid.uuid5(seed, str(number))) for number in range(len(texts))]
