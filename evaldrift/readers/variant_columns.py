"""Tables that give each variant a block of columns: its answer, then its scores."""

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

Variant = tuple[str, ...]  # what tells one system's rows from another's: provider, prompt, run

_REPEAT = re.compile(r"\.\d{1,3}$")
_PROVIDER_AND_PROMPT = re.compile(r"\[([^\]]+)\] (.+)", re.DOTALL)
_VERDICT_FIRST = re.compile(r"\[(PASS|FAIL|ERROR)\] ?(?:\((-?[\d.]+)[^\n]*?\) ?)?(.*)", re.DOTALL)
_METRIC = re.compile(r"^metric: ", re.I)
_OF_THE_QUERY = field_names.QUERY | folded(
    field_names.ID, field_names.CLUSTER, field_names.LABEL, field_names.HIGH_STAKES
)
_OF_A_BLOCK = folded(["status", "success", "pass", "passed"])


def number_repeats(header: Sequence[str]) -> list[str]:
    """A second `Score` becomes `Score.1`, as it does in pandas."""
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
    """Each variant's columns. The first holds its answers, and its heading names the variant."""
    starts = [at for at, key in enumerate(keys) if is_variant_column(key)] or _repeated_at(keys)
    found: dict[Variant, Keys] = {}
    for start, end in zip(starts, [*starts[1:], len(keys)], strict=False):
        match = _PROVIDER_AND_PROMPT.fullmatch(keys[start])
        own = (key for key in keys[start + 1 : end] if fold(key) not in _OF_THE_QUERY)
        found[match.groups() if match else (keys[start],)] = (keys[start], *own)
    return found


def _repeated_at(keys: Keys) -> list[int]:
    """Where blocks start in a header like: question, old, score, new, score."""
    bare = [_REPEAT.sub("", key) for key in keys]
    repeated = [name for name, count in Counter(bare).items() if count > 1]
    if not any(is_score_name(name) or fold(name) in _OF_A_BLOCK for name in repeated):
        return []
    starts = [at - 1 for at, name in enumerate(bare) if name == repeated[0]]
    heads = [bare[at] for at in starts]
    named = starts[0] >= 0 and set(heads).isdisjoint(repeated) and not folded(heads) & _OF_THE_QUERY
    return starts if named else []


def split_variants(row: Row) -> Iterator[tuple[Variant, Row]]:
    """A row for each variant: the shared cells and its own."""
    found = blocks(tuple(row))
    if not found:
        yield (), row
        return
    taken = {key for keys in found.values() for key in keys}
    shared = {key: value for key, value in row.items() if key not in taken}
    if not folded(shared) & field_names.QUERY:  # a test's only variable is its query
        shared["vars"] = {key: value for key, value in shared.items() if fold(key) != "description"}
    for variant, (answer, *others) in found.items():
        # "Metric: Tone" repeats, rounded, what "Named Scores" holds: that comes later and wins.
        ordered = sorted(others, key=lambda key: not _METRIC.match(key))
        own = {_METRIC.sub("namedScores.", _REPEAT.sub("", key)): row[key] for key in ordered}
        yield variant, shared | _answer_cell(row[answer]) | own


def _answer_cell(cell: object) -> Row:
    """Older promptfoo puts the outcome in front of the answer: `[PASS] (1.00) Ask us.`"""
    match = _VERDICT_FIRST.fullmatch(as_label(cell) or "")
    if not match:
        return {"output": cell}
    return {"status": match[1], "output": match[3]} | ({"score": match[2]} if match[2] else {})
