"""New queries as rows like those of an eval set, with fresh ids and every label empty."""

import json
import re
import uuid
from collections.abc import Sequence
from typing import Any

from evaldrift.readers.chat_roles import SYSTEM_ROLES, USER_ROLES
from evaldrift.readers.fields import Keys, Row, first_steps, follow, steps_of
from evaldrift.readers.formats.opening import RowSource, as_row
from evaldrift.readers.options import ReadOptions
from evaldrift.readers.shapes.case_fields import CaseFields
from evaldrift.readers.shapes.chats import role_of
from evaldrift.readers.shapes.evalset import read_eval
from evaldrift.readers.values import unwrap

_ID_NAMESPACE = uuid.uuid5(uuid.NAMESPACE_OID, "evaldrift")


def rows_like(table: RowSource, texts: Sequence[str], options: ReadOptions) -> list[Any]:
    """Objects, or bare strings or conversations if the eval set's rows are."""
    eval_set = read_eval([table.file], options)
    reader = CaseFields(table, options)
    model, query_path = _model_row(table, reader)
    try:
        rows = [_put(_emptied(as_row(model)), as_row(model), query_path, text) for text in texts]
    except LookupError:  # A span keeps its query in a list of attributes, and is no shape to copy.
        return [{"query": text} for text in texts]
    if (old_id := reader.get("id", as_row(model))) not in (None, ""):
        id_path = steps_of(next(iter(reader.roles["id"].used)))
        ids = _fresh_ids([query.id for query in eval_set.queries if query.id], texts)
        for row, id_ in zip(rows, ids, strict=True):
            typed = int(id_) if isinstance(old_id, int | float) and id_.isdigit() else id_
            _put(row, as_row(model), id_path, typed)
    return rows if isinstance(model, dict) else [row[query_path[0]] for row in rows]


def _model_row(table: RowSource, reader: CaseFields) -> tuple[Any, Keys]:
    """The first row with one query, and the path to it."""
    for _, value in table.values():
        if isinstance(value, dict) and isinstance(variables := value.get("vars"), dict):
            first = {k: v[0] if isinstance(v, list) and v else v for k, v in variables.items()}
            value = value | {"vars": first}
        if found := reader.finder.candidates(as_row(value)):
            return value, found[0][0]
    raise AssertionError("read_eval accepted a set without a query")


def _emptied(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _emptied(item) for key, item in value.items()}
    # An empty list of relevant ids would say "nothing is relevant", not "not labelled yet".
    return "" if isinstance(value, str) else None


def _put(blank: Any, model: Any, path: Keys, new: Any) -> Any:
    """Fill `blank` so that it has `new` where `model` has its value at `path`."""
    opened = unwrap(model) if path or role_of(_first(unwrap(model))) else model
    if opened is not model:  # JSON inside a string
        return json.dumps(_put(_emptied(opened), opened, path, new), ensure_ascii=False)
    if not path:
        return _conversation(model, new) if isinstance(model, list) else new
    if isinstance(model, dict):
        steps = first_steps(tuple(model), path)
        key, rest = [(k, rest) for k, rest in steps if follow(model[k], rest) is not None][0]
        blank[key] = _put(blank[key], model[key], rest, new)
        return blank | (
            {"role": model["role"]} if role_of(model) in USER_ROLES and "role" in model else {}
        )
    index = 0 if path[0] == "*" else int(path[0])
    item = _put(_emptied(model[index]), model[index], path[1:], new)
    return [*model[:index], item] if index >= 0 else [item, *model[len(model) + index + 1 :]]


def _first(value: Any) -> Any:
    return value[0] if isinstance(value, list) and value else None


def _conversation(model: list[Any], text: str) -> list[Any]:
    """The model's system prompt and one user turn."""
    asked = next((turn for turn in model if role_of(turn) in USER_ROLES), None)
    if asked is None:
        return [_conversation(model[0], text) if isinstance(model[0], list) else text]
    turn: Any = [asked[0], text] if isinstance(asked, list) else _turn(asked, text)
    return [*(each for each in model if role_of(each) in SYSTEM_ROLES), turn]


def _turn(model: Row, text: str) -> Row:
    role = next((key for key in ("role", "from", "speaker", "type") if key in model), None)
    if role is None or role_of({role: model[role]}) not in USER_ROLES:
        return {"role": "user", "content": text}
    if "parts" in model:
        return {role: model[role], "parts": [{"text": text}]}
    return {role: model[role], next((k for k in ("value", "text") if k in model), "content"): text}


def _fresh_ids(taken: list[str], texts: Sequence[str]) -> list[str]:
    """Go on counting after "q12", or else make up UUIDs."""
    matches = [re.fullmatch(r"(\D*)(\d{1,15})", id_) for id_ in taken]
    counted = [match for match in matches if match]
    if 2 * len(counted) > len(taken):
        prefix, digits = max(counted, key=lambda match: int(match[2])).groups()
        return [f"{prefix}{int(digits) + n:0{len(digits)}}" for n in range(1, len(texts) + 1)]
    # The ids in use go into the seed, so a later refresh makes different ones.
    seed = uuid.uuid5(_ID_NAMESPACE, "\n".join(sorted(taken)))
    return [str(uuid.uuid5(seed, str(number))) for number in range(len(texts))]
