"""Keep all of a host's requests to one endpoint under GitHub's secondary limit of points a minute.

Each endpoint has a file with one timestamp for each point. Processes append to it without a lock, which would slow
every read. Those that race can pass the allowance by a few points, so it is set below GitHub's.
"""

import os
import re
import struct
import time
from contextlib import suppress
from pathlib import Path

from ghb_core.base import ids, paths

WINDOW = 60  # Seconds.
REST_POINTS = 800  # GitHub allows 900.
GRAPHQL_POINTS = 1800  # GitHub allows 2,000.
WRITE_POINTS = 5  # A read is one point.
TRIM_AT_BYTES = 200_000
_STAMP = struct.Struct("d")


def endpoint_of(path: str) -> str:
    """A name for the path's route, the same for every repository and item. Routes that begin alike share it."""
    return re.sub(r"^/repos(/[^/]+/[^/]+|itories/\d+)", "", path).strip("/").partition("/")[0]


class Pace:
    def __init__(self, account: str, endpoint: str, *, writes: bool) -> None:
        self._path: Path = paths.THROTTLES.path / ids.digest(account, endpoint)
        self._allowance = GRAPHQL_POINTS if endpoint == "graphql" else REST_POINTS
        self._points = WRITE_POINTS if writes else 1

    def full_until(self) -> float:
        """When there is room for this request. With a missing or damaged file, that is long ago."""
        with suppress(OSError), self._path.open("rb") as file:
            file.seek(-_STAMP.size * (self._allowance - self._points + 1), os.SEEK_END)
            [oldest] = _STAMP.unpack(file.read(_STAMP.size))
            if oldest <= time.time():
                return float(oldest + WINDOW)
        return 0

    def count(self) -> None:
        """Note the request. Failing to stops nothing."""
        with suppress(OSError):
            self._path.parent.mkdir(exist_ok=True)
            with self._path.open("ab") as file:
                file.write(_STAMP.pack(time.time()) * self._points)
                size = file.tell()
            if size > TRIM_AT_BYTES:
                self._trim()

    def _trim(self) -> None:
        aside = self._path.with_suffix(f".{ids.new_id()}")
        aside.write_bytes(self._path.read_bytes()[-_STAMP.size * self._allowance :])
        aside.replace(self._path)
