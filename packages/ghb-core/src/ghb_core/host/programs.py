"""Tell programs from other files, and find what a link or a wrapper script starts."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

_LONGEST_WRAPPER = 8192  # Bytes. A longer script is a program in its own right.
_SECRET_NAME = re.compile(
    r"\.env.*|.*\.(env|key|p12|pfx)|.*key\.pem|\.(npmrc|netrc|condarc|pypirc|git-credentials|ssh|gnupg|aws)|id_(rsa|ed25519|ecdsa)"
    r"|\.?(credentials?|secrets?|tokens?|keys?|keyrings)(\..*)?|auth\.json|age\.txt|pip\.conf|vars",
    re.IGNORECASE,
)
_ASSIGNMENT = re.compile(r"""^\s*(?:export\s+)?(\w+)=["']?([~$/][\w{}.@+/-]*)["']?\s*$""", re.MULTILINE)
# A variable that is set from the script's own place, as in ROOT="$(cd "$(dirname "$0")/.." && pwd)".
_DIRNAME_ASSIGNMENT = re.compile(r"^\s*(?:export\s+)?(\w+)=(.*\bdirname\b.*)$", re.MULTILINE)
_PATH_AFTER_DIRNAME = re.compile(r'\)"?(/[\w.@+/-]+)')
# A path, after what it starts from: a variable, a tilde, the end of `$(dirname ...)`, or nothing.
_PATH = re.compile(r"""(\$\w+|\$\{[^}]*\}|~|\))?(/[\w.@+/-]+)""")
_QUOTED_PATH = re.compile(r"""["'](\$\w+|\$\{[^}]*\})?(/[^"'$\n]* [^"'$\n]*)["']""")
_RUN_BY_INTERPRETER = (".js", ".mjs", ".cjs", ".py", ".rb", ".jar", ".sh")


def has_secret_name(name: str) -> bool:
    return _SECRET_NAME.fullmatch(name) is not None


def listing(directory: Path) -> tuple[list[Path], list[Path]]:
    """A directory's programs, and its other entries. Other links are neither: they lead nowhere in the sandbox."""
    programs, others = [], []
    with suppress(OSError), os.scandir(directory) as entries:
        for entry in entries:
            path = directory / entry.name
            if _is_plain_file(path) and _is_program(path):
                programs.append(path)
            elif not entry.is_symlink():
                others.append(path)
    return programs, others


def leads_to(program: Path, home: Path) -> list[Path]:
    """The next step of a link, or the programs that a wrapper script names."""
    try:
        if program.is_symlink():
            step = program.readlink()
            found = [Path(os.path.normpath(program.parent / step)), program.resolve()]
            return found if _is_plain_file(program.resolve()) else []
        with program.open("rb") as file:
            start = file.read(_LONGEST_WRAPPER + 1) if file.read(2) == b"#!" else b""
    except (OSError, RuntimeError):
        return []
    script = os.fsdecode(start)
    if len(start) > _LONGEST_WRAPPER:
        script = script.partition("\n")[0]
    return _started_by(script, program.parent, home)


@cache
def _started_by(script: str, directory: Path, home: Path) -> list[Path]:
    """The answer is kept, since a version manager has hundreds of shims with the same text."""
    started = set(_named_programs(script, directory, home))
    return [*started, *(path.resolve() for path in started)]


def _named_programs(script: str, directory: Path, home: Path) -> Iterator[Path]:
    starts = {"": "", "~": str(home), "HOME": str(home)}
    for name, value in _DIRNAME_ASSIGNMENT.findall(script):
        further_up = ["/.." for _ in range(value.count("dirname") - 1)]
        starts[name] = "".join([str(directory), *further_up, *_PATH_AFTER_DIRNAME.findall(value)])
    for name, value in _ASSIGNMENT.findall(script):
        for start, rest in _PATH.findall(value):
            starts[name] = starts.get(start.strip("${}"), str(directory)) + rest
    for line in map(str.strip, script.splitlines()):
        if "/" not in line or line.startswith(("#", ". ", "source ")):
            continue  # What a script sources is often its keys.
        unquoted = line.replace('"', "").replace("'", "")
        for start, rest in (*_PATH.findall(unquoted), *_QUOTED_PATH.findall(line)):
            # Any other variable is taken for the script's own directory, as in the shims of npm and pnpm.
            path = Path(os.path.normpath(starts.get(start.strip("${}"), str(directory)) + rest))
            is_interpreted = line.startswith("exec ") and path.suffix in _RUN_BY_INTERPRETER
            if _is_plain_file(path) and (is_interpreted or os.access(path, os.X_OK)) and _is_plain_file(path.resolve()):
                yield path


def _is_program(path: Path) -> bool:
    """On some disks every file is executable. So a name with a suffix, such as notes.txt, must show what it is."""
    if not os.access(path, os.X_OK):
        return False
    if not path.suffix or not os.access(path, os.R_OK):
        return True
    with path.open("rb") as file:
        return file.read(4).startswith((b"#!", b"\x7fELF"))


def _is_plain_file(path: Path) -> bool:
    is_private = path.name.startswith(".") or has_secret_name(path.name)
    return not is_private and os.access(path, os.F_OK) and path.is_file()
