"""Who pushed a branch. A commit's author is whatever its maker typed, but GitHub records the account of each push."""

from collections.abc import Sequence
from typing import NamedTuple

from ghb_core import Json
from ghb_core.github.client import RefusedError
from ghb_core.github.trust import Trust, login


class Pushes(NamedTuple):
    """What is known of a branch since it was last created."""

    creator: str | None = None  # None if GitHub does not say.
    at: str = ""  # When it was created. Without a creator, the time that its last commit gives.
    untrusted: Sequence[str] = ()  # The pushers who are neither trusted nor ghb.
    commits: Sequence[str] = ()  # Where each push left it.


def read(trust: Trust, repo: str, branch: str) -> Pushes:
    found = []
    for activity in _activities(trust, repo, branch):
        found.append(activity)
        if activity["activity_type"] == "branch_creation":
            break
    pushes = Pushes(
        untrusted=sorted({login(each["actor"]) for each in found if not trust.accepts(each["actor"])}),
        commits=[each["after"] for each in found],
    )
    if found and found[-1]["activity_type"] == "branch_creation":
        return pushes._replace(creator=login(found[-1]["actor"]), at=found[-1]["timestamp"])
    return pushes


def replaced_commits(trust: Trust, repo: str, branch: str) -> list[str]:
    """Where the branch was before each force-push."""
    return [each["before"] for each in _activities(trust, repo, branch, activity_type="force_push")]


def _activities(trust: Trust, repo: str, branch: str, **filters: str) -> list[Json]:
    """Newest first. An older GitHub Enterprise Server keeps no such record, and a fork's may be out of sight."""
    try:
        return trust.github.pages(f"/repos/{repo}/activity", ref=f"refs/heads/{branch}", **filters)
    except RefusedError as error:
        if error.status not in (404, 501):
            raise
    return []
