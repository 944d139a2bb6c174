"""Waits for GitHub. Each has an end, which comes early once the process is asked to stop and has nothing to save."""

import time
from collections.abc import Callable

from ghb_core.base.errors import UnavailableError

GRACE = 3  # Seconds that a call still gets in a hurry. That is enough to give a lease back if GitHub is well.
POLL = 0.5  # Seconds between looks at whether a hurry has begun.
_reasons_to_hurry: list[Callable[[], bool]] = []


def hurry_when(condition: Callable[[], bool]) -> None:
    """While this holds, the process's calls to GitHub get GRACE seconds each, and none is tried again."""
    _reasons_to_hurry.append(condition)


def _is_in_a_hurry() -> bool:
    return any(condition() for condition in _reasons_to_hurry)


class Deadline:
    def __init__(self, seconds: float) -> None:
        self._ends_at = time.monotonic() + seconds

    def next_wait(self) -> float:
        """How long to block before asking again. Raises TimeoutError once the time is up."""
        now = time.monotonic()
        if _is_in_a_hurry():
            self._ends_at = min(self._ends_at, now + GRACE)
        if now >= self._ends_at:
            raise TimeoutError
        return min(POLL, self._ends_at - now)


def sleep(seconds: float) -> None:
    """Wait before calling GitHub, or give the call up in a hurry."""
    while seconds > 0:
        if _is_in_a_hurry():
            raise UnavailableError("stopped while waiting for GitHub; the next tick tries again")
        time.sleep(min(POLL, seconds))
        seconds -= POLL
