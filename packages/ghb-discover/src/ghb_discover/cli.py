"""List the issues and pull requests that wait for an agent: by priority, then age, repositories interleaved."""

import argparse
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from itertools import chain, repeat

from ghb_core.base import paths
from ghb_core.base.errors import GhbError
from ghb_core.base.paths import Place
from ghb_core.config.loading import load_config
from ghb_core.config.schema import Config
from ghb_core.github.client import MAX_AT_ONCE, client
from ghb_core.host import health, troubles
from ghb_core.model import failures
from ghb_core.model.failures import Fault, Step
from ghb_core.model.record import Record
from ghb_core.model.refusal import Skip
from ghb_core.tool import entry, records
from ghb_core.tool.problems import Problems

from .order import in_turn
from .scan import scan
from .service import Service

INTERLEAVING_WAIT = 2  # Seconds that answered repositories wait for slower ones, to be interleaved with them.
ORDERING_WAIT = 8  # Further seconds of that, for the items that could not start at once in any case.


def main() -> None:
    parser = entry.parser(__doc__, "ghb-discover --explain --jq '[.number, .skipped]'", scans=True)
    parser.add_argument("--provider", metavar="NAME", help="only items with this opt-in label")
    parser.add_argument("--installed", action="store_true", help="only items that an agent on this host can take")
    parser.add_argument("--explain", action="store_true", help="also list the items left out, each with `skipped`")
    parser.add_argument("--dry-run", action="store_true", help="with --installed: do not count this as a tick")
    entry.run(parser, discover, health_file=_health_file)


def _health_file(args: argparse.Namespace) -> Place | None:
    return paths.LAST_DISCOVER if args.installed and not args.dry_run else None


def discover(args: argparse.Namespace) -> int:
    config = load_config()
    repos = config.repo_names(args.repo)
    service = Service(config, args.provider, installed_only=args.installed, explain=args.explain)
    health.served += [f"{repo.lower()} {label}" for repo in repos for label in service.installed]
    # With every provider paused there is nothing to look for, unless a finished run waits to be published.
    if not service.polled and not any(paths.WORKSPACES.path.glob("*/*/*/*/result.json")):
        return 0
    client().connect()
    pool, problems = ThreadPoolExecutor(MAX_AT_ONCE), Problems()
    scans = [
        pool.submit(_scan_in_tick if _health_file(args) else scan, config.for_repo(repo), repo, service)
        for repo in repos
    ]
    queue: list[Record] = []
    for wave, finished in enumerate(_in_waves(scans)):
        for future in finished:
            with problems.caught():
                queue += [record for record in future.result() if args.explain or not record.is_skipped]
        queue = in_turn(config, queue)
        # The first wave only fills the slots, so that a slower repository's urgent item still gets the next one.
        count = config.jobs if wave == 0 and len(finished) < len(scans) else len(queue)
        for record in queue[:count]:
            with problems.caught(record):
                records.emit(record)
        queue = queue[count:]
    return problems.exit_code


def _scan_in_tick(config: Config, repo: str, service: Service) -> list[Record]:
    """Scan, and count a failure, so that the owner hears of one that lasts."""
    try:
        found = scan(config, repo, service)
    except GhbError as error:
        troubles.note(Fault(error.scope, Step.SCAN, str(error), repo))
        raise
    troubles.clear(failures.subject(repo), Step.SCAN)
    troubles.note_unreadable(repo, [record for record in found if record.skip_code == Skip.UNREADABLE])
    return found


def _in_waves(scans: list[Future[list[Record]]]) -> Iterator[list[Future[list[Record]]]]:
    """Yield the scans as they finish, in groups. One unreachable repository must not hold up the others."""
    wait(scans, return_when=FIRST_COMPLETED)
    for seconds in chain([INTERLEAVING_WAIT, ORDERING_WAIT], repeat(INTERLEAVING_WAIT)):
        done = wait(scans, timeout=seconds).done
        yield [each for each in scans if each in done]
        scans = [each for each in scans if each not in done]
        if not scans:
            return
