"""Read why a run failed: structured fields first, then the wording of the CLI's own error."""

import os
import re
from datetime import UTC, datetime, tzinfo
from pathlib import Path
from typing import IO, NamedTuple
from zoneinfo import ZoneInfo

from ghb_core import Json
from ghb_core.agents import providers
from ghb_core.agents.interface import Provider, Reading, lines_of
from ghb_core.base import clock, files
from ghb_core.config.schema import Config, ProviderConfig

from . import wording
from .reset import is_epoch, reset_time

KEPT_BYTES = 8000


class Failure(NamedTuple):
    kind: str
    message: str = ""
    reset: datetime | None = None
    is_exact: bool = False  # A printed time has lost its seconds.


def of_run(provider: Provider, run: Json) -> Failure:
    reading = Reading()
    if transcript := run.get("transcript"):
        with Path(transcript).open("rb") as file:
            for line in lines_of(file):
                provider.read_line(line, reading)
    # A program that ran out of time wrote no last words: what it printed is its work, such as a test's output.
    if run["status"] != "timeout":
        provider.finish(reading, run.get("exit") or 1, files.tail(Path(run["stderr"])) if run.get("stderr") else "")
    provider.check_login(reading)
    written = datetime.fromisoformat(run["ended"]) if run.get("ended") else clock.now()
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
        return Failure("none")
    provider.finish(reading, 1, other.decode(errors="replace").strip())
    return _sort(reading, now, _local_zone())


def _sort(reading: Reading, now: datetime, zone: tzinfo) -> Failure:
    reset = reset_time(reading.error, now, zone)
    worded = wording.kind(reading.error, (reset or now) - now)
    kind = reading.kind or ("limit" if reading.throttled and reading.resets_at else worded)
    if kind == "none" and reading.throttled:
        kind = "transient"
    if kind != "limit":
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
