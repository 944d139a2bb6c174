"""Claim each item for this host: a slot, its lease, a fresh check, then ai-in-progress.

With a COMMAND, run it once for each item with the record on stdin, renew the lease meanwhile, and release it after.
Without one, print the claimed records; each lease then lasts `timeout`, or until --release.
"""

import argparse
import time
from itertools import chain

from ghb_core.base import paths
from ghb_core.base.errors import UsageError
from ghb_core.tool import entry, records
from ghb_core.tool.problems import Problems

SWEEP_EVERY = 3600


def main() -> None:
    example = "ghb-discover | ghb-claim -- sh -c 'ghb-checkout | ghb-run | ghb-limit | ghb-salvage | ghb-report'"
    parser = entry.parser(__doc__, example, writes=True)
    parser.add_argument("--jobs", metavar="N", help="agents at once on this host, over all ticks")
    parser.add_argument("--wait", action="store_true", help="wait for a slot even when other ticks hold them all")
    ahead = "start COMMAND while the claim is still being checked; if that fails, its stdin is empty"
    parser.add_argument("--preload", action="store_true", help=ahead)
    parser.add_argument("--release", action="store_true", help="give up the claims of the records on stdin")
    parser.add_argument("--force", action="store_true", help="with --release: also leases that another host left")
    parser.add_argument("command", nargs="*", metavar="-- COMMAND", help="what to run for each item")
    entry.run(parser, claim, health_file=lambda args: paths.LAST_CLAIM if _is_tick(args) else None)


def _is_tick(args: argparse.Namespace) -> bool:
    return bool(args.command) and not args.dry_run


def claim(args: argparse.Namespace) -> int:
    if (args.release and args.command) or (args.force and not args.release):
        raise UsageError("--release takes no command, and --force goes only with --release; see --help")
    problems = Problems()
    wanted = (record for record in records.read(problems) if not record.is_skipped)
    # An idle tick passes all of these gates, and so imports nothing dear.
    if _is_tick(args) and (paths.OUTBOX.entries() or paths.TROUBLES.path.exists()):
        from .upkeep import look_after_host

        with problems.caught():
            look_after_host()
    if first := next(wanted, None):
        from . import modes

        modes.run(args, chain([first], wanted), problems)
    if _is_tick(args) and _is_time_to_sweep():
        paths.LAST_SWEEP.path.touch()
        from .sweep import sweep

        sweep(problems)
    return problems.exit_code


def _is_time_to_sweep() -> bool:
    stamp = paths.LAST_SWEEP.path
    return not stamp.exists() or time.time() - stamp.stat().st_mtime >= SWEEP_EVERY
