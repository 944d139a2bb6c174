"""Keep a command's output file small. Its beginning says what was started, and its end says how that ended."""

from pathlib import Path

MAX_BYTES = 20_000_000
KEPT_START = 2_000_000
KEPT_END = 8_000_000  # Twice the longest line that is read.
GAP = b'{"type": "ghb", "message": "The middle of this file was cut out, since it grew too large."}\n'


def shorten(path: Path) -> None:
    """Cut whole lines out of the middle of a file that is too large. Whoever still writes to it must be appending."""
    if path.stat().st_size <= MAX_BYTES:
        return
    with path.open("r+b") as file:
        start = file.read(KEPT_START).partition(GAP)[0]
        start = start[: start.rfind(b"\n") + 1] or start + b"\n"
        file.seek(path.stat().st_size - KEPT_END)
        end = file.read(MAX_BYTES)
        file.seek(0)
        file.write(start + GAP + (end.partition(b"\n")[2] or end))
        file.truncate()
