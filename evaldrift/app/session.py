"""What every step of a command needs: settings, sources, the time and the embedding model.

The model and its cache are opened only when they are first used.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from evaldrift.app.settings import Settings
from evaldrift.errors import InputError
from evaldrift.github.context import Context
from evaldrift.judges import ClaudeOptions
from evaldrift.models import MULTILINGUAL_MODEL, Encoder
from evaldrift.models.cache import DiskCache
from evaldrift.models.encoder import ModelEncoder
from evaldrift.sources import Sources


@dataclass(frozen=True)
class Session:
    settings: Settings
    context: Context
    sources: Sources
    now: datetime
    out: Path | None  # It is None when nothing is to be written, as is the default in Python.
    progress: Callable[..., None] | None = None  # It takes done, total and the job's name.
    # These are the inputs that Python gave as rows or arrays instead of paths, by setting.
    in_memory: Mapping[str, Any] = field(default_factory=dict)
    supplied_encoder: Encoder | None = None
    needs_trace_ids: bool = False  # They take a second pass over the log.

    @cached_property
    def disk_cache(self) -> DiskCache | None:
        if self.settings.cache.lower() == "none":
            return None
        folder = Path(self.settings.cache).expanduser()
        is_inside_out = self.out and folder.resolve().is_relative_to(self.out.resolve())
        if not is_inside_out:
            return DiskCache(folder / "cache.sqlite")
        if "cache" in self.settings.given:
            raise InputError(
                "`cache` is inside `out`, which would publish production embeddings. Move it."
            )
        return None

    @cached_property
    def encoder(self) -> Encoder | None:
        if self.supplied_encoder or self.settings.model.lower() == "none":
            return self.supplied_encoder
        return ModelEncoder(self.settings.model, self.disk_cache, self.progress)

    @cached_property
    def multilingual_encoder(self) -> Encoder:
        return ModelEncoder(MULTILINGUAL_MODEL, self.disk_cache, self.progress)

    @property
    def claude(self) -> ClaudeOptions:
        settings = self.settings
        return ClaudeOptions(
            api_key=settings.anthropic_api_key or "",
            model=settings.claude_model,
            rows=settings.claude_rows,
            max_calls=settings.claude_max_calls,
            deadline=settings.claude_deadline,
        )


@contextmanager
def open_session(settings: Settings, env: Mapping[str, str], **extras: Any) -> Iterator[Session]:
    """Open a session whose downloads are deleted at its end, since they hold production text."""
    context = Context.from_env(env)
    token = settings.github_token or ""
    with TemporaryDirectory(prefix="evaldrift-") as scratch:
        sources = Sources(
            context, token=token, auth_header=settings.auth_header, scratch=Path(scratch)
        )
        now = settings.as_of or datetime.now(UTC)
        yield Session(settings, context, sources, now, **{"out": settings.out, **extras})
