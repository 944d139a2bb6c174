"""One shape for every tool: common flags, error wording and exit codes."""

import argparse
import os
import sys
from collections.abc import Callable
from typing import NoReturn

from ghb_core import VERSION
from ghb_core.base import log
from ghb_core.base.errors import GhbError
from ghb_core.host import health
from ghb_core.tool import records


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
    ticks_as: Callable[[argparse.Namespace], str | None] = lambda args: None,
) -> NoReturn:
    """`ticks_as` names the tool if this call is part of a tick, whose health is then noted."""
    args = made.parse_args()
    for name in ("config", "jobs", "max_turns", "model", "effort", "limit_backoff_minutes"):
        if value := getattr(args, name, None):  # Through the environment, a flag also reaches the commands we start.
            os.environ[f"GHB_{name.upper()}"] = value
    try:
        records.set_filter(args.jq)
        code = work(args)
    except BrokenPipeError:
        code = 0
    except (GhbError, OSError) as caught:
        error = GhbError.of(caught)
        log.warn(str(error))
        code = error.exit_code
    except KeyboardInterrupt:
        code = 130
    if tool := ticks_as(args):
        health.note(tool, code)
    records.flush()
    sys.stderr.flush()
    os._exit(code)  # Tearing the interpreter down would add a tenth to an idle tick.
