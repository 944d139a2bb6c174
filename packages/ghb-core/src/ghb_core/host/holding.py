"""Hold a claim for a while: its locks on this host, and the chores that keep its lease alive."""

import threading
from collections.abc import Callable
from contextlib import ExitStack
from typing import IO, Self

from ghb_core.base import files, log
from ghb_core.base.errors import LeaseLostError
from ghb_core.host import crashes
from ghb_core.host.claim import Claim


class Holding(ExitStack):
    """The locks last until the `with` block ends."""

    def __init__(self, claim: Claim) -> None:
        super().__init__()
        self.claim = claim
        self.locks: list[IO[bytes]] = []  # A command inherits these, so they stay taken if this process is killed.

    def reserve(self) -> bool:
        """Keep this host's other processes away from the item. False if one of them has it."""
        busy = files.try_lock(self.claim.busy_lock)
        if busy:
            self.locks.append(self.enter_context(busy))
        return busy is not None

    def show_life(self) -> None:
        """Let the run's stages and this host's other ticks see that the holder of the lease is alive."""
        holder = files.try_lock(self.claim.holder_lock, wait=True)
        assert holder
        self.enter_context(holder)


class Chores:
    """Actions that are repeated in the background until the `with` block ends."""

    def __init__(self) -> None:
        self._ended = threading.Event()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()

    def renew(self, claim: Claim) -> None:
        self.every(claim.terms.seconds / 3, claim.advance)

    def every(self, seconds: float, action: Callable[[], None]) -> None:
        threading.Thread(target=self._repeat, args=[seconds, action], daemon=True).start()

    def _repeat(self, seconds: float, action: Callable[[], None]) -> None:
        wait = seconds
        while not self._ended.wait(wait):
            try:
                action()
                wait = seconds
            except LeaseLostError:
                return
            except Exception as caught:
                log.info(f"will try again: {crashes.explain(caught)}")
                wait = seconds / 4
