"""Messages for people. All go to the log file; stderr gets problems, and progress only on a terminal."""

import os
import sys
from contextlib import suppress
from pathlib import Path

from ghb_core.base import clock, files, paths, times
from ghb_core.base.text import printable

last_warning: str | None = None


def info(message: str) -> None:
    _write(message, shown=sys.stderr.isatty())


def progress(line: str) -> None:
    """For a terminal only: an agent's words stay out of the log."""
    with suppress(OSError):
        sys.stderr.write(printable(line) + "\n")


def notice(message: str) -> None:
    """News that is no problem, but that stderr gets even without a terminal."""
    _write(message, shown=True)


def detail(message: str) -> None:
    """For the log file only."""
    _write(message, shown=False)


def warn(message: str) -> None:
    global last_warning
    last_warning = message
    _write(message, shown=True)


def tool_name() -> str:
    return Path(sys.argv[0]).name


def _write(message: str, *, shown: bool) -> None:
    line = f"{tool_name()}: {printable(message)}"
    with suppress(OSError):  # A closed terminal or a full disk must not stop work from being saved.
        if shown:
            sys.stderr.write(line + "\n")
    with suppress(OSError):
        files.append_line(paths.LOG.path, f"{times.iso(clock.now())} [{os.getpid()}] {line}")
