import pytest

from softmax_engine.storage.store import Store
from tests.commands import command
from tests.datasets.files import write

__all__ = ["command", "write"]


@pytest.fixture
def store(tmp_path, monkeypatch):
    """An empty store, which child processes use too."""
    monkeypatch.setenv("SOFTMAX_ENGINE_HOME", str(tmp_path / "home"))
    return Store()
