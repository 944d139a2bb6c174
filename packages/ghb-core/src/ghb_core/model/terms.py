"""The terms of a lease: who holds an item, for how long, and how many attempts it has used."""

from enum import StrEnum
from typing import NamedTuple

from ghb_core import Json
from ghb_core.base import times
from ghb_core.base.text import one_line
from ghb_core.base.times import DAY
from ghb_core.model.refusal import Refusal, Skip

LEASE_VERSION = 1
LONGEST_LEASE = 7 * DAY


class LeaseState(StrEnum):
    HELD = "held"
    FREE = "free"  # No run has the item. The lease stays to carry the count of attempts.
    LIMITED = "limited"  # The item is parked only because every provider has reached its limit.


class Terms(NamedTuple):
    """Every reader of the repository can see these, so they name no machine and no person."""

    state: LeaseState = LeaseState.HELD
    id: str = ""
    host: str = ""
    item: int = 0
    provider: str = ""
    task: str = "work"
    head: str = ""  # The commit that a follow-up began on. Its checks stay the causes while the branch moves.
    round: int = 0
    round_start: str = ""  # The pull request's commit when that round began, if it had one.
    seconds: float = 900.0
    supervised: bool = True  # False for a claim by hand, which no process holds.
    reserved: bool = False  # Its host has unpublished work, so others wait for a free lease as if it were held.
    attempts: int = 0
    continuations: int = 0
    started: str = ""

    @classmethod
    def parse(cls, given: object) -> "Terms":
        """Anyone with write access can push a lease. What ghb cannot read counts as held, and then expires."""
        found = given if isinstance(given, dict) else {}
        usable = {key: found[key] for key, default in cls._field_defaults.items() if _fits(found.get(key), default)}
        terms = cls(**usable)
        seconds = float(min(terms.seconds, LONGEST_LEASE))
        state = found.get("state", LeaseState.HELD)
        if found.get("version", LEASE_VERSION) != LEASE_VERSION or state not in list(LeaseState):
            return cls(item=terms.item, seconds=seconds, attempts=terms.attempts)
        return terms._replace(
            state=LeaseState(state),
            head=_commit_or_nothing(terms.head),
            round_start=_commit_or_nothing(terms.round_start),
            seconds=seconds,
            provider=one_line(terms.provider, 50),
        )

    def to_json(self) -> Json:
        return self._asdict()

    @property
    def is_held(self) -> bool:
        return self.state == LeaseState.HELD

    @property
    def is_attached(self) -> bool:
        """Whether a person holds the item through ghb-attach, which uses no attempt."""
        return self.task == "attach"

    def following(self, before: "Terms") -> "Terms":
        """These terms for a new claim. It uses one attempt, and inherits the counts of the lease before it."""
        attempts = before.attempts if self.is_attached else before.attempts + 1
        counted = self._replace(attempts=attempts, continuations=before.continuations)
        return counted._replace(head=before.head, round=before.round, round_start=before.round_start)

    def charged(self) -> "Terms":
        """Free the lease, and keep the attempt that the claim has already counted."""
        return self._replace(state=LeaseState.FREE)

    def refunded(self) -> "Terms":
        """Free the lease, and give this run's attempt back."""
        attempts = self.attempts if self.is_attached else max(0, self.attempts - 1)
        return self._replace(state=LeaseState.FREE, attempts=attempts)


def _commit_or_nothing(text: str) -> str:
    return text if text.isascii() and text.isalnum() else ""


def _fits(value: object, default: object) -> bool:
    if type(default) is int:
        return type(value) is int and 0 <= value < 1e9
    if type(default) is float:
        return isinstance(value, int | float) and 0 <= value < 1e9
    return type(value) is type(default)


class Lease(NamedTuple):
    commit: str
    terms: Terms


class Viewpoint(NamedTuple):
    """What one host knows about a lease, beside its terms."""

    is_ours: bool  # This host took the lease.
    holder_lives: bool  # A process on this host holds the item.
    watched_for: float  # Seconds for which this host has seen the same lease commit.


def obstacle(terms: Terms, here: Viewpoint, *, reclaim: bool) -> Refusal | None:
    """Why this host cannot take a lease now."""
    if not terms.is_held and not terms.reserved:
        return None
    is_by_hand = terms.is_held and not terms.supervised
    seconds_left = terms.seconds - here.watched_for
    if here.is_ours and not is_by_hand:
        # This host can see whether its own holder lives, so it need not wait for the lease to run out.
        if here.holder_lives:
            worker = "someone with ghb-attach" if terms.is_attached else terms.provider
            return Refusal(Skip.LEASED, f"{worker} is working on it, on this host")
    elif seconds_left > 0:
        holder = "a claim by hand" if here.is_ours else "another host"
        wait = times.spoken(seconds_left)
        return Refusal(Skip.LEASED, f"{holder} has it; if that does not renew its lease, it is free in {wait}")
    if terms.is_held and not reclaim:
        remedy = "pipe its record to `ghb-claim --release --force`"
        return Refusal(Skip.LEASED, f"its run has died and `reclaim` is off; {remedy}")
    return None
