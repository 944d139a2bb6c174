"""The process that works on one claimed item."""

import json
import subprocess
from contextlib import suppress
from typing import IO

from ghb_core.base import log
from ghb_core.base.errors import GhbError
from ghb_core.model.record import Record
from ghb_core.tool import records


class Command:
    """The process inherits the item's locks. If ghb-claim is killed, no other tick can then enter its workspace."""

    def __init__(self, argv: list[str], slots: list[IO[bytes]]) -> None:
        self.argv, self.slots = argv, slots
        self._process: subprocess.Popen[bytes] | None = None
        self._locks: list[IO[bytes]] = []

    def start(self, locks: list[IO[bytes]]) -> subprocess.Popen[bytes]:
        if not self._process or locks != self._locks:
            self.close()
            self._locks = list(locks)
            # In its own session it hears of a signal only as a stop request, and lives to save the work.
            self._process = subprocess.Popen(
                self.argv,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                pass_fds=[lock.fileno() for lock in (*self.slots, *locks)],
                start_new_session=True,
            )
        return self._process

    def run(self, record: Record, locks: list[IO[bytes]]) -> int:
        with self.start(locks) as process:
            assert process.stdin
            assert process.stdout
            with suppress(BrokenPipeError), process.stdin:
                process.stdin.write(json.dumps(record.to_json()).encode() + b"\n")
            relayed = [relay(line.decode(errors="replace")) for line in process.stdout]
        if process.returncode < 0 or process.returncode > 128:
            log.warn(f"{record.name}: its command was killed; the next tick takes the item up again")
        return process.returncode or int(not all(relayed))

    def close(self) -> None:
        """End a process that was started ahead and is not needed after all, by giving it an empty stdin."""
        if self._process and self._process.returncode is None:
            self._process.communicate()


def relay(line: str) -> bool:
    """Pass on one line of the command's output. False if --jq failed on it."""
    try:
        try:
            records.emit(json.loads(line))
        except ValueError:
            records.write(line)
    except OSError:
        records.drop_output()
    except GhbError as error:
        log.warn(str(error))
        return False
    return True
