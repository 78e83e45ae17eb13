import os
from pathlib import Path

import pytest
from hypothesis import settings

from evaldrift import http
from evaldrift.github.context import Context
from evaldrift.models import DEFAULT_MODEL
from evaldrift.models.encoder import ModelEncoder
from evaldrift.sources import Sources
from tests.fake_platform import TOKEN, FakePlatform

ROOT = Path(__file__).parent.parent

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    folder = Path(os.environ.get("EVALDRIFT_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("needs the public data sets: set EVALDRIFT_DATA (see benchmarks/README.md)")
    return folder


@pytest.fixture
def platform():
    with FakePlatform() as fake:
        yield fake


@pytest.fixture(scope="session")
def shared_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch, shared_cache):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("EVALDRIFT_CACHE", str(shared_cache))
    return tmp_path


@pytest.fixture(scope="session")
def encoder():
    return ModelEncoder(DEFAULT_MODEL)


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    """The seconds that retries asked to sleep, in place of the sleeping."""
    asked = []
    monkeypatch.setattr(http, "sleep", asked.append)
    return asked


@pytest.fixture
def sources(tmp_path):
    def make(context=None, token=TOKEN, auth_header=None):
        scratch = tmp_path / "scratch"
        return Sources(context or Context(), token=token, auth_header=auth_header, scratch=scratch)

    return make


@pytest.fixture
def start_run(platform, tmp_path):
    def start(event="push", **options):
        return Context.from_env(platform.runner_env(tmp_path, event, **options))

    return start
