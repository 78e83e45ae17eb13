"""Read an input that is given as Python objects: a list, or a pandas, Polars or Arrow table."""

from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Any

import numpy as np
import orjson

from evaldrift.errors import InputError
from evaldrift.readers import limits
from evaldrift.readers.formats.documents import document_rows
from evaldrift.readers.formats.npy import unit_rows
from evaldrift.records import HeldRows


def hold(value: Any, name: str) -> HeldRows | np.ndarray:
    """Return the rows as a file of them would be read, or vectors for a table of numbers."""
    if isinstance(value, np.ndarray) and value.ndim == 2 and value.dtype.kind in "fiu":
        return unit_rows(value.astype(np.float32), name)
    if isinstance(value, Mapping):
        document = _plain(value, name)
        found = document_rows(document, name, alone=True, query_keys=frozenset())
        if not found:
            found = [document] if document else []
        return HeldRows(found, name)
    rows = enumerate(_rows(value, name), 1)
    return HeldRows([_plain(row, f"{name}:{number}") for number, row in rows], name)


def _rows(value: Any, name: str) -> Iterable[Any]:
    if hasattr(value, "to_dicts"):  # Polars
        return value.to_dicts()
    if hasattr(value, "to_pylist"):  # Arrow
        return value.to_pylist()
    if hasattr(value, "itertuples"):  # pandas, whose index may be the id or the time
        index = [name for name in value.index.names if name and name not in value.columns]
        if index:
            value = value.reset_index(index)
        return value.to_dict("records")
    if not isinstance(value, Iterable) or isinstance(value, bytes):
        raise InputError(
            f"`{name}` takes a path, a URL, a list of strings or dicts, or a data frame, "
            f"not {type(value).__name__}."
        )
    return value


def _plain(value: Any, where: str) -> Any:
    try:
        plain = orjson.loads(orjson.dumps(value, _json_value, orjson.OPT_NON_STR_KEYS))
    except orjson.JSONEncodeError as error:
        raise InputError(
            f"{where}: the row holds something other than text, numbers, dates, lists and dicts "
            f"({error}). Convert it, or leave it out."
        ) from None
    if limits.is_too_deep(plain):
        raise limits.too_deep(where)
    return plain


def _json_value(value: Any) -> Any:
    if type(value).__name__ in ("NAType", "NaTType"):  # pandas' blanks
        return None
    if isinstance(value, np.datetime64) or hasattr(value, "isoformat"):
        return str(value)
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)
    if isinstance(value, Decimal):
        return float(value)
    return value.model_dump() if hasattr(value, "model_dump") else dict(value)
