"""Read a repository's units from GitHub."""

from ghb_core import Json
from ghb_core.github.trust import Trust, user_id

from . import units
from .complexity import ComplexityPauses
from .details import COMMENTS, Details
from .graph import Graph
from .model import Unit, counted, listed

MAX_ROUNDS = 12  # Sub-issues nest 8 deep. A blocker further away than this counts as unreadable.


def read(trust: Trust, overview: Json, items: list[Json], state_number: int | None) -> tuple[list[Unit], list[str]]:
    """The units, and notes on what they leave out."""
    only_label = trust.config.recommend.only_label
    graph = Graph([overview["nameWithOwner"], trust.repo], items)
    details = Details(
        trust.github,
        has_sub_issues=any("sub_issues_summary" in item for item in items),
        has_dependencies=any("issue_dependencies_summary" in item for item in items),
    )
    complexity = ComplexityPauses(trust, units.tops(graph, state_number, only_label))
    asks = graph.questions() + complexity.questions()
    for _ in range(MAX_ROUNDS):
        for ask, answer in details.answers(asks):
            if ask.kind == COMMENTS:
                complexity.learn(ask, answer)
            else:
                graph.learn(ask, answer)
        asks = graph.questions()
        if not asks:
            break
    complexity.remember()
    # Check the author only of a pull request for an open issue, because the check may take a request.
    pulls = [pull for pull in overview["pulls"] if units.targets(graph, pull) and trust.accepts(pull["author"])]
    found = units.units(graph, units.tops(graph, state_number, only_label), pulls, _bots(trust, items))
    notes = []
    if strays := units.strays(graph):
        count = counted(len(strays), "open sub-issue")
        notes.append(f"Not ranked: {count} of an Epic that is closed or in another repository ({listed(strays)}).")
    return [unit._replace(complexity_pause=unit.ref in complexity.paused_refs) for unit in found], notes


def _bots(trust: Trust, items: list[Json]) -> set[str]:
    """User accounts that do not count as people: the drain's, and ghb's own unless it is a trusted person's."""
    users = (user for item in items for user in item.get("assignees") or [])
    own = {user["login"].lower() for user in users if trust.is_ghb(user) and user_id(user) not in trust.ids}
    return own | {trust.config.notifications.bot}
