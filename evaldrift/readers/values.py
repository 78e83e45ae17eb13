"""Read a cell as text, an id, a number or a list, however it was typed."""

from __future__ import annotations

import ast
import json
import math
import re
import unicodedata
from decimal import Decimal
from typing import Any

import orjson

_MISSING = re.compile(r"|-+|–|—|nan|null|none|<?n/?a>?|err(or)?|#[a-z/0]+[!?]?")
_BOOLEANS = {"true": 1.0, "yes": 1.0, "pass": 1.0, "passed": 1.0}
_BOOLEANS |= {"false": 0.0, "no": 0.0, "fail": 0.0, "failed": 0.0}
_PROSE = re.compile(r"[^\W\d],? [^\W\d]|[^\x00-\x7f]{4}")
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""


class BadRow(Exception):
    """What is wrong with a row. The reader that knows the file and line adds them."""


def parse_json(text: str) -> Any:
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:
        # Python writes NaN, and JavaScript cuts emoji in half. orjson takes neither.
        return without_surrogates(json.loads(text.lstrip("\ufeff"), strict=False))


def without_surrogates(value: Any) -> Any:
    return json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))


def json_string(text: str) -> str | None:
    """Decode `text` if it is a JSON string, with its quotes. Otherwise return None."""
    if text[:1] != '"' or text[-1:] != '"':
        return None
    try:
        return parse_json(text)
    except ValueError:
        return None


def objects_in(value: Any) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def unwrap(value: Any) -> Any:
    """Open a string that holds an object or a list, as JSON or as pandas prints it.

    Any other value is returned as it is.
    """
    if not isinstance(value, str):
        return value
    text = value.strip()
    if text[:2] in ('"{', '"['):  # This is JSON that was encoded a second time.
        text = json_string(text) or text
    if text[:1] + text[-1:] not in ("[]", "{}"):
        return value
    try:
        return parse_json(text)
    except (ValueError, RecursionError):
        pass
    try:
        # NumPy prints no commas, and Python would join the strings.
        if re.fullmatch(rf"\[(?:\s*+(?:{_QUOTED})\s*+,?)++\]", text):
            quoted = (item.replace("\n", "\\n") for item in re.findall(_QUOTED, text))
            return without_surrogates(list(map(ast.literal_eval, quoted)))
        # A syntax tree takes far more memory than its text.
        return without_surrogates(ast.literal_eval(text)) if len(text) < 200_000 else value
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return value


def clean(text: str) -> str:
    """Even out what no one can see, so that the same text is the same string."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).replace("\N{NO-BREAK SPACE}", " ")
    return text.strip()


def is_prose(text: str) -> bool:
    """Tell words from an id, a time or a label. Some scripts have no spaces between words."""
    return bool(_PROSE.search(text))


def is_blank(value: Any) -> bool:
    if isinstance(value, str):
        return not value.strip()
    return value is None or (isinstance(value, float) and math.isnan(value))


def as_id(value: Any) -> str | None:
    """Return an id as a string: 7 and 7.0 are "7", and "007" stays as it is."""
    if isinstance(value, str):
        return clean(value) or None
    if is_blank(value):
        return None
    if isinstance(value, dict | list):
        raise BadRow("an id is a list or an object. Name a plain field with id-field")
    if isinstance(value, float) and value.is_integer():
        if abs(value) > 2**53:
            raise BadRow("an id has too many digits for a number. Put it in quotes")
        value = int(value)
    return str(value)


def as_label(value: Any) -> str | None:
    if isinstance(value, list):
        labels = (as_label(item) for item in value if not isinstance(item, list))
        return ", ".join(sorted(label for label in labels if label)) or None
    if is_blank(value) or isinstance(value, dict):
        return None
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return clean(str(value))


def as_number(value: Any) -> float | None:
    """Return a finite number, or None where one is missing. Anything else is a ValueError."""
    if isinstance(value, str):
        try:
            value = float(value)
        except ValueError:
            value = _typed_number(unicodedata.normalize("NFKC", value).strip().lower())
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None:
        return None
    if isinstance(value, int | Decimal) and -1e300 < value < 1e300:
        return float(value)
    raise ValueError("not a number")


def number_or_none(value: Any) -> float | None:
    try:
        return as_number(value)
    except ValueError:
        return None


def _typed_number(text: str) -> float | None:
    if _MISSING.fullmatch(text):
        return None
    if (truth := _BOOLEANS.get(text.removesuffix("."))) is not None:
        return truth
    # "0,93" has a decimal comma, but "1,234" may be a thousand: float() refuses that one.
    if not re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", text):
        text = text.replace(",", ".")
    text = text.replace("−", "-")
    return float(text[:-1]) / 100 if text.endswith("%") else float(text)


def is_boolean(value: Any) -> bool:
    return isinstance(value, bool) or (
        isinstance(value, str) and value.strip().lower() in _BOOLEANS
    )


def as_flag(value: Any, what: str) -> bool:
    if value is None:
        return False
    if isinstance(value, str) and value.strip().lower() in ("x", "y", "n"):
        return value.strip().lower() != "n"
    try:
        return bool(as_number(value))
    except ValueError:
        raise BadRow(f"{what} is neither true nor false. Use one of them") from None


def as_list(value: Any) -> list[Any]:
    """Return a list of ids, which a cell may spell as JSON, "a|b", "a; b", "a, b" or "d1 d2"."""
    value = unwrap(value)
    if not isinstance(value, str):
        return value if isinstance(value, list) else [value]
    text = value.strip()
    if text.startswith("["):
        if not text.endswith("]") or re.search("['\"]", text):
            raise BadRow('a list is cut off or badly quoted. Write it like ["d1", "d2"]')
        text = text[1:-1]
    for separator in "\n|;,":
        if separator in text:
            return [item for item in text.split(separator) if item.strip()]
    words = text.split()
    return words if all(re.search(r"\d", word) for word in words) else [text]
