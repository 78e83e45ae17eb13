"""Recognise an eval set by its queries after its file was moved or renamed.

An entry is named after its file's path. Without this, moving the file would begin a new baseline,
and so let any regression through.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from evaldrift.gate.matching import Key, match
from evaldrift.state.loading import LoadedState
from evaldrift.state.model import EvalState


def with_earlier_name(state: LoadedState, queries: Sequence[Key]) -> LoadedState:
    """For a step whose entry has no baselines, find the entry that has them for these queries."""
    suffix = state.matrix_suffix
    found = []
    for name, entry in state.eval_sets.items():
        if name == state.name or not entry.baselines or _matrix_suffix_of(name) != suffix:
            continue
        is_gone = _is_missing_file(name.removesuffix(suffix))
        shared = _share_in_common(queries, entry, is_gone)
        if shared >= 1 / 2:
            found.append((shared, is_gone, name))
    if not found:
        return state
    _, is_gone, name = max(found)
    return replace(
        state, earlier_name=name, takes_over_entry=is_gone, why_absent=None, why_incomplete=None
    )


def _share_in_common(queries: Sequence[Key], entry: EvalState, is_gone: bool) -> float:
    """Return the share of queries that are in both sets.

    While the entry's file exists, the share is of the larger set. That keeps a small extract of
    an eval set from being taken for the whole.
    """
    stored = [query.key for query in entry.baselines[-1].queries]
    sizes = len(queries), len(stored)
    return len(match(queries, stored)) / max(min(sizes) if is_gone else max(sizes), 1)


def _is_missing_file(name: str) -> bool:
    """Whether the name is the path of a file that is gone. Any other name may still be in use."""
    looks_like_file = bool(Path(name).suffix) and not set(name) & set("*?:")
    return looks_like_file and not Path(name).exists()


def _matrix_suffix_of(name: str) -> str:
    start = name.rfind(" (")
    return name[start:] if start >= 0 and name.endswith(")") else ""
