"""Put parked items back in the queue. They come as arguments, or else as records on stdin."""

import argparse
import sys
from collections.abc import Iterator

from ghb_core.base import log
from ghb_core.base.errors import UsageError
from ghb_core.config.loading import load_config
from ghb_core.model.record import Record
from ghb_core.tool import entry, item_names, records
from ghb_core.tool.problems import Problems

from .retry import retry
from .verdict import Code

EXAMPLE = """ghb-retry ann/app#12 ann/app#14
  ghb-status --jq 'select(.state=="waiting")' | ghb-retry"""


def main() -> None:
    parser = entry.parser(__doc__, EXAMPLE, writes=True)
    parser.add_argument("items", nargs="*", metavar="ITEM", help="OWNER/NAME#N, a URL, or N with one repository")
    entry.run(parser, _retry_all)


def _retry_all(args: argparse.Namespace) -> int:
    if not args.items and sys.stdin.isatty():
        raise UsageError("name the items, as in `ghb-retry ann/app#12`, or pipe in their records")
    config, problems = load_config(), Problems()
    for record in _named(args.items, problems) if args.items else records.read(problems):
        with problems.caught(record):
            verdict = retry(record, config.for_repo(record.repo), dry_run=args.dry_run)
            if verdict.code == Code.QUEUED:
                record.drop("skipped", "skip_code")
            said = verdict.reason if verdict.code == Code.QUEUED else f"left alone: {verdict.reason}"
            log.notice(f"{record.name}: {said}")
            records.emit(record.to_json() | {"retry": verdict._asdict()})
    return problems.exit_code


def _named(arguments: list[str], problems: Problems) -> Iterator[Record]:
    for typed in arguments:
        with problems.caught():
            repo, number = item_names.parse(typed, load_config().repo_names)
            yield Record(repo=repo, number=number)
