"""The one door for exceptions. An unexpected one is logged with its traceback, and noted for `ghb-status --check`."""

import sys
import time
from contextlib import suppress
from pathlib import Path

from ghb_core import VERSION
from ghb_core.base import log, paths, stored
from ghb_core.base.errors import GhbError
from ghb_core.base.text import one_line
from ghb_core.base.typed import Typed

_STARTED = time.time()


class Crash(Typed):
    problem: str = ""


def explain(caught: BaseException) -> GhbError:
    """Any exception as an error that names its cause and a remedy."""
    if isinstance(caught, GhbError):
        return caught
    if isinstance(caught, OSError):
        return GhbError(f"{caught}; check that it exists, its permissions and the free disk space")
    import traceback  # It takes 3 ms, and few processes crash.

    log.detail(f"ghb {VERSION}, Python {sys.version.split()[0]}\n{''.join(traceback.format_exception(caught))}")
    cause = one_line(f"{type(caught).__name__}: {caught}")
    try:
        problem = f"{log.tool_name()} crashed ({cause}); please report this bug, with the end of {paths.LOG.path}"
        stored.write(_own_note(), Crash(problem=problem))
    except OSError as error:
        problem = f"{log.tool_name()} crashed ({cause}), and could not log that: {error}"
    return GhbError(problem)


def forget_earlier() -> None:
    """Clear this tool's note after a good run. One written during that run is another process's, and stays."""
    with suppress(OSError):
        if _own_note().stat().st_mtime < _STARTED:
            _own_note().unlink()


def unmended() -> list[str]:
    """One sentence for each tool that has crashed and has not run well since."""
    return [stored.read(Crash, path).problem for path in paths.CRASHES.entries() if path.suffix == ".json"]


def _own_note() -> Path:
    return paths.CRASHES.path / f"{log.tool_name()}.json"
