"""Split a table that has its variants side by side into a row for each variant.

Each variant has a block of columns: its answer, and then its scores.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache

from evaldrift.metrics import is_score_name
from evaldrift.readers import field_names
from evaldrift.readers.field_names import fold, folded
from evaldrift.readers.fields import Keys, Row
from evaldrift.readers.values import as_label

Variant = tuple[str, ...]  # These parts, such as provider and prompt, tell systems apart.

_REPEAT_NUMBER = re.compile(r"\.\d{1,3}$")
_PROVIDER_AND_PROMPT = re.compile(r"\[([^\]]+)\] (.+)", re.DOTALL)
_VERDICT_FIRST = re.compile(r"\[(PASS|FAIL|ERROR)\] ?(?:\((-?[\d.]+)[^\n]*?\) ?)?(.*)", re.DOTALL)
_METRIC = re.compile(r"^metric: ", re.I)
_SHARED_COLUMNS = field_names.QUERY | folded(
    field_names.ID, field_names.CLUSTER, field_names.LABEL, field_names.HIGH_STAKES
)
_OUTCOME_COLUMNS = folded(["status", "success", "pass", "passed"])


def number_repeats(header: Sequence[str]) -> list[str]:
    """Rename a second `Score` to `Score.1`, as pandas does."""
    seen: Counter[str] = Counter()
    numbered = []
    for name in header:
        numbered.append(f"{name}.{seen[name]}" if name and seen[name] else name)
        seen[name] += 1
    return numbered


def is_variant_column(name: str) -> bool:
    """promptfoo heads each answer with `[provider] prompt`."""
    match = _PROVIDER_AND_PROMPT.fullmatch(name)
    return match is not None and not is_score_name(match[2])


@lru_cache(maxsize=64)
def blocks(keys: Keys) -> dict[Variant, Keys]:
    """Return each variant's columns. The first holds its answers, and is headed with its name."""
    starts = [index for index, key in enumerate(keys) if is_variant_column(key)]
    if not starts:
        starts = _starts_of_repeated_blocks(keys)
    found: dict[Variant, Keys] = {}
    for start, end in zip(starts, [*starts[1:], len(keys)], strict=False):
        heading = keys[start]
        match = _PROVIDER_AND_PROMPT.fullmatch(heading)
        variant = match.groups() if match else (heading,)
        scores = (key for key in keys[start + 1 : end] if fold(key) not in _SHARED_COLUMNS)
        found[variant] = (heading, *scores)
    return found


def _starts_of_repeated_blocks(keys: Keys) -> list[int]:
    """Return where the blocks start in a header like: question, old, score, new, score."""
    names = [_REPEAT_NUMBER.sub("", key) for key in keys]
    repeated = [name for name, count in Counter(names).items() if count > 1]
    if not any(is_score_name(name) or fold(name) in _OUTCOME_COLUMNS for name in repeated):
        return []
    starts = [index - 1 for index, name in enumerate(names) if name == repeated[0]]
    headings = {names[start] for start in starts}
    if starts[0] < 0 or not headings.isdisjoint(repeated) or folded(headings) & _SHARED_COLUMNS:
        return []
    return starts


def split_variants(row: Row) -> Iterator[tuple[Variant, Row]]:
    """Yield a row for each variant, with the shared cells and its own."""
    found = blocks(tuple(row))
    if not found:
        yield (), row
        return
    taken = {key for keys in found.values() for key in keys}
    shared = {key: value for key, value in row.items() if key not in taken}
    if not folded(shared) & field_names.QUERY:  # A test's only variable is its query.
        shared["vars"] = {key: value for key, value in shared.items() if fold(key) != "description"}
    for variant, (answer, *others) in found.items():
        # "Metric: Tone" repeats, rounded, what "Named Scores" holds: that comes later and wins.
        ordered = [key for key in others if _METRIC.match(key)]
        ordered += [key for key in others if not _METRIC.match(key)]
        own = {
            _METRIC.sub("namedScores.", _REPEAT_NUMBER.sub("", key)): row[key] for key in ordered
        }
        yield variant, shared | _answer_cell(row[answer]) | own


def _answer_cell(cell: object) -> Row:
    """Older promptfoo puts the outcome in front of the answer: `[PASS] (1.00) Ask us.`"""
    match = _VERDICT_FIRST.fullmatch(as_label(cell) or "")
    if not match:
        return {"output": cell}
    status, score, output = match.groups()
    cells = {"status": status, "output": output}
    if score:
        cells["score"] = score
    return cells
