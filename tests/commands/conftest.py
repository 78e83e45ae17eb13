import pytest


@pytest.fixture(autouse=True)
def in_workspace(workspace):
    """Every test here writes its files to the current folder."""
