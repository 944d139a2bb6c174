"""Run a claimed item's command: renew its lease, watch for a cancel, and release it at the end."""

import json
import threading
from collections.abc import Callable
from typing import IO

from ghb_core import Json
from ghb_core.config.loading import load_config
from ghb_core.github.client import RefusedError, client
from ghb_core.host.claim import Claim, repeat
from ghb_core.model import eligibility, labels
from ghb_core.tool import records

from . import release
from .command import Command, relay

WATCH_EVERY = 20  # Seconds. The read is conditional, so it costs no quota.


def hold(
    record: Json, command: Command, locks: list[IO[bytes]], stopping: threading.Event, vacate: Callable[[], None]
) -> int:
    """Returns the exit code that the command earns for the tick. `vacate` frees its slots."""
    if "claim" not in record:  # It was answered already.
        return int(not relay(json.dumps(record)))
    claim, ended = Claim.of(record), threading.Event()
    third = claim.terms.seconds / 3

    def heed_signal() -> None:
        if stopping.is_set():
            claim.ask_to_stop("ghb was told to stop")

    heed_signal()
    repeat(heed_signal, 0.1, ended)
    repeat(claim.advance, third, ended)
    if not records.is_read_only(record):
        repeat(lambda: _watch(claim, record), min(WATCH_EVERY, third), ended)
    code = 1
    try:
        code = command.run(record, locks)
    finally:
        ended.set()
        vacate()  # The next item need not wait for this one's release.
        release.after_command(load_config().for_repo(record["repo"]), claim, failed=code != 0)
    return code if code in (0, 2) else 1


def _watch(claim: Claim, record: Json) -> None:
    try:
        item = client().get(f"/repos/{record['repo']}/issues/{record['number']}")
    except RefusedError as error:
        if error.status == 410:
            claim.ask_to_stop("it was deleted")
        return
    state = {"closed": item["state"] == "closed", "labels": labels.names(item["labels"])}
    if reason := eligibility.withdrawn(state, eligibility.standing_order(record)):
        claim.ask_to_stop(reason)
