"""Tell why each run failed (limit, transient, auth, outdated or none), and pause its provider accordingly."""

import argparse
import sys
from datetime import UTC, datetime
from pathlib import Path

from ghb_core.agents import pauses
from ghb_core.base import clock, times
from ghb_core.base.errors import UsageError
from ghb_core.config.loading import load_config
from ghb_core.config.schema import Config
from ghb_core.host import troubles
from ghb_core.model.record import Record, Stage
from ghb_core.tool import entry, records, stage

from . import pausing


def main() -> None:
    parser = entry.parser(__doc__, "ghb-limit --explain --provider claude < transcript.jsonl", writes=True)
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--explain", action="store_true", help="read a transcript or a bare message, and change nothing")
    mode.add_argument("--list", action="store_true", help="show what is paused on this host")
    mode.add_argument("--clear", metavar="NAME", help="lift the pause of a provider, OWNER/NAME or OWNER/NAME#N")
    parser.add_argument("--provider", metavar="NAME", help="with --explain: whose output it is")
    parser.add_argument("--now", metavar="TIME", help="with --explain: when it was written, in ISO 8601")
    parser.add_argument("--limit-backoff-minutes", metavar="N", help="the pause after a limit that names no reset time")
    parser.add_argument("--log-pauses", metavar="FILE", help="append the name of each provider that is paused")
    entry.run(parser, _dispatch)


def _dispatch(args: argparse.Namespace) -> int:
    if args.explain:
        from .failure import explain

        if not args.provider:
            raise UsageError("--explain needs --provider NAME")
        found = explain(load_config(), args.provider.lower(), sys.stdin.buffer, _moment(args.now))
        records.emit({"kind": found.kind, "retry_at": found.reset and times.iso(found.reset)})
    elif args.list:
        for pause in pauses.active(load_config()).values():
            records.emit(pause._asdict())
        for paused in troubles.pauses():
            records.emit(paused)
    elif args.clear:
        pausing.clear(load_config(), args.clear.lower(), dry_run=args.dry_run)
    else:
        return _judge_all(args)
    return 0


def _moment(typed: str | None) -> datetime:
    try:
        return datetime.fromisoformat(typed).astimezone(UTC) if typed else clock.now()
    except ValueError:
        raise UsageError(f"--now: expected a time such as 2027-01-02T16:00:00Z, not '{typed}'") from None


def _judge_all(args: argparse.Namespace) -> int:
    stage.load_meanwhile()

    def handle(record: Record, config: Config) -> int:
        record.limit, needs_person = pausing.judge(record, config, dry_run=args.dry_run)
        if args.log_pauses and record.limit.paused_until:
            with Path(args.log_pauses).open("a") as names:
                print(record.provider, file=names)
        return int(needs_person)

    return stage.each_record(Stage.LIMIT, handle)
