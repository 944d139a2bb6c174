"""When each tool of a tick last ran, and whether it keeps failing."""

from collections.abc import Mapping
from contextlib import suppress

from ghb_core.base import clock, log, stored, times
from ghb_core.base.errors import UsageError
from ghb_core.base.paths import Place
from ghb_core.base.times import Timestamp
from ghb_core.base.typed import Typed

LONGEST_SILENCE = 900  # Seconds without a tick that are still normal: three turns of the usual crontab.
served: list[str] = []  # What this tick looked for, each as "REPO LABEL".


class Health(Typed):
    at: Timestamp | None = None  # None if the tool has never run in a tick.
    failures: int = 0  # In a row.
    problem: str | None = None
    served: Mapping[str, Timestamp] = {}  # When a tick last looked for each "REPO LABEL".


def read(place: Place) -> Health:
    return stored.read(Health, place.path)


def note(place: Place, exit_code: int) -> None:
    with suppress(OSError, UsageError):
        before, now = read(place), times.iso(clock.now())
        after = Health(at=now, failures=0, problem=None, served={**before.served, **dict.fromkeys(served, now)})
        if exit_code:
            after.failures, after.problem = before.failures + 1, log.last_warning
        stored.write(place.path, after)
