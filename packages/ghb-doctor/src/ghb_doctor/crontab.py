"""Read the user's crontab: the lines that run ticks, and what each gives its command."""

import getpass
import os
import re
import shlex
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from ghb_core.base.command import run_command
from ghb_core.base.errors import UsageError

_WORD = r"""(?:\$\([^()]*\)|`[^`]*`|'[^']*'|"(?:\\.|[^"\\])*"|\\.|[^\s;&|<>()'"\\])+"""
_ASSIGNMENT = r"[A-Za-z_]\w*="
_SETTERS = (".", "source", "cd", "export", "set", "unset")


class Job(NamedTuple):
    variables: dict[str, str]  # Cron's own, and the crontab's lines above this one.
    preamble: list[str]  # The line's own commands that only set variables or the directory. No other is ever run.
    words: list[str]  # handle-issues and its arguments, still quoted.

    def values(self, flag: str) -> list[str]:
        given = [part for word in shlex.split(" ".join(self.words)) for part in word.split("=", 1)]
        return [value for name, value in pairwise(given) if name == flag]


def bare() -> dict[str, str]:
    """The variables that cron itself sets."""
    return {"HOME": str(Path.home()), "LOGNAME": _user(), "PATH": "/usr/bin:/bin", "SHELL": "/bin/sh"}


def _user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return str(os.getuid())


def jobs() -> list[Job]:
    try:
        done = run_command(["crontab", "-l"], os.environ, timeout=10)
    except UsageError:
        return []
    variables = bare()
    found: list[Job] = []
    for line in map(str.strip, done.out.splitlines()):
        if setting := re.fullmatch(r"""(\w+)\s*=\s*(['"]?)(.*)\2""", line):
            variables[setting[1]] = setting[3]  # Cron expands nothing here.
        elif entry := re.fullmatch(r"(?:@\w+|[\d*]\S*(?:\s+\S+){4})\s+(.*)", line):
            command = re.split(r"(?<!\\)%", entry[1])[0].replace(r"\%", "%")
            job = _job(dict(variables), command)
            if job:
                found.append(job)
    return found


def _simple_commands(command: str) -> list[list[str]]:
    """Split a shell line into the words of each command, leaving out redirections."""
    commands: list[list[str]] = [[]]
    for word, separator in re.findall(rf"\d*[<>]+&?\s*{_WORD}|({_WORD})|([;&|()]+)", command):
        if separator:
            commands.append([])
        elif word:
            commands[-1].append(word)
    return [words for words in commands if words]


def _job(variables: dict[str, str], command: str) -> Job | None:
    preamble = []
    for words in _simple_commands(command):
        at = next((n for n, word in enumerate(words) if re.search(r"""(^|/)handle-issues['"]?$""", word)), None)
        if words[0] in _SETTERS or all(re.match(_ASSIGNMENT, word) for word in words):
            preamble.append(" ".join(words))
        elif at is not None and "--stdin" not in words:
            preamble += [f"export {word}" for word in words[:at] if re.match(_ASSIGNMENT, word)]
            return Job(variables, preamble, words[at:])
    return None
