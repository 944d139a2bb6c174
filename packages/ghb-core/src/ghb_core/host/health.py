"""When each end of the pipeline last ran, and whether it keeps failing."""

from contextlib import suppress
from pathlib import Path

from ghb_core import Json
from ghb_core.base import clock, files, log, paths, times

PATIENCE = 900  # Seconds without a tick: three of the usual crontab.
served: list[str] = []  # By this tick, each as "REPO LABEL".


def _path(tool: str) -> Path:
    return paths.state_dir() / f"last-{tool}.json"


def read(tool: str) -> Json:
    """at, failures (in a row), problem and served (when each last was); empty if it never ran."""
    return files.read_json(_path(tool))


def note(tool: str, exit_code: int) -> None:
    with suppress(OSError):
        before, now = read(tool), times.iso(clock.now())
        failures = before.get("failures", 0) + 1 if exit_code else 0
        problem = log.last_warning if exit_code else None
        served_at = before.get("served", {}) | dict.fromkeys(served, now)
        files.write_json(_path(tool), {"at": now, "failures": failures, "problem": problem, "served": served_at})
