"""The owner's limits on when, and how much, ghb starts."""

from collections.abc import Collection, Mapping
from datetime import datetime

from ghb_core.config.schema import Config
from ghb_core.model.record import Record
from ghb_core.model.refusal import Refusal, Skip
from ghb_core.model.terms import Lease, LeaseState

MINUTES_A_DAY = 24 * 60


def outside_hours(config: Config, now: datetime) -> Refusal | None:
    if not config.hours:
        return None
    start, end = config.hours
    local = now.astimezone()
    # Both are counted from the start, so that a span may pass midnight. Equal ends mean the whole day.
    length = (end - start) % MINUTES_A_DAY or MINUTES_A_DAY
    elapsed = (local.hour * 60 + local.minute - start) % MINUTES_A_DAY
    if elapsed < length:
        return None
    return Refusal(Skip.OUTSIDE_HOURS, f"`hours` lets runs start again at {start // 60:02}:{start % 60:02}")


def needs_budget(record: Record) -> bool:
    """Whether starting this record counts against `max_open_prs`. A running issue is counted already."""
    return record.kind == "issue" and not record.is_attached and record.lease_state != LeaseState.HELD


class PullBudget:
    """How many more issues may start before `max_open_prs` is reached."""

    def __init__(self, most: int, with_pull: Collection[int], unreviewed: int, leases: Mapping[int, Lease]) -> None:
        """`with_pull` are the issues that have an open pull request of ghb's, and `unreviewed` counts some of them."""
        self.most, self.with_pull = most, with_pull
        on_their_way = [key for key, lease in leases.items() if lease.terms.is_held and key not in with_pull]
        self.used = unreviewed + len(on_their_way)

    def spend(self, number: int) -> Refusal | None:
        """Count this issue in, or say why it must wait."""
        if number in self.with_pull:
            return None
        if self.used >= self.most:
            cause = f"`max_open_prs` is {self.most}, and that many pull requests are unreviewed or on their way"
            return Refusal(Skip.PULL_BUDGET, cause)
        self.used += 1
        return None
