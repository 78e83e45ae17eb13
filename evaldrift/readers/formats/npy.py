"""Read ready-made embeddings from NumPy's .npy files."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from evaldrift.errors import InputError
from evaldrift.readers.formats.opening import input_name
from evaldrift.readers.formats.streams import check_unpacked_size, open_bytes
from evaldrift.readers.limits import MAX_VECTOR_BYTES, check_size
from evaldrift.records import SourceFile

_FIX = "Write one row of numbers for each query with numpy.save."


def read_vectors(files: Sequence[SourceFile]) -> np.ndarray:
    """Return the rows of .npy files as float32 unit vectors."""
    shards = [unit_rows(_load(file), file.name) for file in files]
    if len({shard.shape[1] for shard in shards}) > 1:
        raise InputError(f"{input_name(files)}: the vectors differ in length. Use one model.")
    return shards[0] if len(shards) == 1 else np.concatenate(shards)


def _load(file: SourceFile) -> np.ndarray:
    check_unpacked_size(file, MAX_VECTOR_BYTES)
    npy = np.lib.format
    try:
        with open_bytes(file) as stream:
            # NumPy reserves whatever the header claims, so look at the header first.
            if npy.read_magic(stream) == (1, 0):
                shape, _, dtype = npy.read_array_header_1_0(stream)
            else:
                shape, _, dtype = npy.read_array_header_2_0(stream)
            if len(shape) != 2 or 0 in shape or dtype.kind not in "fiu":
                raise InputError(f"{file.name}: holds {dtype.name} of shape {shape}. {_FIX}")
            check_size(file.name, math.prod(shape) * dtype.itemsize, MAX_VECTOR_BYTES)
            stream.seek(0)
            return npy.read_array(stream, allow_pickle=False)
    except (ValueError, EOFError):
        raise InputError(f"{file.name}: not a complete .npy file. {_FIX}") from None


def unit_rows(vectors: np.ndarray, name: str) -> np.ndarray:
    with np.errstate(over="ignore"):
        vectors = vectors.astype(np.float32, order="C", copy=False)
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors, dtype=np.float64))
    bad = np.flatnonzero(~np.isfinite(lengths) | (lengths == 0))
    if len(bad):
        raise InputError(
            f"{name}: row {bad[0] + 1} is all zeros or holds NaN or infinity. Embed it again."
        )
    vectors /= lengths[:, None]
    return vectors
