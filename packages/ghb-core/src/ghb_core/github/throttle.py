"""GitHub's rate limits, shared between all of this host's processes that use one token."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime

from ghb_core import Json
from ghb_core.base import deadlines, files, paths, times
from ghb_core.base.errors import UnavailableError
from ghb_core.github.pacing import Pace

LONGEST_WAIT = 90  # Seconds. Rather than wait longer, leave the work to a later tick.
CREATION_LIMITS = ((60, 80), (3600, 500))  # Seconds, and the content-creating requests allowed in them.


class Throttle:
    """The state file holds the time until which each resource is blocked, and "secondary" for all of them.

    It also holds "penalty", the last wait that was guessed, and "created", the times of the last hour's creations.
    """

    def __init__(self, account: str) -> None:
        self.path = paths.THROTTLES.path / f"{account}.json"

    def wait(self, resource: str, pace: Pace, *, creates: bool) -> None:
        """Sleep until a request may go, and count it."""
        while True:
            until = max(self._blocked_until(resource), pace.full_until())
            if until <= time.time() and creates:
                until = self._take_creation()
            if until <= time.time():
                pace.count()
                return
            if until - time.time() > LONGEST_WAIT:
                moment = times.iso(datetime.fromtimestamp(until, UTC))
                raise UnavailableError(f"GitHub's rate limit is reached; work goes on by itself after {moment}")
            deadlines.sleep(until - time.time())

    def _blocked_until(self, resource: str) -> float:
        state = files.read_json(self.path)
        if not _is_sound(state):
            return 0
        until = float(max(state.get(resource, 0), state.get("secondary", 0)))
        return until if until > time.time() else 0

    def _take_creation(self) -> float:
        """Count one creation, or return the time when there is room for it."""
        with self._editing() as state:
            now = time.time()
            made = [at for at in state.get("created", []) if 0 <= now - at < 3600]
            until = max((made[-most] + window for window, most in CREATION_LIMITS if len(made) >= most), default=0)
            if until <= now:
                made.append(now)
            state["created"] = made
            return float(until)

    def note_refusal(self, resource: str, headers: Mapping[str, str], message: str, status: int) -> bool:
        """Store the wait that a refusal asks for. False means that it was no rate limit."""
        if headers.get("retry-after", "").isdigit():
            resource, seconds = "secondary", float(headers["retry-after"])
        elif headers.get("x-ratelimit-remaining") == "0":
            from email.utils import parsedate_to_datetime

            server_now = parsedate_to_datetime(headers["date"]).timestamp() if "date" in headers else time.time()
            seconds = min(3600, float(headers.get("x-ratelimit-reset", 0)) - server_now) + 1
        elif status == 429 or "rate limit" in message.lower() or "abuse" in message.lower():
            resource, seconds = "secondary", 0
        else:
            return False
        with self._editing() as state:
            if not seconds:  # GitHub named no wait. Take a minute, doubled while refusals follow each other.
                recent = time.time() - state.get("secondary", 0) < 60
                seconds = min(900, 2 * state.get("penalty", 30)) if recent else 60
                state["penalty"] = seconds
            state[resource] = max(state.get(resource, 0), time.time() + max(1, seconds))
        return True

    @contextmanager
    def _editing(self) -> Iterator[Json]:
        with files.editing(self.path) as state:
            if not _is_sound(state):
                state.clear()
            yield state


def _is_sound(state: Json) -> bool:
    """Whether every value has the right type. A damaged file counts as empty."""
    created = state.get("created", [])
    if not isinstance(created, list):
        return False
    others = [value for key, value in state.items() if key != "created"]
    return all(isinstance(value, int | float) for value in created + others)
