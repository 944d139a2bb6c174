"""Give each item a provider that is installed and not paused, and drop the items that must wait."""

import argparse
from itertools import chain

from ghb_core.base import paths
from ghb_core.tool import entry, records
from ghb_core.tool.problems import Problems


def main() -> None:
    parser = entry.parser(__doc__, "ghb-discover | ghb-route --dry-run --jq '[.number, .provider]'", writes=True)
    parser.add_argument("--provider", metavar="NAME", help="use only this provider")
    entry.run(parser, _route_all, health_file=lambda args: None if args.dry_run else paths.LAST_ROUTE)


def _route_all(args: argparse.Namespace) -> int:
    problems = Problems()
    given = records.read(problems)
    first = next(given, None)
    if not first:  # An idle tick ends here, before anything dear is imported.
        return problems.exit_code
    from .router import Router, suspects_last

    router = Router(args.provider, dry_run=args.dry_run)
    for record in suspects_last(chain([first], given)):
        with problems.caught(record):
            if record.is_skipped or router.route(record):
                records.emit(record)
    return problems.exit_code
