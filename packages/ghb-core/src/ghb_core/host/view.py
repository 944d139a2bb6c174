"""The one place that decides what a command sees: its variables and its files. It records the secrets among them."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from ghb_core.base import files, hosts, ids, paths
from ghb_core.config.schema import Config
from ghb_core.host import sandbox, secrets, toolchains
from ghb_core.host.network.outlet import Outlet
from ghb_core.host.sandbox import Mount

# Where a sandbox shows its workspace. Environments name their own path, so only then does a copy of one work.
FIXED_PATH = Path("/ghb/work")
MAX_SETTINGS_BYTES = 1_000_000
MAX_SETTINGS_IN_DIRECTORY = 100
# Where a machine's proxy and mirrors are commonly set, with their passwords.
_SYSTEM_SETTINGS = (
    *("/etc/environment", "/etc/profile.d", "/etc/gitconfig", "/etc/pip.conf", "/etc/npmrc", "/etc/wgetrc"),
    *("/etc/apt/apt.conf", "/etc/apt/apt.conf.d"),
)


def command(
    config: Config,
    argv: Sequence[str],
    directory: Path,
    *,
    env: Mapping[str, str],
    mounts: Iterable[Mount] = (),
    seen_at: Path | None = None,
    writable: bool = True,
    way_out: Outlet | None = None,
    record_secrets: bool = True,
) -> tuple[list[str], dict[str, str]]:
    """The command line and environment that run `argv` in `directory`: in the sandbox, and without the token.

    Without a `way_out` it has no network. With one, the process must inherit that outlet's descriptor.
    """
    variables = _variables(config, env)
    if config.sandbox.mode == "none" and not record_secrets:
        return list(argv), variables
    mounts = list(mounts)
    tools = toolchains.find(os.environ, [])
    settings = _settings(config, mounts, tools)
    if record_secrets:
        secrets.remember_exposed(config, variables, list(settings.values()))
    if config.sandbox.mode == "none":
        return list(argv), variables
    if way_out:
        argv, variables = [*way_out.launcher, *argv], way_out.added_to(variables)
        mounts = [*sandbox.shown(way_out.shown), *mounts]
    everything = [
        *sandbox.shown(sorted(tools.shown)),
        Mount(seen_at or directory, directory, writable),
        *mounts,
        *_covers(config, tools.hidden),
        *_blanked_copies(config, settings),
    ]
    return sandbox.wrap(config, list(argv), seen_at or directory, everything), variables


def is_fixed_path_free(config: Config) -> bool:
    """It is not if there is no sandbox, or if something of the owner's must be shown there."""
    owners = [*config.sandbox.read, *config.sandbox.write]
    is_taken = any(files.is_within(path, FIXED_PATH) or files.is_within(FIXED_PATH, path) for path in owners)
    return config.sandbox.mode != "none" and not is_taken and not os.path.lexists(FIXED_PATH)


def _variables(config: Config, given: Mapping[str, str]) -> dict[str, str]:
    names = set(toolchains.VARIABLES)
    if config.sandbox.mode != "none":
        names -= set(toolchains.PROXY_VARIABLES)
    variables = {name: value for name, value in os.environ.items() if name in names} | dict(given)
    tokens = {os.environ.get(name) for name in hosts.TOKEN_VARIABLES} - {None, ""}
    return {name: value for name, value in variables.items() if value not in tokens}


def _settings(config: Config, mounts: list[Mount], tools: toolchains.Toolchains) -> dict[Path, Path]:
    """The small files in sight that may hold a secret: where each is on this machine, by its place in the sandbox."""
    places = toolchains.mise_settings()
    places += [root / "conf/settings.xml" for root in tools.shown]  # Maven cannot start without it.
    for place in (*map(Path, _SYSTEM_SETTINGS), *config.sandbox.read):
        places += [place, *_files_in(place)]
    found = {place: place for place in places}
    found |= {mount.target: mount.source for mount in mounts if mount.source and not mount.writable}
    return {target: source for target, source in found.items() if _is_small_file(source)}


def _files_in(directory: Path) -> list[Path]:
    """Links are left out. What they lead to is in sight only if it is shown for another reason."""
    with suppress(OSError), os.scandir(directory) as entries:
        regular = (Path(entry.path) for entry in entries if entry.is_file(follow_symlinks=False))
        return list(islice(regular, MAX_SETTINGS_IN_DIRECTORY))
    return []


def _is_small_file(path: Path) -> bool:
    return os.access(path, os.R_OK) and path.is_file() and path.stat().st_size < MAX_SETTINGS_BYTES


def _covers(config: Config, hidden: Iterable[Path]) -> Iterator[Mount]:
    """Put an empty file or directory over each of `hidden`, unless the owner has asked to show it."""
    for path in hidden:
        if path not in config.sandbox.read and not path.is_symlink() and path.exists():
            yield Mount(path, None if path.is_dir() else _stand_in(""))


def _blanked_copies(config: Config, settings: Mapping[Path, Path]) -> Iterator[Mount]:
    for target, source in settings.items():
        original = source.read_text(encoding="utf-8", errors="replace")
        text = secrets.blanked(config, original)
        if text != original:
            copy = _stand_in(text)
            copy.chmod(source.stat().st_mode & 0o777)
            if target.is_symlink():
                yield Mount(target.resolve(), copy)
            if not target.is_symlink() or target in config.sandbox.read:
                yield Mount(target, copy)


def _stand_in(text: str) -> Path:
    """A file that holds `text`. It is never replaced, since other sandboxes may be showing it."""
    path = paths.STAND_INS.path / ids.digest(text)
    if path.exists():
        path.touch()  # The sweep goes by this time.
    else:
        files.write_text(path, text)
    return path
