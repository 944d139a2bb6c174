"""Notice a guard hook that starts and then fails, since every CLI goes on without its check.

Claude reports such a failure. For the others, the sandbox's copy of each guard writes its exit code to a log.
"""

import re
import shlex
from collections.abc import Callable, Iterator
from pathlib import Path

from ghb_core import Json
from ghb_core.agents.interface import Reading
from ghb_core.agents.settings import GUARD_EVENTS, table
from ghb_core.base import files

LOG_NAME = "ghb-guards.log"
_REFUSAL = 2  # The exit code with which a hook says no.
_CANNOT_RUN = (126, 127)  # A shell's exit codes.


def listed_in(settings: Json) -> Iterator[tuple[str, Json]]:
    """Each entry under a guard's event, with that event."""
    for event, entries in table(settings, "hooks").items():
        if event in GUARD_EVENTS and isinstance(entries, list):
            yield from ((event, table(entry)) for entry in entries)


def watched(hook: Json, event: str, log: Path, blank: Callable[[str], str]) -> Json:
    """The same hook, which logs its exit code if that is a failure. `blank` takes the secrets out of its command."""
    if not isinstance(hook.get("command"), str):
        return hook
    directory, file = shlex.quote(str(log.parent)), shlex.quote(str(log))
    on_exit = f"code=$?; case $code in 0|{_REFUSAL}) ;; *) mkdir -p {directory}; echo {event} $code >> {file} ;; esac"
    return hook | {"command": f"trap {shlex.quote(on_exit)} EXIT; {blank(hook['command'])}"}


def read_log(log: Path, reading: Reading) -> None:
    """Report the logged failures once. The agent can write there too, so only known words are taken."""
    if log.is_symlink() or not log.is_file():
        return
    for event, code in dict.fromkeys(re.findall(r"(?m)^(\w+) ([0-9]{1,3})$", files.tail(log, 10_000))):
        if event in GUARD_EVENTS:
            read_failure(event, int(code), reading)
    log.unlink()


def read_failure(hook_event: str, exit_code: int | None, reading: Reading) -> None:
    if exit_code == _REFUSAL:
        return
    failure = f"A {hook_event} hook failed" + (f" with exit code {exit_code}" if exit_code else "")
    if hook_event not in GUARD_EVENTS:
        reading.notes.append(f"{failure}.")
        return
    told = reading.concerns if exit_code in _CANNOT_RUN else reading.notes
    told.append(f"{failure}, so the agent's tools ran without its check. `sandbox.read` can show what it needs.")
