"""Start each record's command as soon as it has a slot, oldest first."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from enum import Enum, auto
from queue import Empty, SimpleQueue
from typing import IO

from ghb_core.base import deadlines
from ghb_core.base.signals import on_stop_signal
from ghb_core.model.record import Record
from ghb_core.tool import records
from ghb_core.tool.problems import Problems, tell_skipped

from . import admission
from .acquire import Acquisition
from .command import Command
from .holder import hold

POLL = 0.25  # Seconds between looks at slots that other ticks hold.
STALE_AFTER = 15  # Seconds in the queue, after which another tick or host may well have done an item.


class _Happening(Enum):
    INPUT_ENDED = auto()
    SLOTS_FREED = auto()
    ITEM_FINISHED = auto()
    SIGNAL = auto()


class Scheduler:
    def __init__(self, command: list[str], problems: Problems, *, wait: bool, preload: bool) -> None:
        self.command, self.problems, self.wait, self.preload = command, problems, wait, preload
        self.inbox: SimpleQueue[Record | _Happening] = SimpleQueue()
        self.stopping = threading.Event()
        self.queue: list[Record] = []
        self.seen: set[str] = set()
        self.is_reading = True
        self.running = 0
        self.held: set[str] = set()  # The items whose claim is complete, and whose work a stop must save.
        self.started = time.monotonic()

    def run(self, wanted: Iterator[Record]) -> None:
        deadlines.hurry_when(lambda: self.stopping.is_set() and not self.held)
        with on_stop_signal(lambda: self.inbox.put(_Happening.SIGNAL)):
            threading.Thread(target=self._read, args=[wanted], daemon=True).start()
            while self._has_work():
                with suppress(Empty):
                    self._handle(self.inbox.get(timeout=POLL))
                if not self.stopping.is_set():
                    self._start_what_fits()

    def _has_work(self) -> bool:
        """Without --wait, a queue that waits only for other ticks' slots is left to those ticks."""
        if self.running:
            return True
        return not self.stopping.is_set() and (self.is_reading or (self.wait and bool(self.queue)))

    def _handle(self, news: Record | _Happening) -> None:
        if news is _Happening.ITEM_FINISHED:
            self.running -= 1
        elif news is _Happening.INPUT_ENDED:
            self.is_reading = False
        elif news is _Happening.SIGNAL:
            self.stopping.set()
        elif isinstance(news, Record) and news.name.lower() not in self.seen:
            self.seen.add(news.name.lower())
            with admission.guarding(news, self.problems):
                admission.admit(news)
                self.queue.append(news)

    def _read(self, wanted: Iterator[Record]) -> None:
        with self.problems.caught():
            for record in wanted:
                self.inbox.put(record)
        self.inbox.put(_Happening.INPUT_ENDED)

    def _start_what_fits(self) -> None:
        full = set()
        for record in list(self.queue):
            slots = [] if record.provider in full else admission.take_slots(record.provider)
            if slots:
                self.queue.remove(record)
                self.running += 1
                threading.Thread(target=self._work, args=[record, slots]).start()
            else:
                full.add(record.provider)

    def _work(self, record: Record, slots: list[IO[bytes]]) -> None:
        def free_slots() -> None:
            for slot in slots:
                slot.close()
            self.inbox.put(_Happening.SLOTS_FREED)

        has_waited_long = time.monotonic() - self.started > STALE_AFTER
        try:
            with admission.guarding(record, self.problems):
                if refusal := admission.brake(record):
                    tell_skipped(record, refusal)
                elif not (has_waited_long and admission.is_taken_meanwhile(record)):
                    self._claim_and_run(record, Command(self.command, slots), free_slots)
        finally:
            free_slots()
            self.inbox.put(_Happening.ITEM_FINISHED)

    def _claim_and_run(self, record: Record, command: Command, free_slots: Callable[[], None]) -> None:
        on_lease = command.start if self.preload else None
        acquisition = Acquisition(record, supervised=True, on_lease=on_lease)
        with admission.counting_failures(record), acquisition, closing(command):
            if not acquisition.take():
                return
            if record.claim:
                record.claim.others = sum(name.startswith(f"{record.repo.lower()}#") for name in list(self.seen)) - 1
                self.held.add(record.name)
                acquisition.callback(self.held.discard, record.name)
                self.problems.count(hold(record, command, acquisition.locks, self.stopping, free_slots))
            else:  # Its request was answered already.
                records.emit(record)
