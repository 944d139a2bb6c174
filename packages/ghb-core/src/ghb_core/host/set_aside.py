"""Keep what was found damaged out of the way, with a note for `ghb-status`."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from ghb_core.base import clock, hosts, ids, log, paths, stored
from ghb_core.base.paths import Place
from ghb_core.base.typed import Typed

_NOTE = "why.json"


class Note(Typed):
    repo: str = ""
    number: int | None = None  # None for a store.
    reason: str = ""


def move(place: Place, damaged: Iterable[Path], note: Note) -> Path:
    """Move the files and directories into a new directory, and return that."""
    directory = place.of(note.repo) / f"{clock.now():%Y%m%dT%H%M%S}-{ids.new_id()[:6]}"
    stored.write(directory / _NOTE, note)
    for path in damaged:
        path.rename(directory / path.name)
    log.notice(f"{note.repo}: {note.reason}: {directory}")
    return directory


def listed() -> Iterator[tuple[Path, Note]]:
    for place in (paths.DAMAGED_WORKSPACES, paths.DAMAGED_OBJECTS):
        for path in sorted((place.path / hosts.web_host()).glob(f"*/*/*/{_NOTE}")):
            yield path.parent, stored.read(Note, path)
