"""Hide the names of a log's files, since an export may name each after a customer."""

import re
from dataclasses import replace

from evaldrift.records import SourceFile
from evaldrift.text.masking import mask_personal

_HARMLESS = re.compile(
    r"[a-z]|\d{1,3}|00\d{2,3}|(19|20)\d\d(\d{4})?|t\d\d|prod(uction)?|logs?|traffic|queries|data"
    r"|events|traces|sample|part|day|week|url|artifact|jsonl?|ndjson|[ct]sv|txt|gz|zip|parquet|xlsx"
    r"|export|the|file|of|by|name|reranker|scores"
)


def with_private_names(files: list[SourceFile], spec: str, setting: str) -> list[SourceFile]:
    """A name stays if the user typed its words, or if they are only dates and the like."""
    typed = set(_words(spec))
    named = []
    for number, file in enumerate(files, 1):
        is_plain = all(word in typed or _HARMLESS.fullmatch(word) for word in _words(file.name))
        # Each group of digits in a phone number can look harmless alone.
        is_personal = file.name not in spec and mask_personal(file.name) != file.name
        if is_personal or not is_plain:
            file = replace(file, name=f"{setting} (file {number} of {len(files)}, by name)")
        named.append(file)
    return named


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", name.lower())
