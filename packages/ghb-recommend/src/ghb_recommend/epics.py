"""File mode's units: the Epic files in a directory, with their pull requests from GitHub."""

import re
from datetime import UTC, datetime
from pathlib import Path

from ghb_core import Json
from ghb_core.base import log, times
from ghb_core.base.errors import UsageError
from ghb_core.github.trust import Trust
from ghb_core.model import labels
from ghb_core.model.family import outside_blockers

from . import epic_file
from .cycles import cycles
from .epic_file import Epic
from .model import Blocker, Pull, Unit


def read(trust: Trust, pulls: list[Json]) -> list[Unit]:
    """A broken file is a unit with a `problem`."""
    settings = trust.config.recommend
    epics, broken = _parse_all(Path(settings.epics_dir).expanduser(), Path(settings.state_file).expanduser().resolve())
    by_slug = {epic.meta.slug: epic for epic in epics.values()}
    units = [
        _unit(path, epic, by_slug, _pulls(epic, pulls, trust)) for path, epic in epics.items() if not epic.meta.closed
    ]
    cycle_of = cycles({unit.ref: [each.ref for each in unit.blockers] for unit in units})
    if settings.only_label:
        units = [unit for unit in units if settings.only_label.lower() in unit.labels]
    return [unit._replace(cycle=cycle_of.get(unit.ref, ())) for unit in units] + broken


def _parse_all(directory: Path, state_file: Path) -> tuple[dict[Path, Epic], list[Unit]]:
    """The Epics that can be read, and a unit for each file that cannot."""
    if not directory.is_dir():
        raise UsageError(f"there is no directory {directory.absolute()}; run this in the clone, or set `epics_dir`")
    epics = {}
    broken = []
    for path in sorted(directory.iterdir()):
        is_epic = path.suffix.lower() == ".md" and path.stem.lower() != "readme" and not path.name.startswith(".")
        if not is_epic or path.resolve() == state_file:
            continue
        try:
            epics[path] = epic_file.parse(path)
        except UsageError as error:
            log.warn(str(error))
            broken.append(Unit(f"#{path.stem}", path.stem, open_count=0, problem=str(error)))
    return epics, broken


def _unit(path: Path, epic: Epic, by_slug: dict[str, Epic], pulls: list[Pull]) -> Unit:
    ref = f"#{epic.meta.slug}"
    present = [name.lower() for name in epic.meta.labels]
    if epic.meta.adapter:
        present.insert(0, f"agent:{epic.meta.adapter.lower()}")
    is_approved = epic.meta.approved or "approved" in present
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
        blockers=_blockers(epic, by_slug),
        pulls=pulls,
        marked_busy=ref if labels.IN_PROGRESS in present else "",
        question=_question(epic, present),
        complexity_pause="complexity" in epic.questions and not is_approved,
    )


def _blockers(epic: Epic, by_slug: dict[str, Epic]) -> list[Blocker]:
    blockers = []
    for slug in outside_blockers(dict.fromkeys(epic.blocked_by), members={epic.meta.slug}):
        if slug not in by_slug:
            blockers.append(Blocker(f"#{slug}", None, "named in blocked-by, but it has no readable file"))
        elif not by_slug[slug].meta.closed:
            blockers.append(Blocker(f"#{slug}", by_slug[slug].title, "named in blocked-by"))
    return blockers


def _question(epic: Epic, present_labels: list[str]) -> str:
    if any(kind != "complexity" for kind in epic.questions):
        return "it has an open question; answer it in the file"
    if labels.NEED_ATTENTION in present_labels:
        return f"it has {labels.NEED_ATTENTION}"
    return ""


def _pulls(epic: Epic, pulls: list[Json], trust: Trust) -> list[Pull]:
    """The pull request that `pr:` names, and those by trusted authors that carry the Epic's marker."""
    marker = re.compile(rf"<!--\s*middle:epic\s+{re.escape(epic.meta.slug)}\s*-->")
    return [
        Pull(pull["number"], pull["url"], pull["isDraft"], f"#{epic.meta.slug}")
        for pull in pulls
        if pull["number"] == epic.meta.pr or (marker.search(pull["body"] or "") and trust.accepts(pull["author"]))
    ]
