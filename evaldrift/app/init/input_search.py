"""Searching the repository for files that may be the eval set, results, qrels or production log.

A file is a candidate if its name says so, or if its folder's name does and it can be read as one.
"""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

from evaldrift import readers
from evaldrift.errors import InputError
from evaldrift.records import SourceFile
from evaldrift.sources.file_selection import is_side_file

# The first role that matches wins, so `eval_results.csv` is results and `prod_queries.csv` is
# production. A file of the role "other" is never offered.
_WORDS_BY_ROLE = {
    "other": "baselines?|label|proposed|docs|corpus|schema",
    "qrels": "qrels?",
    "results": "results?|runs?|scores?|predictions?|outputs?",
    "prod": "prod|production|traffic|traces?|logs?",
    "eval": "evals?|evalset|evaluation|goldens?|queries|questions|testset|dataset|topics"
    "|promptfooconfig",
}
_DATA_FILE = re.compile(r".*\.(jsonl?|ndjson|[ct]sv|ya?ml|parquet|xlsx|txt|trec|run|qrels)(\.gz)?")
_SKIPPED_FOLDERS = {"node_modules", "site-packages", "vendor", "evaldrift-report", "evaldrift-demo"}
_MAX_DEPTH = 4
_MAX_CANDIDATES = 20
_MAX_BYTES_TO_TRY = 20 * 2**20


def find_inputs(options: readers.ReadOptions) -> dict[str, list[str]]:
    """Return the candidates for each setting that lie under the working directory."""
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
        role: [
            path.as_posix() for path in named[role][:_MAX_CANDIDATES] if _is_candidate(path, read)
        ]
        for role, read in reads.items()
    }


def _data_files() -> Iterator[Path]:
    for folder, subfolders, files in os.walk("."):
        # os.walk enters only the subfolders that are left in its list.
        if len(Path(folder).parts) >= _MAX_DEPTH or "pyvenv.cfg" in files:
            subfolders.clear()
        subfolders[:] = sorted(
            name for name in subfolders if name not in _SKIPPED_FOLDERS and not is_side_file(name)
        )
        for name in sorted(files):
            path = Path(folder, name)
            if _DATA_FILE.fullmatch(name.lower()) and not is_side_file(name) and path.is_file():
                yield path


def _role(path: Path) -> str | None:
    """Return the role that the file's name suggests, or else the one that its folder's does."""
    names = [path.name]
    if path.suffix != ".txt":  # Any text file reads as queries, so its folder proves nothing.
        names.append(path.parent.name)
    for name in names:
        words = re.findall("[a-z]+", name.lower())
        for role, pattern in _WORDS_BY_ROLE.items():
            if any(re.fullmatch(pattern, word) for word in words):
                return role
    return None


def _is_candidate(path: Path, read: Callable[[list[SourceFile]], object]) -> bool:
    """A file with a telling name is kept even if it is broken, so that the user sees the error."""
    if _role(Path(path.name)) or path.stat().st_size > _MAX_BYTES_TO_TRY:
        return True
    try:
        read([SourceFile(path, path.as_posix())])
    except (InputError, OSError):
        return False
    return True
