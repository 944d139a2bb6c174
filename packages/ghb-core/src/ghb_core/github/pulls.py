"""A repository's open pull requests for issues, by conditional requests."""

from collections.abc import Mapping

from ghb_core import Json
from ghb_core.base.errors import GhbError
from ghb_core.github import edits
from ghb_core.github.client import overlapped
from ghb_core.github.trust import Trust
from ghb_core.model import branches, markers
from ghb_core.model.brakes import PullBudget
from ghb_core.model.terms import Lease


def by_issue(trust: Trust, repo: str) -> dict[int, Json]:
    """The open pull requests that ghb made, each under its issue's number."""
    found = {}
    for pull in trust.github.pages(f"/repos/{repo}/pulls", state="open", sort="created", direction="asc"):
        if number := issue_of(trust, pull):
            found[number] = pull
    return found


def issue_of(trust: Trust, pull: Json) -> int | None:
    """The issue that ghb made this pull request for, if it did."""
    number = branches.issue_number(pull["head"]["ref"])
    is_from_here = (pull["head"]["repo"] or {}).get("id") == pull["base"]["repo"]["id"]
    return number if number and is_from_here and trust.accepts(pull["user"]) and _was_marked(trust, pull) else None


def _was_marked(trust: Trust, pull: Json) -> bool:
    return markers.is_marked(pull["body"] or "") or markers.is_marked(first_description(trust, pull["node_id"]))


def first_description(trust: Trust, node_id: str) -> str:
    """What a pull request said before any edit, or "" if that is unknown. Ask only if today's text has no marker."""
    revisions = edits.history(trust.github, node_id, version="first")
    return str(revisions[0]["text"] or "") if revisions else ""


def reviews(trust: Trust, pull: Json) -> list[Json]:
    """The reviews that people have submitted. Every inline comment belongs to one."""
    listed = trust.github.pages(f"/repos/{trust.repo}/pulls/{pull['number']}/reviews")
    return [review for review in listed if review["state"] != "PENDING" and not markers.is_marked(review["body"] or "")]


def budget(trust: Trust, most: int, leases: Mapping[int, Lease]) -> PullBudget:
    """How much of `max_open_prs` is used."""

    def is_reviewed(pull: Json) -> bool:
        try:
            submitted = reviews(trust, pull)
        except GhbError:  # One pull request that cannot be read must not stop the repository's queue.
            return False
        return any(
            trust.trusts(review["user"]) or review["author_association"] in ("OWNER", "MEMBER", "COLLABORATOR")
            for review in submitted
        )

    open_pulls = by_issue(trust, trust.repo)
    unreviewed = overlapped(is_reviewed, open_pulls.values()).count(False)
    return PullBudget(most, open_pulls.keys(), unreviewed, leases)
