"""The build caches under a sandbox's home directory, and who shares them."""

from enum import Enum, auto
from pathlib import Path

from ghb_core.base import log, paths
from ghb_core.host.sandbox import Mount
from ghb_core.host.workspace import Workspace

_UNDER_HOME = (
    *(".cache", ".npm", ".yarn/berry", ".local/share/pnpm/store", ".bun/install/cache", ".cargo/registry"),
    *(".cargo/git", ".nuget/packages", ".gradle", ".m2/repository", ".ivy2", "go/pkg", ".pub-cache"),
)


class Caches(Enum):
    BASE_SETUP = auto()  # Only the set-up of the base branch writes these. They come with the open network.
    AGENTS = auto()  # All of a repository's agents share these.
    THROW_AWAY = auto()  # These belong to one clean checkout, and go with it.


def usual_caches(workspace: Workspace) -> Caches:
    return Caches.THROW_AWAY if workspace.is_temporary else Caches.AGENTS


def _directory(workspace: Workspace, caches: Caches) -> Path:
    if caches == Caches.THROW_AWAY:
        return workspace.directory / "caches"
    place = paths.SETUP_CACHES if caches == Caches.BASE_SETUP else paths.BUILD_CACHES
    return place.of(workspace.repo)


def cache_mounts(workspace: Workspace, caches: Caches) -> list[Mount]:
    if workspace.config.sandbox.mode == "none" or workspace.state.read_only:
        return []
    root = _directory(workspace, caches)
    sources = {name: root / name.replace("/", "-") for name in _UNDER_HOME}
    try:
        for source in sources.values():
            source.mkdir(parents=True, exist_ok=True)
        root.touch()  # The sweep goes by this time.
    except OSError as error:
        log.info(f"builds go without their caches: {error}")
        return []
    return [Mount(Path.home() / name, source, writable=True) for name, source in sources.items()]
