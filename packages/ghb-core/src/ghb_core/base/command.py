"""Run a short command to its end, with a deadline."""

import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import IO, NamedTuple

from ghb_core.base.deadlines import Deadline
from ghb_core.base.errors import GhbError, UsageError
from ghb_core.base.text import one_line

LONG = 1800  # Seconds, for calls that move a whole repository.


class Done(NamedTuple):
    ok: bool
    out: str
    err: str

    def checked(self, doing: str) -> str:
        """The output. If the command failed, raise "could not `doing`" with its error."""
        if not self.ok:
            raise GhbError(f"could not {doing}: {one_line(self.err, 600)}")
        return self.out.rstrip("\n")


def run_command(
    argv: Sequence[str],
    env: Mapping[str, str],
    *,
    stdin: str = "",
    stdout: IO[bytes] | None = None,
    cwd: os.PathLike[str] | None = None,
    timeout: float = LONG,
    pass_fds: Sequence[int] = (),
    is_remote: bool = False,
) -> Done:
    """A command that `is_remote` waits for GitHub, so a hurry cuts it short. It gets no `stdin`."""
    try:
        # Give it its own session, so that a Ctrl-C meant for the agent cannot interrupt the saving of its work.
        process = subprocess.Popen(
            argv,
            env=env,
            cwd=cwd,
            stdin=subprocess.PIPE,
            stdout=stdout or subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
            pass_fds=pass_fds,
        )
    except FileNotFoundError as error:
        raise UsageError(f"{error.filename} was not found; install it, or add its directory to PATH") from None
    try:
        if is_remote:
            out, err = _output_by(Deadline(timeout), process)
        else:
            out, err = process.communicate(os.fsencode(stdin), timeout)
    except (subprocess.TimeoutExpired, TimeoutError):
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        return Done(False, "", f"no answer in {timeout:.0f} seconds")
    return Done(process.returncode == 0, os.fsdecode(out or b""), err.decode(errors="replace"))


def _output_by(deadline: Deadline, process: "subprocess.Popen[bytes]") -> tuple[bytes, bytes]:
    while True:
        with suppress(subprocess.TimeoutExpired):
            return process.communicate(timeout=deadline.next_wait())
