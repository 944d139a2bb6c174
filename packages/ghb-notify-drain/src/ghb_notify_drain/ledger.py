"""What this host remembers between drains, because GitHub cannot show it."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from ghb_core import Json
from ghb_core.base import files, hosts, paths

from .inbox import Thread

KEEP = 30 * 86400


class Ledger:
    """By thread id: `failures` by request key, the keys that are `done`, and `watched`, the thread itself.

    A thread is watched from just before it is marked read alone until its subject shows that this cleared no request.
    """

    def __init__(self, bot: str) -> None:
        self.path = paths.DRAIN_LEDGERS.path / hosts.web_host() / f"{bot}.json"
        self.reload()

    def reload(self) -> None:
        self.entries = self._current(files.read_json(self.path))

    def done(self, thread: Thread) -> list[str]:
        return list(self.entries.get(thread.id, {}).get("done", []))

    def failures(self, thread: Thread, key: str) -> int:
        return int(self.entries.get(thread.id, {}).get("failures", {}).get(key, 0))

    def watched(self) -> list[Thread]:
        return [Thread(*entry["watched"]) for entry in self.entries.values() if entry.get("watched")]

    def finish(self, thread: Thread, key: str) -> None:
        with self._editing([thread]) as (entry,):
            entry.setdefault("done", []).append(key)

    def count_failure(self, thread: Thread, key: str) -> None:
        with self._editing([thread]) as (entry,):
            failures = entry.setdefault("failures", {})
            failures[key] = failures.get(key, 0) + 1

    def watch(self, threads: list[Thread], *, wanted: bool) -> None:
        if threads:
            with self._editing(threads) as entries:
                for thread, entry in zip(threads, entries, strict=True):
                    entry.pop("watched", None)
                    entry |= {"watched": list(thread)} if wanted else {}

    @contextmanager
    def _editing(self, threads: list[Thread]) -> Iterator[list[Json]]:
        with files.editing(self.path) as stored:
            for thread in threads:
                stored.setdefault(thread.id, {})["at"] = time.time()
            yield [stored[thread.id] for thread in threads]
            self.entries = self._current(stored)
            stored.clear()
            stored.update(self.entries)

    @staticmethod
    def _current(stored: Json) -> Json:
        return {key: entry for key, entry in stored.items() if len(entry) > 1 and entry["at"] > time.time() - KEEP}
