"""Short ways to write a file and read it back."""

import json
from datetime import UTC, datetime
from pathlib import Path

from evaldrift.readers import ReadOptions, read_eval, read_results, read_traffic
from evaldrift.records import SourceFile

FORMATS = Path(__file__).parent / "fixtures" / "formats"
EXPECTED = json.loads((FORMATS / "expected.json").read_text(encoding="utf-8"))


def sources(*paths):
    return [SourceFile(path, path.name) for path in paths]


def save(path, content):
    """Bytes and text are saved as they are, and a list as JSONL."""
    if isinstance(content, list):
        content = "".join(json.dumps(row) + "\n" for row in content)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def utc(*parts):
    return datetime(*parts, tzinfo=UTC)


def traffic(*paths, start=None, end=None, sample_size=None, seed=0, **options):
    window = {"start": start, "end": end, "sample_size": sample_size, "seed": seed}
    return read_traffic(sources(*paths), ReadOptions(**options), **window)


def eval_set(*paths, **options):
    return read_eval(sources(*paths), ReadOptions(**options))


def eval_texts(*paths, **options):
    return [query.text for query in eval_set(*paths, **options).queries]


def results(*paths, **options):
    return read_results(sources(*paths), ReadOptions(**options))
