"""Wrap a user's own encoder: check what it returns, and scale its vectors to unit length."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from evaldrift.errors import InputError
from evaldrift.models.vectors import unit


class SuppliedEncoder:
    def __init__(self, encoder: Any) -> None:
        if isinstance(encoder, str) or not callable(getattr(encoder, "encode", None)):
            raise InputError("`encoder` takes an object with `encode`. Give a name as `model`.")
        self._encoder = encoder
        self._known: dict[str, np.ndarray] = {}

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        new = sorted(set(texts) - self._known.keys())
        if new:
            rows = _checked_unit_rows(self._encoder.encode(new), len(new))
            self._known.update(zip(new, rows, strict=True))
        return np.array([self._known[text] for text in texts], dtype=np.float32)


def _checked_unit_rows(encoded: Any, count: int) -> np.ndarray:
    try:
        rows = np.asarray(encoded, dtype=np.float32)
    except (TypeError, ValueError):
        rows = np.empty(0, dtype=np.float32)
    if rows.ndim != 2 or len(rows) != count or not np.isfinite(rows).all() or not rows.any():
        raise InputError(
            "`encoder.encode(texts)` must return one row of finite numbers for each text, "
            "as a dense array or a list of lists."
        )
    return unit(rows)
