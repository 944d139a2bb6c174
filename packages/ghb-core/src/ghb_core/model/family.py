"""The rules of an issue's family: its ancestors, its sub-issues, and the issues that block them.

The runner and the recommender fetch issues in different ways and shapes. So these functions take any kind of issue,
and the caller says how to get from one to the next.
"""

from collections.abc import Callable, Collection, Container, Iterable, Iterator, Mapping
from typing import TypeVar

from ghb_core.model import labels

Issue = TypeVar("Issue")
Name = TypeVar("Name")  # Whatever identifies an issue, such as "#12".

MAX_DEPTH = 8  # GitHub nests sub-issues no deeper than this.

# The labels that keep an agent away from an issue for now.
OUT_OF_SCOPE = ("wontfix", labels.COMPLETE)
NEEDS_DESIGN = "needs-design"
BLOCKED = "blocked"
NOT_NOW = frozenset({*OUT_OF_SCOPE, NEEDS_DESIGN, BLOCKED})


def ancestors(issue: Issue, parent_of: Callable[[Issue], Issue | None]) -> Iterator[Issue]:
    """Yield the parent, then its parent, and so on. Each is asked for only when it is needed, and a loop ends."""
    visited = [issue]
    parent = parent_of(issue)
    while parent is not None and parent not in visited:
        yield parent
        visited.append(parent)
        parent = parent_of(parent)


def descendants(issue: Issue, children_of: Callable[[Issue], Iterable[Issue]], depth: int = MAX_DEPTH) -> list[Issue]:
    """The sub-issues down to `depth` levels, each followed by its own."""
    if depth == 0:
        return []
    found = []
    for child in children_of(issue):
        found.append(child)
        found += descendants(child, children_of, depth - 1)
    return found


def outside_blockers(blockers: Iterable[Name], members: Container[Name]) -> list[Name]:
    """The blockers that hold up a whole family. One that is itself a member only decides the order of the phases."""
    return [blocker for blocker in blockers if blocker not in members]


def phase_order(sub_issues: Iterable[Name], blockers: Mapping[Name, Collection[Name]]) -> list[Name]:
    """Keep the Epic's own order, except that each sub-issue comes after those that block it.

    If all that remain are blocked, they wait on each other, and the first of them goes next.
    """
    remaining = list(sub_issues)
    phases = []
    while remaining:
        unfinished = set(remaining)
        unblocked = (name for name in remaining if unfinished.isdisjoint(blockers[name]))
        phase = next(unblocked, remaining[0])
        phases.append(phase)
        remaining.remove(phase)
    return phases
