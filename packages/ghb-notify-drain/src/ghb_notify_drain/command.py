"""Hand records to COMMAND, and tell from its output what became of each."""

import json
import subprocess
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from ghb_core import Json
from ghb_core.base.errors import UsageError
from ghb_core.host.claim import repeat
from ghb_core.tool import records

from .holding import Hold

RESOLVED, FAILED, LATER = "resolved", "failed", "later"
UNFINISHED = ("paused", "continue", "stopped", "lost")


class Result(NamedTuple):
    state: str
    detail: str  # The outcome if resolved, else the cause.


def result_of(record: Json) -> Result:
    sections: Json = {key: value for key, value in record.items() if isinstance(value, dict)}
    outcome, error = sections.get("report", {}).get("outcome"), sections.get("error", {})
    if outcome in UNFINISHED:
        return Result(LATER, f"the run ended as {outcome}")
    if outcome and outcome != "retry":
        return Result(RESOLVED, str(outcome))
    if sections.get("limit", {}).get("kind") == "transient" and not error:
        return Result(LATER, "the provider is overloaded or down")
    if outcome or error:
        # What stops a claim, such as a full disk or a missing CLI, is the host's fault and would stop any thread.
        is_free = error.get("retry") == "free" or (error.get("stage") == "claim" and "claim" not in record)
        return Result(LATER if is_free else FAILED, str(error.get("message", "the run failed")))
    return Result(LATER, "the command reported no outcome")


def result_of_silence(code: int, *, stopped: bool, explained: bool) -> Result:
    """For a record that never came back. Exit 2 is bad set-up, and `explained` says that another record failed."""
    if stopped or code in (0, 2) or (code == 1 and explained):
        return Result(LATER, "the command did not take it up")
    return Result(FAILED, f"the command died (exit status {code})")


def run(command: list[str], given: list[Json], hold: Hold, heard: Callable[[str, Result], None]) -> int:
    """Calls `heard` once for each record, with its thread id, as soon as its result is known."""
    awaited = {records.name(record).lower(): record["thread"] for record in given}
    ended, stopped, explained = threading.Event(), threading.Event(), False
    with _start(command, given, hold) as process:

        def heed_stop() -> None:
            if not stopped.is_set() and hold.reason_to_stop():
                stopped.set()
                process.terminate()

        repeat(heed_stop, 0.1, ended)
        assert process.stdout
        for line in process.stdout:
            if (record := _parsed(line)) and (thread := awaited.pop(records.name(record).lower(), None)):
                result = result_of(record)
                explained |= result.state != RESOLVED or "error" in record
                heard(thread, result)
    ended.set()
    for thread in awaited.values():
        heard(thread, result_of_silence(process.returncode, stopped=bool(hold.reason_to_stop()), explained=explained))
    return 0 if stopped.is_set() else process.returncode


def _start(command: list[str], given: list[Json], hold: Hold) -> "subprocess.Popen[bytes]":
    with tempfile.TemporaryFile() as source:  # Unlike a pipe, it takes any amount before anyone reads.
        source.writelines(json.dumps(record).encode() + b"\n" for record in given)
        source.seek(0)
        try:
            # It keeps the lock, so that if we are killed no drain here repeats what it is still answering.
            return subprocess.Popen(
                command, stdin=source, stdout=subprocess.PIPE, pass_fds=[hold.busy.fileno()], start_new_session=True
            )
        except OSError as error:
            raise UsageError(f"cannot run {command[0]}: {error.strerror}; check its name and PATH") from None


def _parsed(line: bytes) -> Json | None:
    with suppress(ValueError, RecursionError):
        record = json.loads(line)
        if isinstance(record, dict) and {"repo", "number"} <= record.keys():
            return record
    return None
