"""Give each unread notification of the bot account an outcome, then acknowledge those that have one.

Threads that need an agent go to COMMAND, as records on its stdin. Without a command they stay unread.
"""

import argparse
from datetime import UTC, datetime

from ghb_core.base import times
from ghb_core.base.errors import UsageError
from ghb_core.tool import entry


def main() -> None:
    parser = entry.parser(__doc__, "ghb-notify-drain -- handle-issues --stdin", writes=True, scans=True)
    parser.add_argument("--cutoff", metavar="TIME", help="leave activity from then on unread (default: 90 s ago)")
    parser.add_argument("command", nargs="*", metavar="-- COMMAND", help="what answers the threads that need an agent")
    entry.run(parser, _drain)


def _drain(args: argparse.Namespace) -> int:
    from . import account, drain

    cutoff = None if args.cutoff is None else _moment(args.cutoff)
    bot = account.sign_in(args.repo)
    return drain.drain(bot, cutoff, args.command, dry_run=args.dry_run)


def _moment(typed: str) -> str:
    try:
        moment = datetime.fromisoformat(typed)
        if moment.year >= 1970:
            return times.iso(moment if moment.tzinfo else moment.replace(tzinfo=UTC))
    except (ValueError, OverflowError):
        pass
    raise UsageError(f"--cutoff: expected a time such as 2026-03-01T12:00:00Z, not '{typed}'")
