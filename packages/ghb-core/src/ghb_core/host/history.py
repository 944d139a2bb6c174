"""What happened on this host, one JSON line an event. Those that need a person also go to the `notify` command."""

import json
from enum import StrEnum
from pathlib import Path

from ghb_core.base import clock, files, paths, times
from ghb_core.host import notify
from ghb_core.model.record import Outcome


class Event(StrEnum):
    RUN = "run"
    KEPT = "kept"
    ALL_LIMITED = "all-limited"
    PARKED = "parked"
    PR_READY = "pr-ready"
    ANSWERED = "answered"
    LOGIN_DEAD = "login-dead"
    PROVIDER_PAUSED = "provider-paused"
    GAVE_UP = "gave-up"
    REPO_PAUSED = "repo-paused"
    HOST_BLOCKED = "host-blocked"


_HISTORY_ONLY = (Event.RUN, Event.KEPT, Event.ALL_LIMITED)


def add(event: Event, **details: object) -> None:
    line = json.dumps({"event": event, "at": times.iso(clock.now()), **details})
    files.append_line(paths.HISTORY.path, line)
    if event not in _HISTORY_ONLY:
        notify.send(event, line)


def ending(outcome: Outcome, *, has_pull: bool) -> Event:
    """The event for a round that has ended with this outcome."""
    if outcome != Outcome.COMPLETE:
        return Event.PARKED
    return Event.PR_READY if has_pull else Event.ANSWERED


def has_run(run_id: str | None) -> bool:
    """Whether this host has recorded how that run ended."""
    current = paths.HISTORY.path
    needle = f'"run": {json.dumps(run_id)}'.encode()
    return any(needle in path.read_bytes() for path in (current, Path(f"{current}.1")) if path.exists())
