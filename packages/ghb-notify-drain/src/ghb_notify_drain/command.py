"""Hand records to COMMAND, and tell from its output what became of each."""

import json
import subprocess
import tempfile
import threading
from collections.abc import Callable
from typing import NamedTuple

from ghb_core import Json
from ghb_core.base.errors import Retry, UsageError
from ghb_core.host.holding import Chores
from ghb_core.model.record import FailureKind, Outcome, Record, Stage

from .holding import Hold

RESOLVED, FAILED, LATER = "resolved", "failed", "later"
UNFINISHED = (Outcome.PAUSED, Outcome.CONTINUE, Outcome.STOPPED, Outcome.LOST)


class Result(NamedTuple):
    state: str
    detail: str  # The outcome if resolved, else the cause.


def result_of(record: Record) -> Result:
    outcome, error = record.report.outcome if record.report else None, record.error
    if outcome in UNFINISHED:
        return Result(LATER, f"the run ended as {outcome}")
    if outcome and outcome != Outcome.RETRY:
        return Result(RESOLVED, outcome)
    if error:
        # A failure to claim costs no attempt. Its cause, such as a full disk or a missing CLI, lies with the host.
        is_free = error.retry == Retry.FREE or (error.stage == Stage.CLAIM and not record.claim)
        return Result(LATER if is_free else FAILED, error.message)
    if record.failure_kind == FailureKind.TRANSIENT:
        return Result(LATER, "the provider is overloaded or down")
    return Result(FAILED, "the run failed") if outcome else Result(LATER, "the command reported no outcome")


def result_of_silence(code: int, *, stopped: bool, explained: bool) -> Result:
    """The result of a record that COMMAND never printed.

    It costs no attempt after exit 2, which means bad set-up, nor after an exit 1 that another record has `explained`.
    """
    if stopped or code in (0, 2) or (code == 1 and explained):
        return Result(LATER, "the command did not take it up")
    return Result(FAILED, f"the command died (exit status {code})")


def run(command: list[str], given: list[Json], hold: Hold, note_result: Callable[[str, Result], None]) -> int:
    """Run COMMAND and return its exit status. `note_result` gets each notification's id and result once known."""
    awaited = {Record.parse(record).name.lower(): record["thread"] for record in given}
    stopped = threading.Event()
    explained = False
    with _start(command, given, hold) as process, Chores() as chores:

        def heed_stop() -> None:
            if not stopped.is_set() and hold.reason_to_stop():
                stopped.set()
                process.terminate()

        chores.every(0.1, heed_stop)
        assert process.stdout
        for line in process.stdout:
            record = _parsed(line)
            if not record:
                continue
            notification_id = awaited.pop(record.name.lower(), None)
            if not notification_id:
                continue
            result = result_of(record)
            if result.state != RESOLVED or record.error:
                explained = True
            note_result(notification_id, result)

    for notification_id in awaited.values():
        note_result(
            notification_id,
            result_of_silence(process.returncode, stopped=bool(hold.reason_to_stop()), explained=explained),
        )
    return 0 if stopped.is_set() else process.returncode


def _start(command: list[str], given: list[Json], hold: Hold) -> "subprocess.Popen[bytes]":
    with tempfile.TemporaryFile() as source:  # A file, since a pipe would fill up before COMMAND reads it.
        source.writelines(json.dumps(record).encode() + b"\n" for record in given)
        source.seek(0)
        try:
            # COMMAND inherits the lock. If this drain is killed, the next cannot repeat what COMMAND is answering.
            return subprocess.Popen(
                command,
                stdin=source,
                stdout=subprocess.PIPE,
                pass_fds=[lock.fileno() for lock in hold.locks],
                start_new_session=True,
            )
        except OSError as error:
            raise UsageError(f"cannot run {command[0]}: {error.strerror}; check its name and PATH") from None


def _parsed(line: bytes) -> Record | None:
    try:
        return Record.parse(json.loads(line), lenient=True)
    except (ValueError, RecursionError):
        return None
