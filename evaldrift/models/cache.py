"""A cache of bytes on disk that survives corruption and two runs at once."""

import sqlite3
import zlib
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing, suppress
from pathlib import Path

MAX_ENTRIES = 250_000


class DiskCache:
    """Any failure counts as a miss, so a broken cache can slow a run but cannot stop it."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def get(self, keys: Iterable[str]) -> dict[str, bytes]:
        found: dict[str, bytes] = {}

        def read(db: sqlite3.Connection) -> None:
            for key in keys:
                row = db.execute("SELECT value, crc FROM entries WHERE key = ?", [key]).fetchone()
                if row is None:
                    continue
                value, checksum = row
                if isinstance(value, bytes) and zlib.crc32(value) == checksum:
                    found[key] = value

        self._use(read)
        return found

    def put(self, values: Mapping[str, bytes]) -> None:
        def write(db: sqlite3.Connection) -> None:
            rows = ((key, value, zlib.crc32(value)) for key, value in values.items())
            db.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?, ?)", rows)
            oldest = "DELETE FROM entries WHERE rowid <= (SELECT max(rowid) FROM entries) - ?"
            db.execute(oldest, [MAX_ENTRIES])

        self._use(write)

    def _use(self, work: Callable[[sqlite3.Connection], None]) -> None:
        try:
            # Production embeddings live here, so other users of the machine are kept out.
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._path.touch(mode=0o600)
            with closing(sqlite3.connect(self._path, timeout=30)) as db, db:
                db.execute("CREATE TABLE IF NOT EXISTS entries (key TEXT PRIMARY KEY, value, crc)")
                work(db)
        except (OSError, sqlite3.OperationalError):
            pass  # The file is read-only, full or busy.
        except sqlite3.DatabaseError:
            # The file is corrupt. The next use makes a new one.
            with suppress(OSError):
                self._path.unlink()
