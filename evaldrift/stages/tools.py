"""The models and caches of one run. Nothing is loaded until it is used."""

import zlib
from collections.abc import Iterator, MutableMapping
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from evaldrift.embeddings.cache import DiskCache
from evaldrift.embeddings.encoder import ModelEncoder, Progress
from evaldrift.errors import InputError, Unavailable
from evaldrift.settings import Settings

if TYPE_CHECKING:
    from evaldrift.judges import ClaudeOptions


class Replies(MutableMapping[str, str]):
    """Claude's replies by hash: from the state, else from the disk cache."""

    def __init__(self, remembered: dict[str, str], disk: DiskCache | None) -> None:
        self._known, self._disk = dict(remembered), disk

    def __getitem__(self, key: str) -> str:
        if key not in self._known and self._disk:
            self._known |= {k: stored.decode() for k, stored in self._disk.get([key]).items()}
        return self._known[key]

    def __setitem__(self, key: str, reply: str) -> None:
        self._known[key] = reply
        if self._disk:
            self._disk.put({key: reply.encode()})

    def __delitem__(self, key: str) -> None:
        del self._known[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._known)

    def __len__(self) -> int:
        return len(self._known)


class Tools:
    def __init__(
        self, settings: Settings, remembered_replies: dict[str, str], progress: Progress | None
    ) -> None:
        self._settings = settings
        folder = None if settings.cache.lower() == "none" else Path(settings.cache).expanduser()
        if folder and "cache" in settings.given and _inside(folder, settings.out):
            raise InputError(
                "`cache` is inside `out`, which would publish production embeddings. Move it."
            )
        usable = folder and not _inside(folder, settings.out)
        disk = DiskCache(folder / "cache.sqlite") if folder and usable else None
        no_model = settings.model.lower() == "none"
        self.encoder = None if no_model else ModelEncoder(settings.model, disk, progress)
        self.verdicts = Replies(remembered_replies, disk)
        # Labels derive from production text, so they stay out of the state.
        self.labels = Replies({}, disk)

    def rng(self, purpose: str) -> np.random.Generator:
        """A stream per purpose, so that adding an input changes no other figure."""
        return np.random.default_rng([self._settings.seed, zlib.crc32(purpose.encode())])

    def claude(self) -> "ClaudeOptions":
        from evaldrift.judges import ClaudeOptions

        settings = self._settings
        if not settings.anthropic_api_key:
            raise Unavailable(
                "Claude needs `anthropic-api-key`, which is missing or empty. Set it from a "
                "secret; forks and Dependabot get none."
            )
        return ClaudeOptions(
            api_key=settings.anthropic_api_key,
            model=settings.claude_model,
            rows=settings.claude_rows,
            max_calls=settings.claude_max_calls,
            deadline=settings.claude_deadline,
        )


def _inside(folder: Path, parent: Path) -> bool:
    return folder.resolve().is_relative_to(parent.resolve())
