import os
from pathlib import Path

import pytest
from hypothesis import settings

from evaldrift.embeddings import DEFAULT_MODEL
from evaldrift.embeddings.encoder import ModelEncoder
from tests.fake_platform import FakePlatform

ROOT = Path(__file__).parent.parent

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    folder = Path(os.environ.get("EVALDRIFT_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("needs the public data sets: set EVALDRIFT_DATA (see docs/development.md)")
    return folder


@pytest.fixture
def platform():
    with FakePlatform() as fake:
        yield fake


@pytest.fixture(scope="session")
def shared_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture
def workspace(tmp_path, monkeypatch, shared_cache):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("EVALDRIFT_CACHE", str(shared_cache))
    return tmp_path


@pytest.fixture(scope="session")
def encoder():
    return ModelEncoder(DEFAULT_MODEL)
