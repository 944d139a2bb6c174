"""Make it safe for the owner to run git in a directory that an agent has written.

Whatever could make git start a program is renamed, in every repository there, and is put back for the next sandbox.
"""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ghb_core.base import files, ids

_SUFFIX = ".ghb-held"
_HEADING = f"""# ghb wrote this, so that git runs nothing of the agent's. The next run puts config{_SUFFIX} back.
[core]
\thooksPath = {os.devnull}
\tfsmonitor = false
"""
_MAX_BYTES = 1_000_000
_LONGEST_PATH = 3500  # Linux opens none of more than 4,096 bytes.
_SECTION = re.compile(r'\[(\w+)(?: "[^"\\]*")?\]')
_SETTING = re.compile(r'(\w+) = ([^"\\]*)')
_HARMLESS = re.compile(
    r"core\.(repositoryformatversion|filemode|bare|symlinks|ignorecase|autocrlf|sparsecheckout)=.*"
    r"|extensions\.(objectformat|refstorage)=.*|user\.(name|email)=.*|branch\.merge=.*|branch\.remote=origin"
    r"|remote\.fetch=.*|(remote|submodule)\.(url|pushurl)=(/|https://).*|submodule\.active=.*",
    re.IGNORECASE,
)


def disarm(root: Path, ledger: Path) -> None:
    """Nothing may be running in `root`. The `ledger` lists what was renamed, and exists only while all is safe."""
    if ledger.exists():
        return
    repositories, pointers = _survey(root)
    held = [pointer for pointer in pointers if _destination(pointer) not in repositories]
    # An unfinished rebase has a list of steps, which can be commands.
    held += [path / "rebase-merge" for path in repositories]
    configs = {path / "config" for path in repositories}
    held = sorted([*held, *configs])
    # Inner paths go first, since renaming a directory changes the paths below it.
    for path in reversed(held):
        with _pinned(path.parent) as directory:
            if path in configs:
                _replace_config(directory / path.name)
            else:
                _hold(directory / path.name)
    files.write_json(ledger, {str(path.relative_to(root)): True for path in held})


def restore(root: Path, ledger: Path) -> None:
    held = files.read_json(ledger)
    ledger.unlink(missing_ok=True)
    for path in (root / name for name in held):
        # The owner may have removed or replaced any of them since.
        with suppress(OSError), _pinned(path.parent) as directory:
            aside = directory / (path.name + _SUFFIX)
            if os.path.lexists(aside):
                aside.replace(directory / path.name)
            elif _read(directory / path.name) == _HEADING:
                (directory / path.name).unlink()  # This repository had no config.


def _survey(root: Path) -> tuple[set[Path], list[Path]]:
    """Every directory that git would take for a repository, and every file or link that sends git to another."""
    repositories, pointers = set(), []
    waiting = [str(root)]
    while waiting:
        directory = waiting.pop()
        if len(os.fsencode(directory)) > _LONGEST_PATH:
            pointers.append(Path(directory))  # It is too deep to search, so it is held whole.
            continue
        entries = _entries(directory)
        waiting += [entry.path for entry in entries.values() if entry.is_dir(follow_symlinks=False)]
        if ".git" in entries and not entries[".git"].is_dir(follow_symlinks=False):
            pointers.append(Path(directory, ".git"))
        if "HEAD" in entries and "commondir" in entries:
            pointers.append(Path(directory, "commondir"))
        if "HEAD" in entries and ("commondir" in entries or entries.keys() >= {"objects", "refs"}):
            repositories.add(Path(directory))
    return repositories, pointers


def _entries(directory: str) -> dict[str, os.DirEntry[str]]:
    try:
        if not os.access(directory, os.R_OK | os.X_OK):
            with _pinned(Path(directory)):
                pass  # Pinning opens it up. Git needs no listing, so it could use what this walk cannot see.
        with os.scandir(directory) as entries:
            return {entry.name: entry for entry in entries}
    except OSError:
        return {}


def _destination(pointer: Path) -> Path | None:
    """Where it sends git. One that goes through a link has no sure destination."""
    named = _read(pointer).rstrip("\r\n")
    if pointer.name == ".git":
        named = named.removeprefix("gitdir: ")
    if not named or not named.isprintable():
        return None
    destination = os.path.normpath(pointer.parent / named)
    return Path(destination) if os.path.realpath(pointer.parent / named) == destination else None


@contextmanager
def _pinned(directory: Path) -> Iterator[Path]:
    """A path to this very directory, made writable, which no link can redirect."""
    descriptor = os.open(directory, getattr(os, "O_PATH", os.O_RDONLY) | os.O_DIRECTORY)
    try:
        pinned = Path(f"/proc/self/fd/{descriptor}")
        if pinned.readlink() != directory:
            raise NotADirectoryError(f"{directory} is behind a link")
        if not os.access(pinned, os.R_OK | os.W_OK | os.X_OK):
            pinned.chmod(pinned.stat().st_mode | 0o700)
        yield pinned
    finally:
        os.close(descriptor)


def _hold(path: Path) -> None:
    if not os.path.lexists(path):
        return
    aside = path.with_name(path.name + _SUFFIX)
    if aside.is_dir() and not aside.is_symlink():
        aside.rename(f"{aside}.{ids.new_id()}")
    aside.unlink(missing_ok=True)
    path.rename(aside)


def _replace_config(path: Path) -> None:
    text = _read(path)
    harmless = _harmless_config(text)
    if text != harmless:
        _hold(path)
        with path.open("x", encoding="utf-8", errors="surrogateescape") as file:
            file.write(harmless)


def _harmless_config(text: str) -> str:
    """Only the plainly written settings of an allow-list are copied, so a line that is misread can do no harm."""
    kept = _HEADING
    section = None
    for line in map(str.strip, text.split("\n")):
        setting = _SETTING.fullmatch(line)
        if line.startswith("["):
            section = _SECTION.fullmatch(line)
        elif section and setting and _HARMLESS.fullmatch(f"{section[1]}.{setting[1]}={setting[2]}"):
            kept += f"{section[0]}\n\t{line}\n"
    return kept


def _read(path: Path) -> str:
    """A link, a pipe or a huge file reads as empty."""
    with suppress(OSError), os.fdopen(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
        data = file.read(_MAX_BYTES) or b""
        if len(data) < _MAX_BYTES:
            return data.decode(errors="surrogateescape")
    return ""
