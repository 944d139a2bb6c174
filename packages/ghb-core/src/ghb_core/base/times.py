"""Moments and durations as text. Nothing here reads a clock."""

from datetime import UTC, datetime
from typing import NewType

MINUTE, HOUR, DAY = 60, 3600, 86400

Timestamp = NewType("Timestamp", str)  # A moment in ISO 8601. Those that `iso` made sort as text.


def iso(moment: datetime) -> Timestamp:
    return Timestamp(moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"))


def spoken(seconds: float) -> str:
    """A duration in its two largest units, such as "2h 5m"."""
    minutes, rest = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    parts = [f"{amount}{unit}" for amount, unit in ((hours, "h"), (minutes, "m"), (rest, "s")) if amount]
    return " ".join(parts[:2]) or "0s"
