"""A command's output, line by line."""

import os
import select
import time
from collections.abc import Callable
from typing import IO

from ghb_core.agents.interface import MAX_LINE_BYTES


class Lines:
    """Copies a pipe to a file, less the `hidden` values, and hands on each line that is not too long to read."""

    def __init__(self, pipe: IO[bytes], log: IO[bytes], on_line: Callable[[bytes], None], hidden: list[bytes]) -> None:
        self.pipe, self.log, self.on_line, self.hidden = pipe, log, on_line, hidden
        self.pending, self.overlong, self.closed = bytearray(), False, False

    def pump(self, timeout: float) -> bool:
        if self.closed:
            time.sleep(min(timeout, 0.002))
            return False
        if not select.select([self.pipe], [], [], timeout)[0]:
            return False
        chunk = os.read(self.pipe.fileno(), 1 << 16)
        self.closed = not chunk
        *ends, rest = chunk.split(b"\n")
        for end in ends:
            self.pending += end + b"\n"
            self.finish()
        self.pending += rest
        if len(self.pending) > MAX_LINE_BYTES:
            self.overlong = True
            self.finish()
            self.overlong = True
        return bool(chunk)

    def finish(self) -> None:
        line = bytes(self.pending)
        for value in self.hidden:
            line = line.replace(value, b"[redacted]")
        self.log.write(line)
        if line and not self.overlong:
            self.on_line(line)
        self.pending, self.overlong = bytearray(), False
