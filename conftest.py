import pytest
from harness import World
from sandboxed import TOKEN

# Each of these needs what its own nox session sets up.
collect_ignore = ["tests/contract", "tests/projects", "tests/readme", "tests/sweep", "tests/upgrade"]


@pytest.fixture
def world(tmp_path):
    with World(tmp_path / "world") as running:
        yield running


@pytest.fixture
def home(world):
    """The owner's home directory, in a world with the sandbox on and one issue."""
    world.sandbox()
    world.github.seed(users=[{"login": "ann", "token": TOKEN}])
    world.host.env["GH_TOKEN"] = TOKEN
    world.add_issue()
    return world.host.home
