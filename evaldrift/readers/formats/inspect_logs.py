"""Read Inspect AI's logs: one JSON object, or a `.eval` zip with a member for each sample."""

from __future__ import annotations

import copy
import zipfile
import zlib
from collections.abc import Iterator
from typing import Any

from evaldrift.errors import InputError
from evaldrift.readers import limits
from evaldrift.readers.fields import Row, follow
from evaldrift.readers.formats.streams import Rows, open_bytes
from evaldrift.readers.values import BadRow, objects_in, parse_json
from evaldrift.records import SourceFile

_FINAL_HEADER = "header.json"  # This is written when the run ends.
_START_HEADER = "_journal/start.json"
_GRADES = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}  # correct, partial, incorrect, no answer
_ZSTANDARD = 93
_DAMAGE = (zipfile.BadZipFile, zlib.error, OSError, EOFError, LookupError, ValueError, TypeError)
_DAMAGE_OR_PASSWORD = (*_DAMAGE, RuntimeError)


def samples_in(document: Any) -> list[Row] | None:
    """Return a row for each sample and epoch, or None if this is not an Inspect log."""
    if not isinstance(document, dict) or not isinstance(about := document.get("eval"), dict):
        return None
    if "version" not in document or not {"task", "model"} <= about.keys():
        return None
    samples = objects_in(document.get("samples"))
    _check_whole(document, len(samples))
    return [_row(sample, about) for sample in samples]


def is_zipped_log(file: SourceFile) -> bool:
    try:
        with open_bytes(file) as stream:
            return not {_FINAL_HEADER, _START_HEADER}.isdisjoint(zipfile.ZipFile(stream).namelist())
    except _DAMAGE_OR_PASSWORD:
        return file.path.suffix.lower() == ".eval"


def zipped_rows(file: SourceFile, limit: int) -> Rows:
    try:
        with open_bytes(file) as stream:
            archive = zipfile.ZipFile(stream)
            stated = sum(member.file_size for member in archive.infolist())
            limits.check_size(file.name, stated, limit, packed=file.path.stat().st_size)
            # A retried sample is stored again under its name, and the later one counts.
            members = dict.fromkeys(archive.namelist())
            samples = [
                name for name in members if name.startswith("samples/") and name.endswith(".json")
            ]
            header_name = _FINAL_HEADER if _FINAL_HEADER in members else _START_HEADER
            header: Row = {"status": "started"} | _load(archive, header_name, file.name)
            _check_whole(header, len(samples))
            for number, member in enumerate(samples, 1):
                yield number, _row(_load(archive, member, file.name), dict(header["eval"]))
    except BadRow as error:
        raise InputError(f"{file.name}: {error}.") from None
    except RecursionError:
        raise limits.too_deep(file.name) from None
    except _DAMAGE_OR_PASSWORD:
        raise InputError(
            f"{file.name}: the Inspect log is damaged or cut off. Copy or download it again."
        ) from None


def _check_whole(header: Row, samples: int) -> None:
    """The samples of a run that stopped early may well be its easy ones."""
    if header.get("status", "success") != "success":
        raise BadRow("this Inspect run did not finish. Complete it with `inspect eval-retry`")
    if not samples:
        raise BadRow("this Inspect log has no samples. Run it without --no-log-samples")


def _load(archive: zipfile.ZipFile, member: str, name: str) -> Row:
    info = archive.getinfo(member)
    limits.check_size(name, info.file_size, limits.MAX_DOCUMENT_BYTES)
    if info.compress_type == _ZSTANDARD:
        content = _unpack_zstandard(archive, info)
    elif info.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        with archive.open(info) as stream:
            content = stream.read(info.file_size)
    else:  # zipfile does not bound the memory that other methods take.
        raise zipfile.BadZipFile
    value = dict(parse_json(content.decode()))
    if limits.is_too_deep(value):
        raise limits.too_deep(name)
    return value


def _unpack_zstandard(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> bytes:
    """zipfile knows this method only from Python 3.14, so it hands over the bytes as stored."""
    import pyarrow as pa

    stored = copy.copy(info)
    stored.compress_type, stored.file_size = zipfile.ZIP_STORED, info.compress_size
    del stored.CRC  # It is the checksum of the unpacked bytes.
    content = pa.input_stream(pa.py_buffer(archive.read(stored)), "zstd").read(info.file_size)
    if zlib.crc32(content) != info.CRC:
        raise zipfile.BadZipFile
    return content


def _row(sample: Row, about: Row) -> Row:
    """`messages` is left out: it holds the input after the solver's template."""
    row = {key: sample.get(key) for key in ("id", "epoch", "input", "target", "metadata", "error")}
    scores = sample.get("scores")
    return row | {
        "eval": {key: about.get(key) for key in ("task", "model", "created")},
        "output": follow(sample, ("output", "completion"))
        or follow(sample, ("output", "choices", "0", "message", "content")),
        "scores": dict(_scores(scores if isinstance(scores, dict) else {})),
    }


def _scores(scores: Row) -> Iterator[tuple[str, Row]]:
    for scorer, score in scores.items():
        value = score.get("value") if isinstance(score, dict) else score
        parts = {scorer: value}
        if isinstance(value, dict) and value:
            parts = {f"{scorer}_{name}": part for name, part in value.items()}
        for name, part in parts.items():
            if isinstance(part, str) and part in _GRADES:
                yield name, {"value": _GRADES[part], "letter": part}
            else:
                yield name, {"value": part}
