"""Read, write, lock and delete ghb's own files."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from ghb_core import Json
from ghb_core.base import ids
from ghb_core.base.command import run_command

ROTATE_AT_BYTES = 5_000_000


def is_within(path: Path, directory: Path) -> bool:
    """As Path.is_relative_to, which is too slow for comparing every pair of mounts."""
    return f"{path}/".startswith(str(directory).rstrip("/") + "/")


def read_json(path: Path) -> Json:
    """A missing or corrupt file reads as empty, and heals at the next write. An agent may leave a pipe in its place."""
    try:
        found = json.loads(path.read_bytes()) if path.is_file() else {}
    except (FileNotFoundError, ValueError, RecursionError):
        return {}
    return found if isinstance(found, dict) else {}


def text_or_nothing(path: str | None) -> str:
    """The text of a file that a record names, if there is one."""
    return Path(path).read_text(encoding="utf-8", errors="replace") if path and Path(path).exists() else ""


def write_text(path: Path, text: str) -> None:
    """Readers see the old text or the new, never a part."""
    path.parent.mkdir(parents=True, exist_ok=True)
    aside = path.with_name(f".{path.name}.{ids.new_id()}")
    aside.write_text(text, encoding="utf-8", errors="replace")
    aside.replace(path)


def write_json(path: Path, data: Json) -> None:
    write_text(path, json.dumps(data))


def write_cache(path: Path, data: Json) -> None:
    """Write something that can be made again. Failing to keep it stops nothing."""
    with suppress(OSError):
        write_json(path, data)


def read_cache(path: Path) -> Json:
    try:
        return read_json(path)
    except OSError:
        return {}


def append_line(path: Path, line: str) -> None:
    """Append to a log, which moves to NAME.1 when it is full."""
    with path.open("a", encoding="utf-8", errors="replace") as log:
        log.write(line + "\n")
        if log.tell() > ROTATE_AT_BYTES and path.exists():
            path.replace(f"{path}.1")


def tail(path: Path, size: int = 4000) -> str:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - size))
        return file.read().decode(errors="replace").strip()


def try_lock(path: Path, *, wait: bool = False, shared: bool = False) -> IO[bytes] | None:
    """The lock lasts until the file is closed in every process that has it, even after kill -9."""
    import portalocker

    kind = portalocker.LOCK_SH if shared else portalocker.LOCK_EX
    while True:
        path.parent.mkdir(parents=True, exist_ok=True)
        file = path.open("ab")
        try:
            portalocker.lock(file, kind if wait else kind | portalocker.LOCK_NB)
        except portalocker.AlreadyLocked:
            file.close()
            return None
        # If the sweep deleted the file meanwhile, this lock keeps nobody out. Lock the new file instead.
        if os.fstat(file.fileno()).st_nlink:
            return file
        file.close()


def is_locked(path: Path) -> bool:
    if not path.exists():
        return False
    probe = try_lock(path, shared=True)
    if probe:
        probe.close()
    return probe is None


@contextmanager
def locked(path: Path) -> Iterator[None]:
    lock = try_lock(path.with_name(f"{path.name}.lock"), wait=True)
    assert lock
    with lock:
        yield


@contextmanager
def editing(path: Path) -> Iterator[Json]:
    """Read, change and write a JSON file under its lock."""
    with locked(path):
        data = read_json(path)
        yield data
        write_json(path, data)


def delete_tree(path: Path) -> None:
    shutil.rmtree(path, ignore_errors=True)
    if path.exists():  # Go, for one, leaves read-only directories.
        run_command(["chmod", "-R", "u+rwX", str(path)], os.environ)
        shutil.rmtree(path, ignore_errors=True)
