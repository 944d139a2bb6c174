"""What a branch's name says about its issue."""

import re

from ghb_core.model.item import Pull


def issue_number(branch: str) -> int | None:
    """The issue that a branch would belong to if it were ghb's. Anyone can choose such a name."""
    found = re.match(r"feature[/-](\d+)-", branch)
    return int(found[1]) if found else None


def lease_number(pull: Pull | None, number: int) -> int:
    """A pull request and the issues that it closes share one branch, and so one lease."""
    if not pull or pull.fork:
        return number
    named = issue_number(pull.head)
    if named and (named in pull.closes or named == number or pull.by_ghb):
        return named
    return min(pull.closes, default=number)
