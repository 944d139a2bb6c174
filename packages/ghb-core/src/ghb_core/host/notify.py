"""Hand events to the owner's `notify` command. One that it does not take is kept, and a later tick tries again."""

import os
from datetime import timedelta
from pathlib import Path

from ghb_core.base import clock, files, hosts, ids, log, paths, stored, times
from ghb_core.base.command import run_command
from ghb_core.base.text import one_line
from ghb_core.base.times import MINUTE, Timestamp
from ghb_core.base.typed import Typed
from ghb_core.config.loading import load_config
from ghb_core.model import failures

NOTIFY_SECONDS = 30
OVERDUE_AFTER = 15 * MINUTE


class _Undelivered(Typed):
    event: str = ""
    line: str = ""
    at: Timestamp | None = None
    failures: int = 0
    due: Timestamp | None = None
    problem: str = ""


def send(event: str, line: str) -> None:
    """The event is stored first, so that not even a kill loses it."""
    if load_config().notify:
        now = times.iso(clock.now())
        path = paths.OUTBOX.path / f"{now}-{ids.new_id()}.json"
        stored.write(path, _Undelivered(event=event, line=line, at=now))
        _deliver(path)


def retry() -> None:
    for path in _waiting():
        if not _deliver(path):
            return  # The command is probably down, and each try may take its whole time.


def problem() -> str | None:
    """For `ghb-status --check`, which is then the only way left to reach the owner."""
    oldest = next((stored.read(_Undelivered, path) for path in _waiting()), None)
    if oldest and oldest.at and oldest.failures and clock.age(oldest.at) > OVERDUE_AFTER:
        return f"the `notify` command has failed since {oldest.at} ({oldest.problem}); try it by hand"
    return None


def _waiting() -> list[Path]:
    return [path for path in paths.OUTBOX.entries() if path.suffix == ".json"]


def _deliver(path: Path) -> bool:
    """False if the command was tried and failed."""
    lock_path = path.with_suffix(".lock")
    lock = files.try_lock(lock_path)
    if not lock:  # Another process is delivering it.
        return True
    with lock:
        message, config = stored.read(_Undelivered, path), load_config()
        if message.due and clock.age(message.due) < 0:
            return True
        is_too_old = message.at is not None and clock.age(message.at) > (paths.OUTBOX.keep or 0)
        if message.line and config.notify and not is_too_old:
            env = {name: value for name, value in os.environ.items() if name not in hosts.TOKEN_VARIABLES}
            done = run_command(["/bin/sh", "-c", config.notify], env, stdin=message.line + "\n", timeout=NOTIFY_SECONDS)
            if not done.ok:
                _put_off(path, message, one_line(done.err), config.limit_backoff)
                return False
        path.unlink(missing_ok=True)
        lock_path.unlink(missing_ok=True)
        return True


def _put_off(path: Path, message: _Undelivered, cause: str, longest: float) -> None:
    message.failures, message.problem = message.failures + 1, cause
    message.due = times.iso(clock.now() + timedelta(seconds=failures.delay(message.failures, longest)))
    stored.write(path, message)
    tell = log.warn if message.failures == 1 else log.info
    tell(f"the `notify` command failed on a {message.event} event: {cause}; it is tried again later, or try it by hand")
