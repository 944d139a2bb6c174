"""What happened on this host, one JSON line an event. Those that need a person also go to the `notify` command."""

import json
import os
from pathlib import Path

from ghb_core.base import clock, files, hosts, log, paths, times
from ghb_core.base.command import run_command
from ghb_core.base.text import one_line
from ghb_core.config.loading import load_config

FOR_PEOPLE = ("parked", "pr-ready", "answered", "login-dead", "provider-paused", "gave-up")
HOOK_SECONDS = 30


def path() -> Path:
    return paths.HISTORY.path


def add(event: str, **details: object) -> None:
    line = json.dumps({"event": event, "at": times.iso(clock.now()), **details})
    files.append_line(path(), line)
    if event in FOR_PEOPLE and (command := load_config().notify):
        env = {name: value for name, value in os.environ.items() if name not in hosts.TOKEN_VARIABLES}
        done = run_command(["/bin/sh", "-c", command], env, stdin=line + "\n", timeout=HOOK_SECONDS)
        if not done.ok:
            log.warn(f"the `notify` command failed on a {event} event: {one_line(done.err)}; try it by hand")
