"""List the issues and pull requests that wait for an agent: oldest first, repositories interleaved."""

import argparse
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from itertools import zip_longest

from ghb_core import Json
from ghb_core.base import log
from ghb_core.base.errors import GhbError
from ghb_core.config.loading import load_config
from ghb_core.github.client import MAX_AT_ONCE, client
from ghb_core.host import health
from ghb_core.tool import cli, records

from .scan import scan
from .service import Service

PATIENCE = 2  # Seconds that answered repositories wait for slower ones, to be interleaved with them.


def main() -> None:
    parser = cli.parser(__doc__, "ghb-discover --explain --jq '[.number, .skipped]'", scans=True)
    parser.add_argument("--provider", metavar="NAME", help="only items with this opt-in label")
    parser.add_argument("--installed", action="store_true", help="only items that an agent on this host can take")
    parser.add_argument("--explain", action="store_true", help="also list the items left out, each with `skipped`")
    parser.add_argument("--dry-run", action="store_true", help="with --installed: do not count this as a tick")
    cli.run(parser, discover, ticks_as=lambda args: "discover" if args.installed and not args.dry_run else None)


def discover(args: argparse.Namespace) -> int:
    settings = load_config()
    repos = settings.repo_names(args.repo)
    service = Service(settings, args.provider, installed_only=args.installed, explain=args.explain)
    health.served += [f"{repo.lower()} {label}" for repo in repos for label in service.installed]
    if not service.polled:
        return 0
    client().connect()
    pool = ThreadPoolExecutor(MAX_AT_ONCE)
    problems: dict[str, int] = {}
    for ready in _in_waves([pool.submit(scan, settings.for_repo(repo), repo, service) for repo in repos]):
        lists = []
        for future in ready:
            try:
                lists.append([record for record in future.result() if args.explain or "skipped" not in record])
            except GhbError as error:
                if str(error) not in problems:
                    log.warn(str(error))
                problems[str(error)] = error.exit_code
        for turn in zip_longest(*lists):
            for record in filter(None, turn):
                records.emit(record)
    return max(problems.values(), default=0)


def _in_waves(scans: list[Future[list[Json]]]) -> Iterator[list[Future[list[Json]]]]:
    """One unreachable repository must not hold up the others."""
    while scans:
        wait(scans, return_when=FIRST_COMPLETED)
        done = wait(scans, timeout=PATIENCE).done
        yield [each for each in scans if each in done]
        scans = [each for each in scans if each not in done]
