"""Read why a run failed: structured fields first, then the wording of the CLI's own error."""

import os
import re
from datetime import UTC, datetime, tzinfo
from pathlib import Path
from typing import IO
from zoneinfo import ZoneInfo

from ghb_core.agents import providers
from ghb_core.agents.interface import Provider, Reading, lines_of
from ghb_core.base import clock, files
from ghb_core.config.schema import Config, ProviderConfig
from ghb_core.model.record import FailureKind, RunSection, RunStatus

from . import wording
from .policy import Failure
from .reset import is_epoch, reset_time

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
    provider.check_login(reading)
    written = datetime.fromisoformat(run.ended).astimezone(UTC) if run.ended else clock.now()
    return _sort(reading, written, ZoneInfo(provider.zone) if provider.zone else _local_zone())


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
    return _sort(reading, now, _local_zone())


def _sort(reading: Reading, now: datetime, zone: tzinfo) -> Failure:
    reset = reset_time(reading.error, now, zone)
    if reading.kind:
        kind = FailureKind(reading.kind)
    elif reading.throttled and reading.resets_at:
        kind = FailureKind.LIMIT
    else:
        kind = FailureKind(wording.kind(reading.error, (reset or now) - now))
    if kind == FailureKind.NONE and reading.throttled:
        kind = FailureKind.TRANSIENT
    if kind != FailureKind.LIMIT:
        return Failure(kind, reading.error)
    if is_epoch(reading.resets_at):
        return Failure(kind, reading.error, datetime.fromtimestamp(reading.resets_at, UTC), is_exact=True)
    return Failure(kind, reading.error, reset)


def _local_zone() -> tzinfo:
    try:
        if name := os.environ.get("TZ"):
            return ZoneInfo(name.removeprefix(":"))
        with Path("/etc/localtime").open("rb") as file:
            return ZoneInfo.from_file(file)
    except (OSError, ValueError, KeyError):  # Such as TZ=EST5, which only the C library reads.
        return datetime.now().astimezone().tzinfo or UTC
