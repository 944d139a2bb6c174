"""Spot `/ghb` in a repository's newest posts. The lists have fixed URLs, so an unchanged one costs no quota."""

from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta
from itertools import count
from typing import NamedTuple

from ghb_core import Json
from ghb_core.base import clock, files, paths, times
from ghb_core.base.errors import GhbError
from ghb_core.base.times import DAY, MINUTE
from ghb_core.base.typed import Typed
from ghb_core.github import pulls
from ghb_core.github.client import overlapped
from ghb_core.github.trust import Trust
from ghb_core.model import commands

FIRST_LOOK_BACK = 7 * DAY
LAG = 10 * MINUTE  # How late GitHub may show a post, in a list or on its item.


class _Feed(NamedTuple):
    path: str
    page_size: int


# No list has a repository's reviews. A new one changes its pull request, whose entries are large.
_FEEDS = (_Feed("issues/comments", 100), _Feed("pulls/comments", 100), _Feed("pulls", 20))


class Sighting(Typed):
    """A post that looks like a command. Only a read of its item can tell whether it is an open one."""

    number: int
    post: int
    seen_at: str  # By this host's clock.
    is_settled: bool = False


class _Position(Typed):
    newest: str  # The latest change that the feed has shown, by GitHub's clock.
    moved_at: str  # When it first showed that, by this host's clock.
    is_caught_up: bool = False  # It was read again after LAG, so no earlier change is still to show.


class _Memory(Typed):
    positions: Mapping[str, _Position] = {}
    sightings: Mapping[str, Sighting] = {}  # Under the post's id and the time of its last change.


class Lookout:
    def __init__(self, trust: Trust) -> None:
        self.trust = trust
        self.path = paths.COMMAND_SIGHTINGS.of(trust.repo, ".json")
        self.stored = files.read_cache(self.path)
        memory = _Memory.parse(self.stored, lenient=True)
        self.positions, self.sightings = dict(memory.positions), dict(memory.sightings)

    def poll(self) -> None:
        overlapped(self._read, _FEEDS)

    def unsettled(self) -> dict[int, list[Sighting]]:
        by_item: dict[int, list[Sighting]] = {}
        for sighting in self.sightings.values():
            if not sighting.is_settled:
                by_item.setdefault(sighting.number, []).append(sighting)
        return by_item

    def save(self) -> None:
        """A settled sighting is kept only while a feed could show its post again."""
        kept = {
            key: each for key, each in self.sightings.items() if not each.is_settled or clock.age(each.seen_at) < DAY
        }
        memory = _Memory(positions=self.positions, sightings=kept).to_json()
        if memory != self.stored:
            files.write_cache(self.path, memory)

    def _read(self, feed: _Feed) -> None:
        now, position = times.iso(clock.now()), self.positions.get(feed.path)
        is_lag_over = position is not None and clock.age(position.moved_at) >= LAG
        entries = list(self._changed_after(feed, _horizon(position)))
        if feed.path == "pulls":
            overlapped(self._look_at_reviews, entries)
        else:
            for entry in entries:
                self._look_at(entry)
        newest = max((entry["updated_at"] for entry in entries), default=None)
        if newest and (not position or newest > position.newest):
            self.positions[feed.path] = _Position(newest=newest, moved_at=now)
        elif not position:  # The first look must not move on with the clock, or a long sleep would hide commands.
            self.positions[feed.path] = _Position(newest=_horizon(None), moved_at=now)
        elif is_lag_over:
            position.is_caught_up = True

    def _look_at_reviews(self, pull: Json) -> None:
        try:
            reviews = pulls.reviews(self.trust, pull) if pulls.issue_of(self.trust, pull) else []
        except GhbError:  # The repository's other items go on, and a read of the whole pull request decides.
            self._note(pull["number"], pull)
            return
        for review in reviews:
            self._look_at(review)

    def _look_at(self, post: Json) -> None:
        if commands.is_command(post["body"] or "") and self.trust.trusts(post["user"]):
            item_url = post.get("issue_url") or post["pull_request_url"]
            self._note(int(item_url.rpartition("/")[2]), post)

    def _note(self, number: int, post: Json) -> None:
        sighting = Sighting(number=number, post=post["id"], seen_at=times.iso(clock.now()))
        self.sightings.setdefault(f"{post['id']} {post.get('updated_at', '')}", sighting)

    def _changed_after(self, feed: _Feed, horizon: str) -> Iterator[Json]:
        path = f"/repos/{self.trust.repo}/{feed.path}"
        for page in count(1):
            entries = self.trust.github.get(path, sort="updated", direction="desc", per_page=feed.page_size, page=page)
            recent = [entry for entry in entries if entry["updated_at"] > horizon]
            yield from recent
            if len(recent) < feed.page_size:
                return


def _horizon(position: _Position | None) -> str:
    """The time after which a feed's entries may be new to this host."""
    if not position:
        return times.iso(clock.now() - timedelta(seconds=FIRST_LOOK_BACK))
    if position.is_caught_up:
        return position.newest
    return times.iso(datetime.fromisoformat(position.newest) - timedelta(seconds=LAG))
