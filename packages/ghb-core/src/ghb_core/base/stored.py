"""Typed values in files. Each file says which version of its format it has."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from ghb_core import Json
from ghb_core.base import files
from ghb_core.base.errors import UsageError
from ghb_core.base.typed import Typed

FORMAT_VERSION = 1  # Files from release 0.1.0 name no version, and have this one.

Value = TypeVar("Value", bound=Typed)


def parse(kind: type[Value], data: object, path: Path) -> Value:
    """A damaged value takes its default. A later format is refused, since writing it back could lose something."""
    fields = dict(data) if isinstance(data, dict) else {}
    version = fields.pop("version", FORMAT_VERSION)
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise UsageError(f"{path} has format {version}, which a later ghb wrote; upgrade ghb on this host")
    return kind.parse(fields, lenient=True)


def to_json(value: Typed) -> Json:
    return {"version": FORMAT_VERSION, **value.to_json()}


def read(kind: type[Value], path: Path) -> Value:
    """A missing file gives the defaults."""
    return parse(kind, files.read_json(path), path)


def write(path: Path, value: Typed) -> None:
    files.write_json(path, to_json(value))


@contextmanager
def editing(kind: type[Value], path: Path) -> Iterator[Value]:
    """Read, change and write a file under its lock."""
    with files.locked(path):
        value = read(kind, path)
        yield value
        write(path, value)
