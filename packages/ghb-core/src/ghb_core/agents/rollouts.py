"""Codex's conversation files. They show what its output leaves out: the allowance, and whether it waits on purpose.

The agent can write there, so only plain files are read, and any line may have any shape.
"""

import json
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ghb_core import Json
from ghb_core.agents.settings import table
from ghb_core.base import files

_READ_BYTES = 500_000
_WAITS_FOR_SUBAGENT = "wait_agent"


def of_conversation(directory: Path, session: str | None) -> list[Path]:
    return [path for path in _every(directory) if path.name.endswith(f"-{session}.jsonl")]


def _every(directory: Path) -> Iterator[Path]:
    for folder, _, names in os.walk(directory / "sessions"):
        paths = (Path(folder, name) for name in names if name.endswith(".jsonl"))
        yield from (path for path in paths if path.is_file() and not path.is_symlink())


def payloads(path: Path) -> Iterator[Json]:
    for line in files.tail(path, _READ_BYTES).split("\n"):
        with suppress(ValueError, RecursionError):
            yield table(json.loads(line), "payload")


def idle_seconds(directory: Path, session: str) -> float | None:
    """How long a conversation and its subagents have done nothing. None if there is no file to tell."""
    family = [path for path in _every(directory) if _names(path, session)]
    calls = {path: _last_turns_calls(path) for path in family}
    # One that only waits for a subagent is as alive as that subagent, however often it looks.
    working = [path for path in family if calls[path][0] != _WAITS_FOR_SUBAGENT]
    if any(calls[path][1] for path in working):
        return 0
    return min((max(0, time.time() - path.stat().st_mtime) for path in working or family), default=None)


def _names(path: Path, session: str) -> bool:
    """A file's first line has its own conversation's id, and a subagent's has its parent's too."""
    with path.open("rb") as file:
        return session.encode() in file.readline(4000)


def _last_turns_calls(path: Path) -> tuple[str, set[str]]:
    """The name of the tool that was called last, and the ids of the calls that have not returned."""
    latest = ""
    running: set[str] = set()
    for payload in payloads(path):
        kind = str(payload.get("type"))
        if kind in ("task_started", "task_complete", "turn_aborted"):
            latest, running = "", set()
        elif kind in ("function_call", "custom_tool_call"):
            latest = str(payload.get("name"))
            running.add(str(payload.get("call_id")))
        elif kind.endswith("_call_output"):
            running.discard(str(payload.get("call_id")))
    return latest, running
