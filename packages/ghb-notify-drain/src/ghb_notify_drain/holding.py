"""The drain's one lease, so that two drains never answer at once."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from copy import copy
from typing import IO, NamedTuple

from ghb_core.base.errors import GhbError, LeaseLostError
from ghb_core.base.signals import on_stop_signal
from ghb_core.host.claim import Claim
from ghb_core.host.holding import Chores, Holding
from ghb_core.model.terms import Terms

from .account import Account


class Hold(NamedTuple):
    claim: Claim
    locks: list[IO[bytes]]
    signalled: threading.Event

    def reason_to_stop(self) -> str | None:
        return "the drain was told to stop" if self.signalled.is_set() else self.claim.reason_to_stop()


@contextmanager
def holding(account: Account) -> Iterator[Hold]:
    """Raises LeaseLostError if another drain has the lease. While it is held, a signal only asks for a stop."""
    repo = account.homes[0]
    config, claim = copy(account.config.for_repo(repo)), Claim(repo, "drain")
    config.reclaim = True  # That key guards an agent's unfinished work. A dead drain leaves none.
    signalled = threading.Event()
    with Holding(claim) as held, on_stop_signal(signalled.set):
        if not held.reserve():
            raise LeaseLostError("a drain on this host has it")
        claim.take(config, Terms(provider="a drain", seconds=config.lease), look_first=False)
        held.show_life()
        try:
            with Chores() as chores:
                chores.renew(claim)
                yield Hold(claim, held.locks, signalled)
        finally:
            with suppress(GhbError):  # Failing that, the next drain finds a dead holder.
                claim.leave(None)
