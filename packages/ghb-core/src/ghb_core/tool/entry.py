"""One shape for every tool: common flags, error wording and exit codes."""

import argparse
import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

from ghb_core import VERSION
from ghb_core.base.paths import Place
from ghb_core.config.schema import OVERRIDES
from ghb_core.host import crashes, health
from ghb_core.tool import records
from ghb_core.tool.problems import Problems


def parser(
    description: str | None, example: str, *, writes: bool = False, scans: bool = False
) -> argparse.ArgumentParser:
    made = argparse.ArgumentParser(
        description=description, epilog=f"example:\n  {example}", formatter_class=argparse.RawDescriptionHelpFormatter
    )
    made.add_argument("--version", action="version", version=f"%(prog)s {VERSION}")
    made.add_argument("--config", metavar="FILE", help="the config file (default: ~/.config/ghb/config.yml)")
    made.add_argument("--jq", metavar="FILTER", help="pass each output record through a jq filter")
    if writes:
        made.add_argument("--dry-run", action="store_true", help="show what would be done, and change nothing")
    if scans:
        made.add_argument("--repo", action="append", metavar="OWNER/NAME", help="a repository to scan (repeatable)")
    return made


def run(
    made: argparse.ArgumentParser,
    work: Callable[[argparse.Namespace], int],
    *,
    health_file: Callable[[argparse.Namespace], Place | None] = lambda args: None,
) -> NoReturn:
    """Run a tool and exit. If this call is part of a tick, `health_file` gives the place to note how it went."""
    args = made.parse_args()
    threading.excepthook = _tell_of_dead_thread
    # Through the environment, a flag also reaches the commands that this tool starts.
    for name in ("config", *OVERRIDES):
        if value := getattr(args, name, None):
            os.environ[f"GHB_{name.upper()}"] = value
    exit_code = _guarded(work, args)
    if place := health_file(args):
        health.note(place, exit_code)
    if not exit_code:
        crashes.forget_earlier()
    records.flush()
    with suppress(OSError):
        sys.stderr.flush()
    os._exit(exit_code)  # Tearing the interpreter down would add a tenth to an idle tick.


def _guarded(work: Callable[[argparse.Namespace], int], args: argparse.Namespace) -> int:
    try:
        records.set_filter(args.jq)
        return work(args)
    except BrokenPipeError:
        return 0
    except KeyboardInterrupt:
        return 130
    except Exception as caught:
        return Problems().tell(caught).exit_code


def _tell_of_dead_thread(failure: "threading.ExceptHookArgs") -> None:
    if isinstance(failure.exc_value, Exception):
        Problems().tell(failure.exc_value)
