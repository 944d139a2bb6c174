"""Look inside a file that is compressed, is an archive, or holds base64."""

import io
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from typing import NamedTuple

from ghb_core.host.secret_formats import base64_runs

# A small file can unpack to terabytes, so only this much of what it holds is read.
MAX_UNPACKED_BYTES = 100_000_000
MAX_GROWTH = 1000
# These modules, tarfile and zipfile take 15 ms to import, so each waits for a file that needs it.
_COMPRESSIONS = {b"\x1f\x8b": "gzip", b"BZh": "bz2", b"\xfd7zXZ": "lzma"}


class Part(NamedTuple):
    member: str  # Its name in the archive. It is empty for the file as a whole, in any of its forms.
    data: bytes


def parts(data: bytes) -> Iterator[Part]:
    """Everything there is to read in a file. An archive's members come before the archive as a whole."""
    yield from _unpacked(data)
    yield Part("", data)
    decoded = [plain for _, plain in base64_runs(data)]
    for plain in decoded:
        yield from _unpacked(plain)
    if decoded:
        yield Part("", b"\0".join(decoded))


def _unpacked(data: bytes) -> Iterator[Part]:
    room = min(MAX_UNPACKED_BYTES, MAX_GROWTH * len(data))
    plain = _decompressed(data, room)
    # The readers raise errors of many kinds at a damaged or encrypted archive. What they gave until then still counts.
    with suppress(Exception):
        yield from _members(plain or data, room)
    if plain:
        yield Part("", plain)


def _decompressed(data: bytes, room: int) -> bytes:
    plain = bytearray()
    for magic, module in _COMPRESSIONS.items():
        if data.startswith(magic):
            with suppress(Exception), import_module(module).open(io.BytesIO(data)) as stream:
                while chunk := stream.read1(min(65536, room - len(plain))):
                    plain += chunk
    return bytes(plain)


def _members(data: bytes, room: int) -> Iterator[Part]:
    if data.startswith(b"PK\x03\x04"):
        yield from _zip_members(data, room)
    elif data[257:262] == b"ustar":
        yield from _tar_members(data, room)


def _zip_members(data: bytes, room: int) -> Iterator[Part]:
    import zipfile

    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        for entry in archive.infolist():
            # zipfile cannot bound what its other, rare methods unpack.
            if room > 0 and entry.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                with archive.open(entry) as member:
                    content = member.read(room)
                room -= len(content)
                yield Part(entry.filename, content)


def _tar_members(data: bytes, room: int) -> Iterator[Part]:
    import tarfile

    with tarfile.open(fileobj=io.BytesIO(data), mode="r:") as archive:
        for entry in archive:
            member = archive.extractfile(entry) if entry.isfile() else None
            if member and room > 0:
                content = member.read(room)
                room -= len(content)
                yield Part(entry.name, content)
