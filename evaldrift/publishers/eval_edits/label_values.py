"""Spell a label the way that another row of the file spells its own."""

import json
import re
from collections.abc import Sequence
from typing import Any

from evaldrift.readers import field_names
from evaldrift.readers.fields import Field
from evaldrift.readers.shapes.rankings import as_judgements, document_id
from evaldrift.readers.values import as_list, is_blank, unwrap

_FLAG_WORDS = (("yes", "no"), ("y", "n"), ("1", "0"), ("x", ""))


def id_like(id_: str, example: Any) -> str | int:
    if isinstance(example, int | float) and re.fullmatch(r"0|[1-9][0-9]*", id_):
        return int(id_)
    return id_


def ids_like(ids: Sequence[str], examples: Sequence[Any], old: Any = None) -> Any:
    """`old` is the value being replaced. Documents that stay relevant keep their grades."""
    filled = [value for value in (old, *examples) if _lists_ids(value)]
    if not filled:
        return list(ids)
    # Only a value with several ids shows what separates them.
    example = next((value for value in filled if len(as_judgements(value)) > 1), filled[0])
    if isinstance(example, int | float):
        example = str(example)
    opened = unwrap(example)
    if isinstance(opened, str):
        return _joined_like(ids, opened)
    old_grades = as_judgements(old) if _lists_ids(old) else {}
    new: Any
    if isinstance(opened, dict):
        new = {id_: grade for id_, grade in old_grades.items() if grade <= 0 and ids}
        new |= {id_: max(old_grades.get(id_, 0), 0) or 1 for id_ in ids}
        new = {id_: int(grade) if grade == int(grade) else grade for id_, grade in new.items()}
    else:
        kept = {document_id(item): item for item in as_list(old) if old_grades}
        new = [
            kept[id_] if old_grades.get(id_, 0) > 0 else _item_like(id_, opened[0]) for id_ in ids
        ]
    return encoded_like(new, example)


def _lists_ids(value: Any) -> bool:
    return not is_blank(value) and not isinstance(value, bool) and bool(as_judgements(value))


def _joined_like(ids: Sequence[str], example: str) -> str:
    found = re.search(r"\n|[|;,] ?", example) or re.search(" ", example)
    joined = (found[0] if found else "|").join(ids)
    if example.startswith("["):
        joined = f"[{joined}]"
    if ids and list(as_judgements(joined)) == list(ids):
        return joined
    # An id holds a separator, or there is none. A blank cell would mean "not labelled".
    return json.dumps(list(ids), ensure_ascii=False)


def _item_like(id_: str, example: Any) -> Any:
    if isinstance(example, list):
        return [id_like(id_, example[0]), 1]
    if not isinstance(example, dict):
        return id_like(id_, example)
    id_key = min(Field(field_names.LISTED_DOCUMENT).keys_in(example), default="id")
    grades = dict.fromkeys(sorted(Field(field_names.GRADE).keys_in(example)), 1)
    return {id_key: id_like(id_, example.get(id_key)), **grades}


def encoded_like(value: Any, example: Any) -> Any:
    """Put a list or an object inside a string if `example` is, as JSON or as pandas prints it."""
    if not isinstance(example, str):
        return value
    if example.lstrip().startswith(("['", "{'")):
        return repr(value)
    return json.dumps(value, ensure_ascii=False)


def text_like(text: str, example: Any) -> Any:
    """An answer may be one of a list of alternatives, or sit inside an object."""
    opened = unwrap(example)
    if isinstance(opened, list):
        return encoded_like([text_like(text, next(iter(opened), ""))], example)
    if isinstance(opened, dict):
        getters = Field(field_names.TEXT_IN_REFERENCE).getters(tuple(opened))
        if getters:
            key, _ = getters[0]
            return encoded_like({key: text_like(text, opened[key])}, example)
        if opened is example:
            return {"answer": text}
    return text


def flag_like(flag: bool, example: Any) -> Any:
    if type(example) is int:
        return int(flag)
    for yes, no in _FLAG_WORDS:
        if example and str(example).lower() in (yes, no):
            return yes if flag else no
    return flag
