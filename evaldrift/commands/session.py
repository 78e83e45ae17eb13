"""Opening the sources of one command."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from evaldrift.github.context import Context
from evaldrift.settings import Settings
from evaldrift.sources import Sources


@contextmanager
def open_sources(settings: Settings, context: Context) -> Iterator[Sources]:
    """Downloads hold production text, so they are gone when the command ends."""
    with TemporaryDirectory(prefix="evaldrift-") as scratch:
        token = settings.github_token or ""
        yield Sources(context, token=token, auth_header=settings.auth_header, scratch=Path(scratch))
