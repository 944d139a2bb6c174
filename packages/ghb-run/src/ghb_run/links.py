"""The owner's symlinks among a CLI's settings, as dotfile managers make them.

Nothing can be mounted on a link, so an agent can replace one. From the first run's start to the last one's end, and
across a crash, a record in ghb's state says what they are.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ghb_core.base import files, ids, log, paths
from ghb_core.base.errors import UsageError


@contextmanager
def kept(directory: Path, names: list[str]) -> Iterator[dict[Path, Path]]:
    """Yields each link with the place that the owner pointed it to."""
    record = paths.SETTING_LINKS.path / ids.digest(directory)
    if not _present(directory, names) and not record.exists():
        yield {}
        return
    in_use = record.with_suffix(".runs")
    with files.editing(record) as links:
        if not links:
            links.update(_present(directory, names))
        for name, target in _changed(directory, links):
            if not (directory / target).exists():  # No agent can remove that, so the owner has been at work too.
                raise UsageError(f"{directory / name} changed since a run began; if it is right now, delete {record}")
        _restore(directory, links)
        share = files.try_lock(in_use, wait=True, shared=True)
    assert share
    try:
        yield {directory / name: (directory / target).resolve() for name, target in links.items()}
    finally:
        with files.locked(record):
            _restore(directory, links)
            share.close()
            if last := files.try_lock(in_use):
                with last:
                    record.unlink(missing_ok=True)


def _present(directory: Path, names: list[str]) -> dict[str, str]:
    return {name: str((directory / name).readlink()) for name in names if (directory / name).is_symlink()}


def _changed(directory: Path, links: dict[str, str]) -> set[tuple[str, str]]:
    return links.items() - _present(directory, list(links)).items()


def _restore(directory: Path, links: dict[str, str]) -> None:
    for name, target in _changed(directory, links):
        path, aside = directory / name, directory / f"replaced-{ids.new_id()}"
        if os.path.lexists(path):  # The owner may have done it.
            path.rename(aside)
        path.symlink_to(target)
        log.warn(f"{path} was changed during a run. It is a link to {target} again; what stood there is in {aside}")
