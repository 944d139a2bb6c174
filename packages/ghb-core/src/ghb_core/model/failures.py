"""One rule for every failure that ghb cannot just report on its item: each has a scope, a cap and a way to the owner.

| Scope      | Next try                        | Cap                                   | Then                          |
|------------|---------------------------------|---------------------------------------|-------------------------------|
| Passing    | After a delay that doubles      | `attempts` tries over `limit_backoff` | As its item or its repository |
| Item       | The next tick                   | `attempts`                            | Parked, with the cause        |
| Repository | The next tick                   | 2 tries, or 3 items that fail alike   | Paused: `repo-paused`         |
| Provider   | See `policy` in ghb-limit       |                                       | Paused: `provider-paused`     |
| Host       | Each tick, which costs nothing  | 1                                     | Blocked: `host-blocked`       |

An item that cannot be parked on GitHub is paused on this host instead. While something is paused, one item tries every
`limit_backoff`. A failure that a run reports is `lifecycle`'s to judge, and counts in the lease.
"""

import re
from collections.abc import Mapping
from datetime import datetime, timedelta
from enum import StrEnum
from typing import NamedTuple

from ghb_core.base import ids, times
from ghb_core.base.errors import Scope
from ghb_core.base.times import Timestamp
from ghb_core.base.typed import Typed
from ghb_core.config.schema import Config

HOST = "host"  # The subject of the host's own trouble. The others are OWNER/NAME and OWNER/NAME#N.
ITEMS_ALIKE = 3
REPOSITORY_TRIES = 2


class Step(StrEnum):
    """Where a failure happened."""

    SCAN = "scan"
    WATCH = "watch"  # A scan's read of one item's pull request or command.
    CLAIM = "claim"
    FETCH = "fetch"
    SETUP = "setup"
    RUN = "run"
    PUBLISH = "publish"


class Fault(NamedTuple):
    scope: Scope
    step: Step
    reason: str
    repo: str = ""
    number: int | None = None

    @property
    def signature(self) -> str:
        """Equal for failures that differ only in ids, numbers and times."""
        return ids.digest(self.step, re.sub(r"\S*\d\S*", "", self.reason))


class Trouble(Typed):
    """The failures in a row of one item, one repository or the host."""

    scope: Scope = Scope.ITEM
    step: Step = Step.CLAIM
    reason: str = ""
    signature: str = ""
    count: int = 0
    since: Timestamp | None = None
    until: Timestamp | None = None  # When the next try is due.
    is_spent: bool = False  # It has reached its cap.
    needs_person: bool = False  # It is paused, and the owner has been told.
    base: str | None = None  # The default branch's commit at the last try. A new one is worth another.

    @property
    def wants_parking(self) -> bool:
        """Whether the item's next claim should only park it."""
        return self.is_spent and not self.needs_person

    def is_due(self, now: datetime, base: str | None = None) -> bool:
        """Whether it is time for the next try. `base` is the default branch's commit now, if that is known."""
        has_new_base = base is not None and base != self.base
        return has_new_base or not self.until or datetime.fromisoformat(self.until) <= now


def subject(repo: str, number: int | None = None) -> str:
    return f"{repo.lower()}#{number}" if number else repo.lower()


def delay(failures: int, longest: float) -> float:
    """The wait after so many passing failures in a row. The first gets none, as its request was itself tried again."""
    return 0 if failures < 2 else min(2.0 ** min(failures - 1, 30), longest)


def note(troubles: dict[str, Trouble], fault: Fault, config: Config, now: datetime) -> str:
    """Count a failure in `troubles`. Returns the subject that it is put down to."""
    name = _subject_of(troubles, fault)
    alike = _items_alike(troubles, fault) if name == subject(fault.repo) else []
    for other in alike:  # It was not their fault after all.
        del troubles[other]
    before = troubles.get(name, Trouble())
    after = troubles[name] = Trouble(
        scope=fault.scope,
        step=fault.step,
        reason=fault.reason,
        signature=fault.signature,
        count=before.count + len(alike) + 1,
        since=before.since or times.iso(now),
        base=before.base,
    )
    is_item = "#" in name
    after.is_spent = before.needs_person or _is_spent(after, config, now, is_item=is_item)
    # An item gets one more claim, to be parked on GitHub. That needs a claim that works.
    can_be_parked = is_item and not before.is_spent and fault.step not in (Step.WATCH, Step.CLAIM)
    after.needs_person = after.is_spent and not can_be_parked
    after.until = times.iso(now + timedelta(seconds=_wait(after, config)))
    return name


def _subject_of(troubles: Mapping[str, Trouble], fault: Fault) -> str:
    if fault.scope == Scope.HOST:
        return HOST
    repository = subject(fault.repo)
    if fault.scope == Scope.REPOSITORY or fault.step in (Step.SCAN, Step.FETCH):
        return repository
    is_known_there = repository in troubles and troubles[repository].signature == fault.signature
    others = set(_items_alike(troubles, fault)) - {subject(fault.repo, fault.number)}
    return repository if is_known_there or len(others) >= ITEMS_ALIKE - 1 else subject(fault.repo, fault.number)


def _items_alike(troubles: Mapping[str, Trouble], fault: Fault) -> list[str]:
    """The repository's items that have failed in the same way before any agent started."""
    if fault.step not in (Step.CLAIM, Step.SETUP):
        return []
    prefix = f"{subject(fault.repo)}#"
    return [name for name, each in troubles.items() if name.startswith(prefix) and each.signature == fault.signature]


def _is_spent(trouble: Trouble, config: Config, now: datetime, *, is_item: bool) -> bool:
    if trouble.scope == Scope.HOST:
        return True
    if trouble.scope == Scope.PASSING:
        lasted = (now - datetime.fromisoformat(trouble.since or "")).total_seconds()
        return trouble.count >= config.attempts and lasted >= config.limit_backoff
    if is_item:
        # A run reports a failed `setup` itself, so the lease caps that.
        return trouble.count >= config.attempts and trouble.step != Step.SETUP
    return trouble.count >= REPOSITORY_TRIES


def _wait(trouble: Trouble, config: Config) -> float:
    if trouble.needs_person:
        return config.limit_backoff
    is_waiting_out = trouble.scope == Scope.PASSING and not trouble.is_spent
    return delay(trouble.count, config.limit_backoff) if is_waiting_out else 0


def describe(name: str, trouble: Trouble) -> str:
    reason = trouble.reason.rstrip(".")
    if name == HOST:
        return f"nothing starts on this host: {reason}. Work goes on by itself once that is mended"
    if not trouble.needs_person:
        return f"{name} is tried again after {trouble.until}: {reason}"
    remedy = f"To go on at once, mend that and run `ghb-limit --clear '{name}'`"
    return f"{name} is paused on this host, and is tried again after {trouble.until}: {reason}. {remedy}"
