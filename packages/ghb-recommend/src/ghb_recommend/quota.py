"""The state body's line on GitHub's rate limit."""

from datetime import UTC, datetime
from typing import Any, NamedTuple

from ghb_core.base import times
from ghb_core.github.client import GitHub


class _Reading(NamedTuple):
    remaining: int
    limit: int
    reset: int  # Seconds since the epoch.


class Quota:
    """GitHub's REST quota, as the replies that a run gets anyway report it."""

    def __init__(self, github: GitHub) -> None:
        self.readings: list[_Reading] = []
        github.session.hooks["response"].append(self._note)

    def _note(self, response: Any, **_: object) -> None:
        values = [response.headers.get(f"x-ratelimit-{name}", "") for name in ("remaining", "limit", "reset")]
        if response.headers.get("x-ratelimit-resource", "core") == "core" and all(map(str.isdigit, values)):
            self.readings.append(_Reading(*map(int, values)))

    def line(self, now: datetime) -> str:
        if not self.readings:
            return "UNKNOWN"
        remaining, limit, reset = min(self.readings)
        moment = datetime.fromtimestamp(reset, UTC)
        if not remaining:
            return f"EXHAUSTED until {times.iso(moment)}"
        return f"{remaining}/{limit} req/hr · resets in {until(moment, now)}"


def until(moment: datetime, now: datetime) -> str:
    """The time left, in words, rounded to whole minutes and at least one."""
    minutes = round((moment - now).total_seconds() / 60)
    return times.spoken(60 * max(1, minutes))
