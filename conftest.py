import pytest
from harness import World

# Each of these needs what its own nox session sets up.
collect_ignore = ["tests/contract", "tests/readme", "tests/upgrade"]


@pytest.fixture
def world(tmp_path):
    with World(tmp_path / "world") as running:
        yield running
