"""Give each item a provider that is installed and not paused, and drop the items that must wait."""

import argparse
from collections.abc import Iterable, Iterator

from ghb_core import Json
from ghb_core.base import log
from ghb_core.base.errors import GhbError
from ghb_core.tool import cli, records


def main() -> None:
    parser = cli.parser(__doc__, "ghb-discover | ghb-route --dry-run --jq '[.number, .provider]'", writes=True)
    parser.add_argument("--provider", metavar="NAME", help="use only this provider")
    cli.run(parser, _route_all)


def _route_all(args: argparse.Namespace) -> int:
    reader, router, code = records.Reader(), None, 0
    for record in _suspects_last(reader):
        from .router import Router  # An idle tick never gets here.

        router = router or Router(args.provider, dry_run=args.dry_run)
        try:
            routed = record if "skipped" in record else router.route(record)
        except GhbError as error:
            log.warn(f"{records.name(record)}: {error}")
            routed, code = None, max(code, error.exit_code)
        if routed:
            records.emit(routed)
    return max(code, int(reader.failed))


def _suspects_last(given: Iterable[Json]) -> Iterator[Json]:
    """Or a few bad items would take every trial after a pause, and keep a sound provider from all the others."""
    late = []
    for record in given:
        from .router import suspects

        if (name := records.name(record)) in (names := suspects()):
            late.append((names.index(name), record))
        else:
            yield record
    yield from (record for _, record in sorted(late, key=lambda pair: pair[0]))
