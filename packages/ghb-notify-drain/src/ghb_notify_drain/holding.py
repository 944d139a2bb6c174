"""The drain's one lease, so that two drains never answer at once."""

import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from copy import copy
from typing import IO, NamedTuple

from ghb_core.base import files
from ghb_core.base.errors import GhbError, LeaseLostError
from ghb_core.host.claim import Claim, repeat
from ghb_core.host.lease import Terms

from .account import Account


class Hold(NamedTuple):
    claim: Claim
    busy: IO[bytes]
    signalled: threading.Event

    def reason_to_stop(self) -> str | None:
        return "the drain was told to stop" if self.signalled.is_set() else self.claim.reason_to_stop()


@contextmanager
def holding(account: Account) -> Iterator[Hold]:
    """Raises LeaseLostError if another drain has it. Meanwhile a signal only asks for a stop."""
    repo = account.homes[0]
    settings, claim = copy(account.config.for_repo(repo)), Claim(repo, "drain")
    settings.reclaim = True  # That key guards an agent's unfinished work. A dead drain leaves none.
    signalled, ended = threading.Event(), threading.Event()
    with ExitStack() as stack:
        if not (busy := files.try_lock(claim.busy_lock)):
            raise LeaseLostError("a drain on this host has it")
        stack.enter_context(busy)
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            stack.callback(signal.signal, number, signal.signal(number, lambda *_: signalled.set()))
        claim.take(settings, Terms(provider="a drain", seconds=settings.lease), look_first=False)
        if holder := files.try_lock(claim.holder_lock, wait=True):
            stack.enter_context(holder)
        repeat(claim.advance, settings.lease / 3, ended)
        try:
            yield Hold(claim, busy, signalled)
        finally:
            ended.set()
            with suppress(GhbError):  # Failing that, the next drain finds a dead holder.
                claim.leave(None)
