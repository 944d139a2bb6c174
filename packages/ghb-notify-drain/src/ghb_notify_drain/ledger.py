"""What this host remembers between drains, because GitHub cannot show it."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from ghb_core import Json
from ghb_core.base import files, hosts, paths

from .inbox import Notification

KEEP_SECONDS = 30 * 86400


class Ledger:
    """One entry for each notification id.

    `failures` counts failed runs by request key, and `done` lists the keys of finished requests.
    `watched` holds the notification itself, from just before it is marked read on its own until a second read
    shows that this cleared no request. `at` is the time of the last change.
    """

    def __init__(self, bot: str) -> None:
        self.path = paths.DRAIN_LEDGERS.path / hosts.web_host() / f"{bot}.json"
        self.reload()

    def reload(self) -> None:
        self.entries = _current(files.read_json(self.path))

    def done(self, notification: Notification) -> list[str]:
        return list(self.entries.get(notification.id, {}).get("done", []))

    def failures(self, notification: Notification, key: str) -> int:
        return int(self.entries.get(notification.id, {}).get("failures", {}).get(key, 0))

    def watched(self) -> list[Notification]:
        return [Notification(*entry["watched"]) for entry in self.entries.values() if entry.get("watched")]

    def finish(self, notification: Notification, key: str) -> None:
        with self._editing([notification]) as (entry,):
            entry.setdefault("done", []).append(key)

    def count_failure(self, notification: Notification, key: str) -> None:
        with self._editing([notification]) as (entry,):
            failures = entry.setdefault("failures", {})
            failures[key] = failures.get(key, 0) + 1

    def watch(self, notifications: list[Notification]) -> None:
        if not notifications:
            return
        with self._editing(notifications) as entries:
            for notification, entry in zip(notifications, entries, strict=True):
                entry["watched"] = list(notification)

    def unwatch(self, notifications: list[Notification]) -> None:
        if not notifications:
            return
        with self._editing(notifications) as entries:
            for entry in entries:
                entry.pop("watched", None)

    @contextmanager
    def _editing(self, notifications: list[Notification]) -> Iterator[list[Json]]:
        with files.editing(self.path) as stored:
            for key in stored.keys() - _sound(stored).keys():
                del stored[key]
            for notification in notifications:
                stored.setdefault(notification.id, {})["at"] = time.time()
            yield [stored[notification.id] for notification in notifications]
            self.entries = _current(stored)
            stored.clear()
            stored.update(self.entries)


def _current(stored: Json) -> Json:
    """The entries that are recent and hold more than their time."""
    oldest = time.time() - KEEP_SECONDS
    return {key: entry for key, entry in _sound(stored).items() if len(entry) > 1 and entry["at"] > oldest}


def _sound(stored: Json) -> Json:
    """Leave out each entry with a value of the wrong type, so that a damaged ledger stops no drain."""
    return {key: entry for key, entry in stored.items() if _is_entry(entry)}


def _is_entry(entry: object) -> bool:
    if not isinstance(entry, dict) or not isinstance(entry.get("at"), int | float):
        return False
    done = entry.get("done", [])
    if not isinstance(done, list) or not all(isinstance(key, str) for key in done):
        return False
    failures = entry.get("failures", {})
    if not isinstance(failures, dict) or not all(isinstance(count, int) for count in failures.values()):
        return False
    return "watched" not in entry or _is_notification(entry["watched"])


def _is_notification(fields: object) -> bool:
    match fields:
        case [str(), str(), str(), int(), str(), str() | None]:
            return True
        case _:
            return False
