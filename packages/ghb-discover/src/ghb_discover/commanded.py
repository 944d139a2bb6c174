"""The items that have an open command. Reading one costs quota, so the answer is remembered until the item changes."""

from typing import NamedTuple

from ghb_core import Json
from ghb_core.base import clock, files, ids, log, paths
from ghb_core.base.errors import GhbError
from ghb_core.base.typed import Typed, shaped
from ghb_core.github import items
from ghb_core.github.client import RefusedError, overlapped
from ghb_core.github.trust import Trust
from ghb_core.model import commands, labels
from ghb_core.model.item import Item, Standing
from ghb_core.model.refusal import Refusal, Skip

from .sightings import LAG, Lookout, Sighting


class _Remembered(Typed):
    number: int  # The item that is to run. For a command on ghb's pull request, that is its issue.
    state: str  # A digest of all that this rests on.
    standing: Standing


class Commanded(NamedTuple):
    waiting: list[tuple[Json, Standing]]  # Each item as REST lists it, with its standing.
    unreadable: dict[int, Refusal]


def find(trust: Trust, lookout: Lookout) -> Commanded:
    """An item that cannot be read holds up no other."""
    unsettled, unreadable = lookout.unsettled(), {}
    path = paths.STANDINGS.of(trust.repo) / "commanded.json"
    stored = files.read_cache(path) if unsettled else {}
    before, after = shaped(dict[str, _Remembered], stored), {}

    def look(number: int) -> tuple[Json, Standing] | None:
        known, sightings = before.get(str(number)), unsettled[number]
        try:
            found = _recall(trust, known, sightings) or _read(trust, number, sightings)
        except GhbError as error:
            unreadable[number] = Refusal(Skip.UNREADABLE, f"could not read its command: {error}")
            log.warn(f"{trust.repo}#{number}: {unreadable[number].sentence}")
            return None
        if not found:
            return None
        issue, to_remember = found
        after[str(number)] = to_remember
        return issue, to_remember.standing

    found = list(filter(None, overlapped(look, unsettled)))
    remembered = {number: each.to_json() for number, each in after.items()}
    if remembered != stored:
        files.write_cache(path, remembered)
    lookout.save()
    return Commanded(found, unreadable)


def _recall(trust: Trust, known: _Remembered | None, sightings: list[Sighting]) -> tuple[Json, _Remembered] | None:
    if not known:
        return None
    try:
        issue = items.listed(trust.repo, known.number)
    except RefusedError:  # It may be gone, which the whole read shows.
        return None
    return (issue, known) if known.state == _digest(trust, issue, sightings) else None


def _read(trust: Trust, number: int, sightings: list[Sighting]) -> tuple[Json, _Remembered] | None:
    """Settles the sightings if the item has no open command."""
    item = _item_to_run(trust, number)
    if item and not item.closed and item.open_commands():
        issue = items.listed(trust.repo, item.number)
        standing = Standing.parse(item.to_json(), lenient=True)
        return issue, _Remembered(number=item.number, state=_digest(trust, issue, sightings), standing=standing)
    # A read that lags may lack the post, or the edit that made it a command. Such a sighting waits for LAG.
    shown = {post.id for post in item.posts if commands.is_command(post.text)} if item else set()
    for sighting in sightings:
        is_over = not item or item.closed or sighting.post in shown
        sighting.is_settled = is_over or clock.age(sighting.seen_at) > LAG
    return None


def _item_to_run(trust: Trust, number: int) -> Item | None:
    """The item itself, unless it is the pull request that ghb has open for an open issue. Then it is that issue."""
    item = items.read(trust.config, trust.repo, number)
    if not item or item.is_issue or item.closed or not item.pull or not item.pull.by_ghb or item.key == number:
        return item
    issue = items.read(trust.config, trust.repo, item.key)
    return issue if issue and not issue.closed and issue.pull and issue.pull.number == number else item


def _digest(trust: Trust, issue: Json, sightings: list[Sighting]) -> str:
    seen = sorted((sighting.post, sighting.seen_at) for sighting in sightings)
    return ids.digest(issue["updated_at"], issue["comments"], labels.names(issue["labels"]), seen, sorted(trust.ids))
