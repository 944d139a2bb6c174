"""Sort a failed turn: by structured fields first, then by the wording of the CLI's own error."""

import os
from datetime import UTC, datetime, tzinfo
from pathlib import Path
from zoneinfo import ZoneInfo

from ghb_core.agents import wording
from ghb_core.agents.interface import Provider, Reading
from ghb_core.agents.reset import is_epoch, reset_time
from ghb_core.model.pause import Failure
from ghb_core.model.record import FailureKind


def sort(reading: Reading, now: datetime, zone: tzinfo) -> Failure:
    """`zone` is that of a time which the error names without one."""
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
    if reset:
        return Failure(kind, reading.error, reset)
    return Failure(kind, reading.error, _reset_of_spent_windows(reading, now), is_exact=True)


def _reset_of_spent_windows(reading: Reading, now: datetime) -> datetime | None:
    spent = [window.get("resets_at") for window in reading.windows.values() if (window.get("used") or 0) >= 1]
    resets = [datetime.fromtimestamp(seconds, UTC) for seconds in spent if is_epoch(seconds)]
    return max((reset for reset in resets if reset > now), default=None)


def zone_of(provider: Provider) -> tzinfo:
    return ZoneInfo(provider.zone) if provider.zone else local_zone()


def local_zone() -> tzinfo:
    try:
        if name := os.environ.get("TZ"):
            return ZoneInfo(name.removeprefix(":"))
        with Path("/etc/localtime").open("rb") as file:
            return ZoneInfo.from_file(file)
    except (OSError, ValueError, KeyError):  # Such as TZ=EST5, which only the C library reads.
        return datetime.now().astimezone().tzinfo or UTC
