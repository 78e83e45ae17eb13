"""Keep the page's answers on disk, so that a closed tab or a killed process loses none."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout

from evaldrift.curation.answers import Answer
from evaldrift.errors import InputError
from evaldrift.files import write_atomically

FOLDER = Path(".evaldrift/answers")


@dataclass(frozen=True)
class AnswerFile:
    path: Path

    def read(self) -> list[Answer]:
        if not self.path.exists():
            return []
        try:
            return msgspec.json.decode(self.path.read_bytes(), type=list[Answer])
        except msgspec.DecodeError as error:
            raise InputError(
                f"{self.path}: the answers that were not yet saved cannot be read ({error}). "
                "Mend the file, or move it away to go on without them."
            ) from None

    def write(self, answers: Sequence[Answer]) -> None:
        write_atomically(self.path, msgspec.json.encode(answers))


@contextmanager
def open_answer_file(eval_path: str) -> Iterator[AnswerFile]:
    """Each eval set has its own, which one process at a time may use."""
    FOLDER.mkdir(mode=0o700, parents=True, exist_ok=True)
    # The answers hold customers' text, and the folder above this one is committed.
    (FOLDER / ".gitignore").write_text("*\n", encoding="utf-8")
    name = hashlib.sha256(bytes(Path(eval_path).resolve())).hexdigest()[:12]
    lock = FileLock(FOLDER / f"{name}.lock", timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(
            f"`label` is already open on `{eval_path}`. Use that page, or stop its process."
        ) from None
    try:
        yield AnswerFile(FOLDER / f"{name}.json")
    finally:
        lock.release()
