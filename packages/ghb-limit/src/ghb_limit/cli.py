"""Tell why each run failed (limit, transient, auth or none), and pause its provider accordingly."""

import argparse
import sys
from datetime import UTC, datetime

from ghb_core import Json
from ghb_core.agents import pauses
from ghb_core.base import clock, times
from ghb_core.base.errors import UsageError
from ghb_core.config.loading import load_config
from ghb_core.config.schema import Config
from ghb_core.tool import cli, records, stage

from . import pausing


def main() -> None:
    parser = cli.parser(__doc__, "ghb-limit --explain --provider claude < transcript.jsonl", writes=True)
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--explain", action="store_true", help="read a transcript or a bare message, and change nothing")
    mode.add_argument("--list", action="store_true", help="show the providers' pauses")
    mode.add_argument("--clear", metavar="NAME", help="lift a provider's pause")
    parser.add_argument("--provider", metavar="NAME", help="with --explain: whose output it is")
    parser.add_argument("--now", metavar="TIME", help="with --explain: when it was written, in ISO 8601")
    parser.add_argument("--limit-backoff-minutes", metavar="N", help="the pause after a limit that names no reset time")
    parser.add_argument("--log-pauses", metavar="FILE", help="append the name of each provider that is paused")
    cli.run(parser, _dispatch)


def _dispatch(args: argparse.Namespace) -> int:
    if args.explain:
        from .failure import explain

        if not args.provider:
            raise UsageError("--explain needs --provider NAME")
        found = explain(load_config(), args.provider.lower(), sys.stdin.buffer, _moment(args.now))
        records.emit({"kind": found.kind, "retry_at": found.reset and times.iso(found.reset)})
    elif args.list:
        for name, pause in pauses.active(load_config()).items():
            records.emit({"provider": name, **pause})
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
    alarms = []

    def handle(record: Json, settings: Config) -> Json:
        limit = pausing.judge(record, settings, dry_run=args.dry_run)
        alarms.append(limit.pop("alarm", False))
        if args.log_pauses and limit.get("paused_until"):
            with open(args.log_pauses, "a") as names:  # noqa: PTH123
                print(record.get("provider"), file=names)
        return {"limit": limit}

    return max(stage.each_record("limit", handle), int(any(alarms)))
