import pytest
from ghb_core.config.loading import load_config


@pytest.fixture
def home(tmp_path, monkeypatch):
    """An environment of its own, for tests that call core in this process."""
    import os

    monkeypatch.setattr(os, "environ", {"HOME": str(tmp_path), "PATH": ""})
    load_config.cache_clear()
    yield tmp_path
    load_config.cache_clear()
