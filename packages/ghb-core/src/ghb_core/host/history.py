"""What happened on this host, one JSON line an event. Those that need a person also go to the `notify` command."""

import json
import os
from enum import StrEnum

from ghb_core.base import clock, files, hosts, log, paths, times
from ghb_core.base.command import run_command
from ghb_core.base.text import one_line
from ghb_core.config.loading import load_config

NOTIFY_SECONDS = 30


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


_HISTORY_ONLY = (Event.RUN, Event.KEPT, Event.ALL_LIMITED)


def add(event: Event, **details: object) -> None:
    line = json.dumps({"event": event, "at": times.iso(clock.now()), **details})
    files.append_line(paths.HISTORY.path, line)
    command = load_config().notify
    if command and event not in _HISTORY_ONLY:
        env = {name: value for name, value in os.environ.items() if name not in hosts.TOKEN_VARIABLES}
        done = run_command(["/bin/sh", "-c", command], env, stdin=line + "\n", timeout=NOTIFY_SECONDS)
        if not done.ok:
            log.warn(f"the `notify` command failed on a {event} event: {one_line(done.err)}; try it by hand")
