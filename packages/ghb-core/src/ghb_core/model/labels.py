"""The labels that are an item's state. Names are compared in lower case, as GitHub does."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from ghb_core import Json

AUTO = "auto-ai"
IN_PROGRESS = "ai-in-progress"
NEED_ATTENTION = "ai-need-attention"
COMPLETE = "ai-complete"
OUTCOMES = (NEED_ATTENTION, COMPLETE)
STATUSES = (IN_PROGRESS, *OUTCOMES)
STAGES = ("ai-specify", "ai-plan", "ai-implement")


class LabelChange(NamedTuple):
    add: Sequence[str] = ()
    remove: Collection[str] = ()  # Only those that the item has are removed.


NO_CHANGE = LabelChange()
RELEASED = LabelChange(remove=[IN_PROGRESS])
NO_STAGE = LabelChange(remove=STAGES)
AT_REST = LabelChange(remove=[IN_PROGRESS, *STAGES])


def concluded(label: str) -> LabelChange:
    """Leave exactly this outcome label, and no stage label."""
    return LabelChange([label], {*OUTCOMES, *STAGES} - {label})


def at_stage(label: str) -> LabelChange:
    return LabelChange([label], set(STAGES) - {label})


def every(providers: Iterable[str]) -> list[str]:
    """All the labels that ghb uses."""
    return [*providers, AUTO, *STATUSES, *STAGES]


def names(labels: Iterable[Json]) -> list[str]:
    """The names of labels as GitHub lists them."""
    return [label["name"].lower() for label in labels]
