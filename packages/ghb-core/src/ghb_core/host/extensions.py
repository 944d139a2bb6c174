"""The owner's hooks and MCP servers in the sandbox: bring their scripts along, and say which of them cannot run."""

import os
import re
import shlex
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from ghb_core.agents.settings import Extension
from ghb_core.base import ids
from ghb_core.base.command import run_command
from ghb_core.host.cli_home import copy_without_tokens
from ghb_core.host.sandbox import Mount
from ghb_core.host.workspace import Workspace

_SCRIPTS = (".sh", ".bash", ".zsh", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl")
_PRINT_MISSING = """for name; do
  case $name in /*) test -e "$name" ;; *) command -v "$name" >/dev/null ;; esac || printf '%s\\n' "$name"
done"""
_REMEDY = "add its directory to `sandbox.read`"


class Unusable(NamedTuple):
    """An extension that cannot run in the sandbox."""

    sentence: str
    is_guard: bool


def needs(command: str) -> Iterator[str]:
    """The program that a command starts with, and each script that it names by a full path."""
    lexer = shlex.shlex(command, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        words = [_expanded(word) for word in lexer]
    except ValueError:
        return
    words = [word for word in words if not re.match(r"\w+=", word)]
    for index, word in enumerate(words):
        if "$" in word:  # Only the CLI knows its own variables, such as the project's directory.
            continue
        is_run = index == 0 or (index == 1 and word.endswith(_SCRIPTS))
        if word.startswith("/") and (is_run or _is_script(Path(word))):
            yield os.path.normpath(word)
        elif index == 0 and re.fullmatch(r"[\w.+-]+", word):
            yield word


def _expanded(word: str) -> str:
    return re.sub(r"^(?:~|\$HOME|\$\{HOME\})(?=/)", lambda _: str(Path.home()), word)


def _is_script(path: Path) -> bool:
    """Any other file that a command names may be its data or its key, and stays out of sight."""
    if not os.path.isfile(path) or not os.access(path, os.R_OK):  # noqa: PTH113 (Path.is_file raises on a long name.)
        return False
    with path.open("rb") as file:
        return path.suffix in _SCRIPTS or file.read(4).startswith((b"#!", b"\x7fELF"))


def prepare(
    workspace: Workspace, extensions: list[Extension], env: Mapping[str, str], mounts: list[Mount]
) -> tuple[list[Mount], list[Unusable]]:
    """Returns mounts for the scripts that are out of sight, and a note on each extension that still cannot run."""
    needed = {extension: list(needs(extension.command)) for extension in extensions}
    missing = _missing(workspace, {name for names in needed.values() for name in names}, env, mounts)
    scripts = {name for name in missing if name.startswith("/") and _is_script(Path(name))}
    notes = []
    for extension, names in needed.items():
        for name in (name for name in names if name in missing - scripts):
            notes.append(_note(extension, name))
    return [_brought(workspace, Path(name)) for name in sorted(scripts)], notes


def _note(extension: Extension, missing: str) -> Unusable:
    """The comment may be public, so it names no directory of the owner's."""
    remedy = _REMEDY if shutil.which(missing) else "install it, or mend your settings"
    text = f"Your {extension.title} cannot run in the sandbox, where `{Path(missing).name}` is not found; {remedy}."
    return Unusable(text, extension.is_guard)


def _missing(workspace: Workspace, names: set[str], env: Mapping[str, str], mounts: list[Mount]) -> set[str]:
    if not names:
        return set()
    argv, env = workspace.command(["/bin/sh", "-c", _PRINT_MISSING, "sh", *names], env=env, mounts=mounts)
    return set(run_command(argv, env, cwd=workspace.path).checked("look for your hooks in the sandbox").splitlines())


def _brought(workspace: Workspace, script: Path) -> Mount:
    copy = workspace.directory / "scripts" / ids.digest(script)
    copy.parent.mkdir(exist_ok=True)
    copy.unlink(missing_ok=True)
    copy_without_tokens(workspace.config, script, copy)
    return Mount(script, copy)
