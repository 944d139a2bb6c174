"""How urgent an item is, by its labels. The queue and the recommender both go by this."""

import re
from collections.abc import Iterable, Sequence

MEDIUM = 0
_LEVELS = {"critical": -2, "high": -1, "medium": MEDIUM, "low": 1}
_NUMBERED = {"p0": -2, "p1": -1, "p2": MEDIUM, "p3": 1}
_PRIORITY_WORDS = ("priority", "prio")


def rank(labels: Iterable[str], configured: Sequence[Sequence[str]] | None) -> int:
    """How many steps below medium the item's highest label is, so that a lower number goes first.

    Counting from medium lets repositories with different lists share one queue.
    """
    names = [name.lower() for name in labels]
    if configured is None:
        ranks = [_usual_rank(name) for name in names]
    else:
        listed = _listed_ranks(configured)
        ranks = [listed.get(name) for name in names]
    return min((each for each in ranks if each is not None), default=MEDIUM)


def _usual_rank(name: str) -> int | None:
    """The rank of P1, `priority: high`, `Priority/High`, `high-priority` and the like."""
    words = re.findall(r"[^\W_]+", name)
    others = [word for word in words if word not in _PRIORITY_WORDS]
    if len(others) != 1:
        return None
    # A bare `high` may be a severity or a size.
    known = _NUMBERED if others == words else _NUMBERED | _LEVELS
    return known.get(others[0])


def _listed_ranks(configured: Sequence[Sequence[str]]) -> dict[str, int]:
    """Medium is where the list has it. If it has none, medium is just above its low, or else below the whole list."""
    steps = list(configured)
    usual = [{_LEVELS.get(name, _usual_rank(name)) for name in step} for step in steps]
    medium = next((index for index, ranks in enumerate(usual) if MEDIUM in ranks), None)
    if medium is None:
        medium = next((index for index, ranks in enumerate(usual) if _LEVELS["low"] in ranks), len(steps))
        steps.insert(medium, [])
    return {name: index - medium for index, step in enumerate(steps) for name in step}
