"""Two clocks: UTC for people and records, uptime for leases."""

import time
from datetime import UTC, datetime

from ghb_core.base import deadlines

FIRST_BACK_OFF = 0.25  # Seconds. It doubles with each try.


def now() -> datetime:
    return datetime.now(UTC)


def age(moment: str) -> float:
    """Seconds since then, or 0 if it is unreadable: other hosts write their own leases."""
    try:
        return (now() - datetime.fromisoformat(moment)).total_seconds()
    except (ValueError, TypeError):
        return 0


def uptime() -> float:
    """Seconds that all of a host's processes share, that count through sleep, and that nobody can set."""
    return time.clock_gettime(getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC))


def back_off(tries: int) -> None:
    """Sleep before another try, with jitter so that rivals part."""
    import random

    deadlines.sleep(FIRST_BACK_OFF * 2**tries * random.uniform(0.5, 1.5))
