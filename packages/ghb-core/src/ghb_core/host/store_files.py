"""Find the files in a bare repository that are damaged or left over. Git cannot be asked: it stops at the first."""

import time
import zlib
from contextlib import suppress
from pathlib import Path

_CHECKSUM_BYTES = 20
_BLOCK_BYTES = 1 << 20


def damaged_objects(store: Path) -> list[Path]:
    """The loose objects that fail their checksum, and every file of each pack that does."""
    found = []
    # Git's own clean-up may delete a file meanwhile.
    for path in store.glob("objects/??/[0-9a-f]*"):
        with suppress(FileNotFoundError):
            if not _inflates(path):
                found.append(path)
    for index in store.glob("objects/pack/pack-*.idx"):
        with suppress(FileNotFoundError):
            if not (_ends_in_its_checksum(index) and _ends_in_its_checksum(index.with_suffix(".pack"))):
                found += index.parent.glob(f"{index.stem}.*")
    return found


def _inflates(path: Path) -> bool:
    try:
        zlib.decompress(path.read_bytes())
    except zlib.error:
        return False
    return True


def _ends_in_its_checksum(path: Path) -> bool:
    import hashlib  # It takes 4 ms, and a sound store never needs it.

    checksum = hashlib.sha1(usedforsecurity=False)
    content_bytes = path.stat().st_size - _CHECKSUM_BYTES
    with path.open("rb") as file:
        for start in range(0, content_bytes, _BLOCK_BYTES):
            checksum.update(file.read(min(_BLOCK_BYTES, content_bytes - start)))
        return file.read() == checksum.digest()


def delete_refs(store: Path) -> None:
    """Delete every ref, and the indexes that git derives from objects. A fetch then asks for everything again."""
    _delete(store, "packed-refs", "refs/**/*", "objects/info/**/*", "objects/pack/multi-pack-index*")


def delete_locks(store: Path) -> None:
    _delete(store, "packed-refs.lock", "HEAD.lock", "config.lock", "shallow.lock", "refs/**/*.lock")


def delete_partial_packs(store: Path, *, idle_for: float) -> None:
    """Delete what a transfer had received when it failed or was killed."""
    for path in store.glob("objects/pack/tmp_*"):
        with suppress(FileNotFoundError):
            if not idle_for or time.time() - path.stat().st_mtime > idle_for:
                path.unlink()


def _delete(store: Path, *patterns: str) -> None:
    for path in [path for pattern in patterns for path in store.glob(pattern) if path.is_file()]:
        path.unlink(missing_ok=True)
