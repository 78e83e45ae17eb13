import pytest

from evaldrift import http
from evaldrift.github.context import Context
from evaldrift.sources import Sources
from tests.fake_platform import TOKEN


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
