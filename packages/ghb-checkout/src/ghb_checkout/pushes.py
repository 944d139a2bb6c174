"""Who pushed a branch. A commit's author is whatever its maker typed, but GitHub records the account of each push."""

from collections.abc import Sequence
from typing import NamedTuple

from ghb_core import Json
from ghb_core.base.errors import UnavailableError
from ghb_core.github.client import TIMEOUT, GitHub, RefusedError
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


def _activities(trust: Trust, repo: str, branch: str) -> list[Json]:
    """Newest first. An older GitHub Enterprise Server keeps no such record, and a fork's may be out of sight."""
    path = f"/repos/{repo}/activity"
    try:
        return trust.github.pages(path, ref=f"refs/heads/{branch}")
    except RefusedError as error:
        if error.status not in (404, 501):
            raise
    except UnavailableError:
        if not _is_not_implemented(trust.github, path):
            raise
    return []


def _is_not_implemented(github: GitHub, path: str) -> bool:
    """The client takes every 5xx for an outage, but a 501 says that the server has no such route."""
    try:
        return github.session.get(github.api + path, timeout=TIMEOUT, allow_redirects=False).status_code == 501
    except OSError:
        return False
