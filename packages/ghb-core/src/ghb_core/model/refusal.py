"""Why an item is not worked on now. Code goes by the code, and people read the sentence."""

from enum import StrEnum
from typing import NamedTuple

from ghb_core.model import labels


class Skip(StrEnum):
    GONE = "gone"
    CLOSED = "closed"
    HAS_OUTCOME = "has-outcome"
    NO_OPT_IN = "no-opt-in"
    FOREIGN_RUN = "foreign-run"
    UNTRUSTED = "untrusted"
    ANSWERED = "answered"
    STALE_REQUEST = "stale-request"
    RELATIVES = "relatives"
    OUTSIDE_HOURS = "outside-hours"
    PULL_BUDGET = "pull-budget"
    UNREADABLE = "unreadable"
    LEASED = "leased"
    PAUSED = "paused"
    TROUBLE = "trouble"
    NOT_INSTALLED = "not-installed"
    OTHER_PROVIDER = "other-provider"
    NO_PROVIDER = "no-provider"


class Refusal(NamedTuple):
    code: Skip
    sentence: str


GONE = Refusal(Skip.GONE, "it no longer exists")
CLOSED = Refusal(Skip.CLOSED, "it is closed")
BUSY_HERE = Refusal(Skip.LEASED, "a run on this host has it")
FOREIGN_RUN = Refusal(
    Skip.FOREIGN_RUN,
    f"it has {labels.IN_PROGRESS} but no lease, so another program has it; if none does, remove the label",
)


def untrusted_author(login: str) -> Refusal:
    remedy = "comment `/ghb` on it to adopt it, or add them to `trusted`"
    return Refusal(Skip.UNTRUSTED, f"its author, {login}, is not trusted; {remedy}")
