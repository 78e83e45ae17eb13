"""How large and how deep an input may be. docs/inputs.md lists the same figures."""

from __future__ import annotations

from typing import Any

from evaldrift.errors import InputError

MIB = 2**20

MAX_LOG_BYTES = 8192 * MIB  # This is for one production file, unpacked, which is streamed.
MAX_LOG_ROWS = 50_000_000  # This is for all of a log's files. A few numbers are kept for each row.
MAX_HELD_BYTES = 512 * MIB  # This is for one eval, results or qrels file, which is held in memory.
MAX_VECTOR_BYTES = 2048 * MIB  # This is for one .npy file.
MAX_DOCUMENT_BYTES = 128 * MIB  # This is for a JSON object or a workbook, which is parsed whole.
MAX_YAML_BYTES = 16 * MIB  # Aliases count as if they were written out.
MAX_ROW_CHARS = 16 * MIB
MAX_DEPTH = 100
MAX_REFERENCE_DEPTH = 10  # This many files may lead from a config to its tests.
MAX_REFERENCES = 10_000
MAX_EXPANDED_TESTS = 1_000_000  # These come from other files and from scenarios.
MAX_PACKING_RATIO = 500  # Logs pack by 5 to 150 times, and a bomb by 1,000.
RATIO_APPLIES_FROM = 32 * MIB


def check_size(name: str, unpacked: int, limit: int, *, packed: int | None = None) -> None:
    if unpacked > limit:
        raise InputError(
            f"{name}: larger than the limit of {limit // MIB:,} MiB unpacked. "
            "Export a sample, or split it into JSONL shards."
        )
    if packed and unpacked > max(RATIO_APPLIES_FROM, packed * MAX_PACKING_RATIO):
        raise InputError(
            f"{name}: unpacks to more than the limit of {MAX_PACKING_RATIO} times its size. "
            "If it is a real export, store it uncompressed."
        )


def row_too_long(where: str) -> InputError:
    return InputError(
        f"{where}: the row is longer than the limit of {MAX_ROW_CHARS // MIB} MiB. "
        "Export one query per row, without attachments."
    )


def too_deep(where: str) -> InputError:
    return InputError(
        f"{where}: nested deeper than the limit of {MAX_DEPTH} levels. "
        "Export only the fields that are needed."
    )


def is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        containers = [item for item in level if isinstance(item, dict | list)]
        if not containers:
            return False
        level = []
        for container in containers:
            level += container.values() if isinstance(container, dict) else container
    return True
