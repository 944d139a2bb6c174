"""The conversations of an item's ended rounds. No run resumes them; they are kept for ghb-attach."""

from collections.abc import Mapping
from pathlib import Path

from ghb_core.base import files, paths, stored
from ghb_core.base.typed import Typed
from ghb_core.model.state import Session


class KeptState(Typed):
    sessions: Mapping[str, Session] = {}  # The latest of each provider.
    pull: int | None = None  # They go when this pull request closes.


def homes_in(directory: Path) -> Path:
    """Where a workspace's directory, or that of kept conversations, has the item's copies of the CLIs' directories."""
    return directory / "agent"


class KeptConversations:
    def __init__(self, repo: str, key: int | str) -> None:
        self.directory = paths.CONVERSATIONS.of(repo) / str(key)
        self._state_path = self.directory / "kept.json"

    @property
    def state(self) -> KeptState:
        return stored.read(KeptState, self._state_path)

    def take(self, workspace_directory: Path, sessions: Mapping[str, Session], pull: int | None) -> None:
        """Move these conversations out of a workspace. Each replaces the one that was kept for its provider."""
        homes_in(self.directory).mkdir(parents=True, exist_ok=True)
        for provider in sessions:
            home, kept = (homes_in(each) / provider for each in (workspace_directory, self.directory))
            if home.exists():  # Without a sandbox, the CLI keeps its conversations itself.
                files.delete_tree(kept)
                home.chmod(0o700)  # The agent may have changed that, and a directory must be writable to be moved.
                home.rename(kept)
        earlier = self.state
        stored.write(self._state_path, KeptState(sessions={**earlier.sessions, **sessions}, pull=pull or earlier.pull))

    def note_use(self) -> None:
        """The days for which they are kept begin again."""
        self.directory.mkdir(parents=True, exist_ok=True)
        self.directory.touch()
