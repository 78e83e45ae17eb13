"""Files that may be an input: by their own name, or by their folder's if they also read as one."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

from evaldrift import readers
from evaldrift.errors import InputError
from evaldrift.records import SourceFile
from evaldrift.sources.file_selection import is_side_file

# In order: `eval_results.csv` is results, and `prod_queries.csv` is production.
_WORDS = {
    "other": "baselines?|label|proposed|docs|corpus|schema",
    "qrels": "qrels?",
    "results": "results?|runs?|scores?|predictions?|outputs?",
    "prod": "prod|production|traffic|traces?|logs?",
    "eval": "evals?|evalset|evaluation|goldens?|queries|questions|testset|dataset|topics"
    "|promptfooconfig",
}
_DATA = re.compile(r".*\.(jsonl?|ndjson|[ct]sv|ya?ml|parquet|xlsx|txt|trec|run|qrels)(\.gz)?")
_NOT_THE_TEAMS = {"node_modules", "site-packages", "vendor", "evaldrift-report", "evaldrift-demo"}
_DEPTH, _MOST_READ, _LARGEST_READ = 4, 20, 20 * 2**20


def find_inputs(options: readers.ReadOptions) -> dict[str, list[str]]:
    """By setting, the candidates under the working directory."""
    named: dict[str, list[Path]] = defaultdict(list)
    for path in _data_files():
        if role := _role(path):
            named[role].append(path)
    reads: dict[str, Callable[[list[SourceFile]], object]] = {
        "eval": lambda files: readers.read_eval(files, options),
        "results": lambda files: readers.read_results(files, options),
        "qrels": readers.read_qrels,
        "prod": lambda files: readers.read_traffic(files, options, sample_size=1),
    }
    return {
        role: [path.as_posix() for path in named[role][:_MOST_READ] if _is_read(path, read)]
        for role, read in reads.items()
    }


def _data_files() -> Iterator[Path]:
    for folder, folders, files in os.walk("."):
        deeper = len(Path(folder).parts) < _DEPTH and "pyvenv.cfg" not in files
        folders[:] = sorted(
            name for name in folders if deeper and not (name in _NOT_THE_TEAMS or is_side_file(name))
        )
        names = (name for name in files if _DATA.fullmatch(name.lower()) and not is_side_file(name))
        yield from filter(Path.is_file, (Path(folder, name) for name in sorted(names)))


def _role(path: Path) -> str | None:
    """By the file's name, else its folder's. Any text reads as queries, so that takes its own."""
    for name in [path.name] + [path.parent.name] * (path.suffix != ".txt"):
        words = re.findall("[a-z]+", name.lower())
        for role, pattern in _WORDS.items():
            if any(re.fullmatch(pattern, word) for word in words):
                return role
    return None


def _is_read(path: Path, read: Callable[[list[SourceFile]], object]) -> bool:
    """A file whose own name says what it is stays, so that its fault is shown and not skipped."""
    if _role(Path(path.name)) or path.stat().st_size > _LARGEST_READ:
        return True
    try:
        read([SourceFile(path, path.as_posix())])
    except (InputError, OSError):
        return False
    return True
