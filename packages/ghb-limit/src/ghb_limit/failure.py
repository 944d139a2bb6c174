"""Read why a run failed from the files that it left."""

import re
from datetime import UTC, datetime
from pathlib import Path
from typing import IO

from ghb_core.agents import providers
from ghb_core.agents.failure import local_zone, sort, zone_of
from ghb_core.agents.interface import Provider, Reading, lines_of
from ghb_core.base import clock, files
from ghb_core.config.schema import Config, ProviderConfig
from ghb_core.host import logins
from ghb_core.model.pause import Failure
from ghb_core.model.record import FailureKind, RunSection, RunStatus

KEPT_BYTES = 8000


def of_run(provider: Provider, run: RunSection) -> Failure:
    reading = Reading()
    if run.transcript:
        with Path(run.transcript).open("rb") as file:
            for line in lines_of(file):
                provider.read_line(line, reading)
    # A program that ran out of time wrote no last words: what it printed is its work, such as a test's output.
    if run.status != RunStatus.TIMEOUT:
        provider.finish(reading, run.exit or 1, files.tail(Path(run.stderr)) if run.stderr else "")
    if provider.oldest_version and not reading.session:  # An old CLI may fail without a word.
        provider.check_version(reading, logins.ask_version(provider))
    provider.check_login(reading)
    reading.windows |= {name: {"used": each.used, "resets_at": each.resets_at} for name, each in run.windows.items()}
    written = datetime.fromisoformat(run.ended).astimezone(UTC) if run.ended else clock.now()
    return sort(reading, written, zone_of(provider))


def explain(config: Config, name: str, stream: IO[bytes], now: datetime) -> Failure:
    """What is not one of the CLI's events counts as its stderr, so a bare message works too."""
    as_paid = ProviderConfig()
    as_paid.billing = "api"  # Who paid is no part of why it failed.
    provider, reading, other = providers.kind_of(name)(name, as_paid), Reading(), b""
    for line in lines_of(stream):
        line = line.removeprefix(b"\xef\xbb\xbf")
        provider.read_line(line, reading)
        is_event = line.lstrip().startswith(b"{") and re.search(rb'"type": ?"(?!\w*error")', line)
        other = other if is_event else (other + line[-KEPT_BYTES:])[-KEPT_BYTES:]
    if reading.succeeded:
        return Failure(FailureKind.NONE)
    provider.finish(reading, 1, other.decode(errors="replace").strip())
    return sort(reading, now, local_zone())
