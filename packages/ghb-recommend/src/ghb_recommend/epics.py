"""File mode's units: the Epic files in a directory, with their pull requests from GitHub."""

import re
from datetime import UTC, datetime
from pathlib import Path

from ghb_core import Json
from ghb_core.base import log, times
from ghb_core.base.errors import UsageError
from ghb_core.github.trust import Trust
from ghb_core.model import labels

from . import epic_file
from .cycles import cycles
from .epic_file import Epic
from .model import Blocker, Pull, Unit


def read(trust: Trust, pulls: list[Json]) -> list[Unit]:
    """A broken file is a unit with a `problem`."""
    settings = trust.config.recommend
    directory, state_file = Path(settings.epics_dir).expanduser(), Path(settings.state_file).expanduser().resolve()
    if not directory.is_dir():
        raise UsageError(f"there is no directory {directory.absolute()}; run this in the clone, or set `epics_dir`")
    epics, broken = {}, []
    for path in sorted(directory.iterdir()):
        is_epic = path.suffix.lower() == ".md" and path.stem.lower() != "readme" and not path.name.startswith(".")
        if is_epic and path.resolve() != state_file:
            try:
                epics[path] = epic_file.parse(path)
            except UsageError as error:
                log.warn(str(error))
                broken.append(Unit(f"#{path.stem}", path.stem, open_count=0, problem=str(error)))
    by_slug = {epic.meta.slug: epic for epic in epics.values()}
    found = [
        _unit(path, epic, by_slug, _pulls(epic, pulls, trust)) for path, epic in epics.items() if not epic.meta.closed
    ]
    looped = cycles({unit.ref: [each.ref for each in unit.blockers] for unit in found})
    return [
        unit._replace(cycle=looped.get(unit.ref, ()))
        for unit in found
        if not settings.only_label or settings.only_label.lower() in unit.labels
    ] + broken


def _unit(path: Path, epic: Epic, by_slug: dict[str, Epic], pulls: list[Pull]) -> Unit:
    meta, ref = epic.meta, f"#{epic.meta.slug}"
    present = [name.lower() for name in (*([f"agent:{meta.adapter}"] if meta.adapter else []), *meta.labels)]
    waits = "it has an open question; answer it in the file" if set(epic.questions) - {"complexity"} else ""
    blockers = [
        Blocker(f"#{slug}", by_slug[slug].title, "named in blocked-by")
        if slug in by_slug
        else Blocker(f"#{slug}", None, "named in blocked-by, but it has no readable file")
        for slug in dict.fromkeys(epic.blocked_by)
        if slug != meta.slug and not (slug in by_slug and by_slug[slug].meta.closed)
    ]
    return Unit(
        ref,
        epic.title,
        epic.body,
        updated=times.iso(datetime.fromtimestamp(path.stat().st_mtime, UTC)),
        labels=present,
        is_epic=True,
        phases=epic.phases,
        open_count=len(epic.phases),
        closed_count=epic.done,
        blockers=blockers,
        pulls=pulls,
        marked_busy=ref if labels.IN_PROGRESS in present else "",
        question=waits or (f"it has {labels.NEED_ATTENTION}" if labels.NEED_ATTENTION in present else ""),
        complexity_pause="complexity" in epic.questions and not (meta.approved or "approved" in present),
    )


def _pulls(epic: Epic, pulls: list[Json], trust: Trust) -> list[Pull]:
    """`pr:` is the owner's own word; the marker counts only from a trusted author."""
    marker = re.compile(rf"<!--\s*middle:epic\s+{re.escape(epic.meta.slug)}\s*-->")
    return [
        Pull(pull["number"], pull["url"], pull["isDraft"], f"#{epic.meta.slug}")
        for pull in pulls
        if pull["number"] == epic.meta.pr or (marker.search(pull["body"] or "") and trust.accepts(pull["author"]))
    ]
