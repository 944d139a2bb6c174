"""The build caches under a sandbox's home directory, and who shares them."""

from enum import Enum, auto
from pathlib import Path

from ghb_core.base import files, log, paths
from ghb_core.host.sandbox import Mount
from ghb_core.host.workspace import Workspace
from ghb_core.model import ecosystems

_UNDER_HOME = (
    *(".cache", ".npm", ".yarn/berry", ".local/share/pnpm/store", ".bun/install/cache", ".cargo/registry"),
    *(".cargo/git", ".nuget/packages", ".gradle", ".m2/repository", ".ivy2", "go/pkg", ".pub-cache"),
)
# What these hold is installed into the project itself, so no later command needs a copy of them.
_ONLY_DOWNLOADS = (
    *(".npm/*", ".local-share-pnpm-store/*", ".bun-install-cache/*", ".cache/pip", ".cache/uv", ".cache/yarn"),
    *(".cache/pnpm", ".cache/node-gyp", ".cache/go-build"),
)
_COPY_MISSING = 'cd "$1"; xargs -0 cp -an --reflink=auto --parents -t "$2" --'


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
    sources = {name: root / _flat(name) for name in _UNDER_HOME}
    try:
        for source in sources.values():
            source.mkdir(parents=True, exist_ok=True)
        root.touch()  # The sweep goes by this time.
    except OSError as error:
        log.info(f"builds go without their caches: {error}")
        return []
    return [Mount(Path.home() / name, source, writable=True) for name, source in sources.items()]


def warm(workspace: Workspace) -> None:
    """Add to the workspace's caches what the base's set-up installed under the home directory, such as cargo's crates.

    The copying runs in the sandbox, since an agent may have left links in its caches.
    """
    source, destination = _directory(workspace, Caches.BASE_SETUP), _directory(workspace, usual_caches(workspace))
    entries = [str(path.relative_to(source)) for name in _UNDER_HOME for path in (source / _flat(name)).glob("*")]
    is_download = ecosystems.matcher(_ONLY_DOWNLOADS)
    wanted = [entry for entry in entries if not is_download(entry)]
    if not wanted or not cache_mounts(workspace, usual_caches(workspace)):
        return
    source.touch()  # The sweep goes by this time.
    mounts = [Mount(source, source), Mount(destination, destination, writable=True)]
    with files.locked(destination):
        # A failure stops nothing, since a tool downloads what it lacks.
        workspace.shell(_COPY_MISSING, str(source), str(destination), stdin="\0".join(wanted), mounts=mounts)


def _flat(name: str) -> str:
    return name.replace("/", "-")
