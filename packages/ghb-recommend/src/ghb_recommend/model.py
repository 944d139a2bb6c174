"""What the readers hand to the plan, and what the plan hands to the writers.

A unit is what gets ranked: an Epic with everything below it, or a standalone issue.
A ref is a name as the state body shows it: #12, owner/repo#12, or #slug for an Epic file.
An adapter is the state body's word for a provider.
"""

from collections.abc import Sequence
from typing import NamedTuple

# A unit's categories.
READY = "ready"
NEEDS_HUMAN = "needs-human"
BLOCKED = "blocked"
EXCLUDED = "excluded"
IN_FLIGHT = "in-flight"

STATE_LABEL = "agent-queue:state"


class Text(NamedTuple):
    """An issue or a phase whose criteria are judged."""

    name: str
    title: str
    body: str


class Blocker(NamedTuple):
    ref: str  # Empty if GitHub counts a blocker but does not show it.
    title: str | None  # None if it cannot be read.
    why: str


class Pull(NamedTuple):
    number: int
    url: str
    is_draft: bool
    target: str  # The unit or sub-issue that it is for.


class Unit(NamedTuple):
    ref: str
    title: str
    body: str = ""
    number: int | None = None  # None for an Epic file.
    url: str = ""
    updated: str = ""
    labels: Sequence[str] = ()
    humans: Sequence[str] = ()  # The people that it is assigned to.
    is_epic: bool = False
    members: Sequence[str] = ()  # The refs of its open sub-issues, at any depth.
    phases: Sequence[Text] = ()  # The members that have no members below them.
    open_count: int = 1
    closed_count: int = 0
    hidden_count: int = 0  # Open sub-issues that the token cannot read.
    blockers: Sequence[Blocker] = ()
    cycle: Sequence[str] = ()
    pulls: Sequence[Pull] = ()
    marked_busy: str = ""  # The ref that has ai-in-progress.
    question: str = ""  # What it waits on a person for.
    complexity_pause: bool = False
    archived: bool = False
    problem: str = ""  # Why its file cannot be read.


class Entry(NamedTuple):
    """A unit's place in the plan. `label` is the schema's short label or category, or the blocker."""

    unit: Unit
    category: str
    label: str
    detail: str
    provider: str | None = None
    rank: int | None = None
    link: str = ""

    @property
    def reason(self) -> str:
        if not self.label:
            return self.detail
        prefix = "waiting on " if self.category == BLOCKED else ""
        return f"{prefix}{self.label}: {self.detail}"


class Flight(NamedTuple):
    """An issue that an agent is working on."""

    ref: str
    adapter: str
    why: str
    progress: str = ""
    heartbeat: str = "unknown"
    session: str = "none"


class View(NamedTuple):
    """What is running, limited and free. It is ghb's own view, except for the parts that a context file gives."""

    default: str
    adapters: Sequence[str]  # Those that a unit may be switched to.
    known: Sequence[str]  # Those that a label may pin.
    limits: dict[str, str]
    slots: dict[str, str]
    flights: Sequence[Flight]
    given_flights: Sequence[Flight] | None = None  # From the context file.

    def is_limited(self, adapter: str) -> bool:
        return self.limits.get(adapter, "").startswith("RATE LIMITED")


def listed(names: Sequence[str], most: int = 5) -> str:
    shown = ", ".join(names[:most])
    if len(names) > most:
        return f"{shown} and {len(names) - most:,} more"
    return shown


def counted(count: int, noun: str) -> str:
    ending = "" if count == 1 else "s"
    return f"{count:,} {noun}{ending}"
