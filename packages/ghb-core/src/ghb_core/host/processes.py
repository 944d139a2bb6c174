"""End everything that a run started.

The processes are found by a variable in their environment, because agents' tools leave the process group.
"""

import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import psutil

MARK = "GHB_WORKSPACE"


def end(workspace: Path, root: int | None = None, *, grace: float = 0) -> None:
    """End the processes marked with `workspace` and all below `root`: SIGTERM, `grace` seconds, then SIGKILL."""
    import psutil

    kill_at = time.monotonic() + grace
    warned: set[psutil.Process] = set()
    known = _living(workspace, root, set())
    while known:
        # Signal parents first. Otherwise a wrapper could see its child end, and report success.
        for process in sorted(known, key=lambda each: (each.create_time(), each.pid)):
            with suppress(psutil.Error):
                if time.monotonic() >= kill_at:
                    process.kill()
                elif process not in warned and process.name() != "bwrap":  # SIGTERM to bwrap kills all inside.
                    process.terminate()
                    warned.add(process)
        if time.monotonic() > kill_at + 10:  # Stop waiting: what is stuck in the kernel dies when it returns.
            return
        time.sleep(0.02)
        known = _living(workspace, root, known)


def _living(workspace: Path, root: int | None, known: set["psutil.Process"]) -> set["psutil.Process"]:
    import psutil

    found = set(known)
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process.pid == root or process.environ().get(MARK) == str(workspace):
                found |= {process, *process.children(recursive=True)}
    living = set()
    for process in found:
        with suppress(psutil.Error):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                living.add(process)
    return living
