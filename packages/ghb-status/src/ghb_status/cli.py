"""Show what is running, queued, waiting on you, paused or kept on this host. In a pipe, print records."""

import argparse
import sys

from ghb_core import Json
from ghb_core.base import log
from ghb_core.base.errors import UsageError
from ghb_core.config import parser as parse
from ghb_core.config.loading import load_config
from ghb_core.tool import entry, item_names, records

from . import board, ticks

EXAMPLE = """ghb-status
  ghb-status ann/app#12          # Why was it not picked up?
  ghb-status --since 12h --markdown
  ghb-status --log ann/app#12"""


def main() -> None:
    parser = entry.parser(__doc__, EXAMPLE, scans=True)
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("item", nargs="?", metavar="OWNER/NAME#N", help="only this item, even if it has no label")
    mode.add_argument("--since", metavar="AGE", help="report what this host did in that time, such as 12h")
    mode.add_argument("--log", metavar="OWNER/NAME#N", help="show the transcript of the item's last run")
    mode.add_argument(
        "--check", nargs="?", const="15m", metavar="AGE", help="exit 1 if ticks keep failing, or none ran in AGE (15m)"
    )
    parser.add_argument("--markdown", action="store_true", help="print Markdown, in a pipe too")
    parser.add_argument("--follow", action="store_true", help="with --log: follow a live run, in a pipe too")
    entry.run(parser, status)


def status(args: argparse.Namespace) -> int:
    if args.follow and not args.log:
        raise UsageError("--follow goes only with --log; see --help")
    if args.markdown and (args.jq or args.log or args.check):
        raise UsageError("--markdown cannot go with --jq, --log or --check; see --help")
    loaded = load_config()
    only = loaded.repo_names(args.repo) if args.repo else []
    if args.check is not None:
        return _check(_seconds("--check", args.check), as_record=bool(args.jq))
    if args.log is not None:
        from . import transcript

        follow = args.follow or sys.stdout.isatty()
        transcript.show(loaded, *_item(args.log, only), follow=follow, as_records=bool(args.jq))
        return 0
    if args.since is not None:
        from . import morning

        _show(args, morning.report(_seconds("--since", args.since), only))
        return 0
    found = board.one(loaded, *_item(args.item, only)) if args.item else board.everything(loaded, only)
    _show(args, found)
    return int(any(record["state"] == "unknown" for record in found))


def _show(args: argparse.Namespace, found: list[Json]) -> None:
    if args.jq or not (args.markdown or sys.stdout.isatty()):
        for record in found:
            records.emit(record)
        return
    from . import layout, render

    page = layout.morning(found, args.since) if args.since else layout.board(found, one_item=bool(args.item))
    (render.as_markdown if args.markdown else render.on_terminal)(page)


def _check(longest_silence: float, *, as_record: bool) -> int:
    """Silent when all is well, so that cron mails only trouble."""
    tick = ticks.last(longest_silence)
    if as_record:
        records.emit(tick)
    if tick["problem"]:
        log.warn(tick["problem"])
    return int(bool(tick["problem"]))


def _seconds(flag: str, typed: str) -> float:
    try:
        return parse.duration(typed)
    except ValueError as error:
        raise UsageError(f"{flag}: {error}") from None


def _item(typed: str, only: list[str]) -> tuple[str, int]:
    return item_names.parse(typed, lambda: only or board.repositories(load_config()))
