"""The order of the queue over all repositories: by priority, then one item from each repository in turn."""

from collections import Counter

from ghb_core.config.schema import Config
from ghb_core.model import priority
from ghb_core.model.record import Record


def in_turn(config: Config, found: list[Record]) -> list[Record]:
    """Within one priority, each repository's records keep the order that they came in."""
    lists = {repo: config.for_repo(repo).priority for repo in {record.repo for record in found}}
    turns: Counter[tuple[int, str]] = Counter()
    places = {}
    for record in found:
        rank = priority.rank(record.labels, lists[record.repo])
        places[record.name] = (rank, turns[rank, record.repo])
        turns[rank, record.repo] += 1
    return sorted(found, key=lambda record: places[record.name])
