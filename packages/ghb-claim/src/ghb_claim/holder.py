"""Run a claimed item's command: renew its lease, watch for a cancel, and release it at the end."""

import threading
from collections.abc import Callable
from typing import IO

from ghb_core.base.errors import GhbError
from ghb_core.config.loading import load_config
from ghb_core.github import items
from ghb_core.github.client import RefusedError
from ghb_core.host import troubles
from ghb_core.host.claim import TOLD_TO_STOP, Claim
from ghb_core.host.holding import Chores
from ghb_core.model import eligibility
from ghb_core.model.record import Record, Stage

from . import host_check, release
from .command import Command

WATCH_EVERY = 20  # Seconds. The read is conditional, so it costs no quota.
SIGNAL_POLL = 0.1
DISK_POLL = 0.5


def hold(
    record: Record, command: Command, locks: list[IO[bytes]], stopping: threading.Event, free_slots: Callable[[], None]
) -> int:
    """Returns the exit code that the command earns for the tick."""
    claim = Claim.of(record)

    def pass_on_signal() -> None:
        if stopping.is_set():
            claim.ask_to_stop(TOLD_TO_STOP)

    pass_on_signal()
    exit_code = 1
    try:
        with Chores() as chores:
            chores.renew(claim)
            chores.every(SIGNAL_POLL, pass_on_signal)
            if not record.unreported:
                chores.every(DISK_POLL, lambda: _stop_if_disk_fills(claim, record))
            if not record.is_read_only and not record.is_attached:
                chores.every(min(WATCH_EVERY, claim.terms.seconds / 3), lambda: _stop_if_cancelled(claim, record))
            exit_code = command.run(record, locks)
    finally:
        free_slots()  # The next item need not wait for this one's release.
        release.after_command(load_config().for_repo(record.repo), claim, failed=exit_code != 0)
    return exit_code if exit_code in (0, 2) else 1


def _stop_if_disk_fills(claim: Claim, record: Record) -> None:
    config = load_config().for_repo(record.repo)
    if host_check.is_filling_up(config) and not claim.read().stop:
        claim.ask_to_stop("the disk is nearly full")
        # A run that fills the disk each time must come to an end too.
        remedy = "make room on the host, or have the build write less"
        troubles.note_error(record, Stage.RUN, GhbError(f"its run was stopped before it filled the disk; {remedy}"))
        host_check.require_fit(config)


def _stop_if_cancelled(claim: Claim, record: Record) -> None:
    try:
        issue = items.listed(record.repo, record.number)
    except RefusedError as error:
        if error.status == 410:
            claim.ask_to_stop("it was deleted")
        return
    if withdrawal := eligibility.withdrawal(items.listed_standing(issue), record.required_label):
        claim.ask_to_stop(withdrawal.sentence)
