"""The owner's limits on when, and how much, ghb starts."""

from collections.abc import Mapping
from datetime import datetime

from ghb_core import Json
from ghb_core.config.schema import Config
from ghb_core.github import pulls
from ghb_core.github.client import overlapped
from ghb_core.github.trust import Trust
from ghb_core.host.lease import HELD, Lease


def outside_hours(config: Config, now: datetime) -> str | None:
    if not config.hours:
        return None
    (start, end), local = config.hours, now.astimezone()
    if (local.hour * 60 + local.minute - start) % 1440 < ((end - start) % 1440 or 1440):
        return None
    return f"`hours` lets runs start again at {start // 60:02}:{start % 60:02}"


def needs_budget(record: Json) -> bool:
    """One that waits between two runs has a lease, but is not counted while it waits."""
    return record.get("kind") == "issue" and record.get("lease", {}).get("state") != HELD


class PullBudget:
    """How many more issues may start before `max_open_prs` is reached. One that is running counts already."""

    def __init__(self, trust: Trust, leases: Mapping[int, Lease]) -> None:
        self.most, self.open = trust.config.max_open_prs, pulls.by_issue(trust, trust.repo)

        def is_reviewed(pull: Json) -> bool:
            return any(
                trust.trusts(review["user"]) or review["author_association"] in ("OWNER", "MEMBER", "COLLABORATOR")
                for review in pulls.reviews(trust, pull)
            )

        running = {key for key, each in leases.items() if each.terms.state == HELD} - self.open.keys()
        self.used = overlapped(is_reviewed, self.open.values()).count(False) + len(running)

    def spend(self, number: int) -> str | None:
        """Count this issue in, or say why it must wait."""
        if number in self.open or self.most is None:
            return None
        if self.used >= self.most:
            return f"`max_open_prs` is {self.most}, and that many pull requests are unreviewed or on their way"
        self.used += 1
        return None
