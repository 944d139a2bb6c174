"""Find the units that wait on each other."""

from collections.abc import Collection, Mapping


def cycles(waits_on: Mapping[str, Collection[str]]) -> dict[str, list[str]]:
    """Map each ref that is in a cycle to all the refs that it waits on and that also wait on it, itself included.

    This is Kosaraju's algorithm for strongly connected components. It does not recurse, because chains can be long.
    """
    waiters: dict[str, list[str]] = {}
    for ref, blockers in waits_on.items():
        for blocker in blockers:
            waiters.setdefault(blocker, []).append(ref)

    order = _finishing_order(waits_on)
    ungrouped = set(order)
    found: dict[str, list[str]] = {}
    for start in reversed(order):
        if start not in ungrouped:
            continue
        ungrouped.remove(start)
        group = [start]
        for ref in group:  # The group grows while it is walked.
            joining = ungrouped.intersection(waiters.get(ref, ()))
            ungrouped -= joining
            group += joining
        if len(group) > 1:
            group.sort(key=lambda each: (len(each), each))  # This puts #9 before #10.
            found |= dict.fromkeys(group, group)
    return found


def _finishing_order(waits_on: Mapping[str, Collection[str]]) -> list[str]:
    """Every ref, in the order in which a depth-first search is done with it."""
    finished: list[str] = []
    visited: set[str] = set()
    stack = [(ref, False) for ref in waits_on]
    while stack:
        ref, is_done = stack.pop()
        if is_done:
            finished.append(ref)
        elif ref not in visited:
            visited.add(ref)
            stack.append((ref, True))
            stack += [(blocker, False) for blocker in waits_on.get(ref, ())]
    return finished
