"""What the agent sees of its CLI's own directory: it can keep its login, but not change what the owner's CLI runs."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ghb_core.agents.interface import Provider
from ghb_core.base import files
from ghb_core.host import secrets, toolchains
from ghb_core.host.sandbox import Mount, shown
from ghb_core.host.workspace import Workspace

from . import links

_SCRIPTS = (".sh", ".bash", ".py", ".js", ".mjs", ".ts", ".md", ".toml")


def own_directory(workspace: Workspace, provider: Provider) -> Path | None:
    """Where this item's conversations end up, seen from outside the sandbox."""
    if workspace.config.sandbox.mode == "none":
        return next(iter(provider.directories()), None)
    return workspace.directory / "agent" / provider.name


@contextmanager
def agent_home(workspace: Workspace, provider: Provider, context: Path) -> Iterator[list[Mount]]:
    own = own_directory(workspace, provider)
    if not own or workspace.config.sandbox.mode == "none":
        yield []
        return
    own.mkdir(parents=True, exist_ok=True)
    named = [word for word in provider.program() or [] if Path(word).is_absolute()]
    mounts = shown([context, *toolchains.installed({}, named)])
    for directory in provider.directories():
        directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        mounts += shown([directory], writable=True)
    for path in provider.copied_files():
        original = path.read_text(encoding="utf-8") if path.exists() else "{}"
        files.write_text(own / path.name, secrets.without_github_tokens(workspace.config, original))
        if path.parent in provider.directories() and not path.exists():
            shutil.copy(own / path.name, path)  # Or bubblewrap would leave an empty file as the mount point.
        mounts.append(Mount(path, own / path.name, True))
    if not provider.directories():
        yield mounts
        return
    directory = provider.directories()[0]
    with links.kept(directory, list(provider.protected)) as linked:
        yield [*mounts, *_protected(provider, directory, linked), *_private(provider, directory, own)]


def _protected(provider: Provider, directory: Path, linked: dict[Path, Path]) -> list[Mount]:
    """What is missing is created, empty, since the agent could otherwise create it."""
    for name, content in provider.protected.items():
        if not os.path.lexists(directory / name):
            (directory / name).mkdir(exist_ok=True) if content is None else files.write_text(directory / name, content)
    places = [linked.get(directory / name, directory / name) for name in provider.protected]
    # Only here, where no agent can have made one, are links followed.
    inside = [each.resolve() for place in places if place.is_dir() for each in place.iterdir() if each.is_symlink()]
    scripts = [path for path in directory.iterdir() if path.name not in provider.private and _has_scripts(path)]
    return shown(path for path in (*places, *inside, *scripts) if path.exists())


def _has_scripts(path: Path) -> bool:
    """Settings may name a script or an instruction file anywhere in the directory."""
    if path.is_symlink():
        return False
    if path.is_dir():
        return path.name in ("scripts", "bin") or any(each.suffix in _SCRIPTS for each in path.glob("*"))
    return path.suffix in _SCRIPTS


def _private(provider: Provider, directory: Path, own: Path) -> Iterator[Mount]:
    for name in provider.private:
        if not (directory / name).is_symlink():
            for path in (own / name, directory / name):
                if not path.exists():
                    path.touch(0o600) if name.endswith(".jsonl") else path.mkdir(exist_ok=True)
            yield Mount(directory / name, own / name, True)
