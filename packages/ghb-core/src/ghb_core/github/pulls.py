"""A repository's open pull requests for issues, by conditional requests."""

from ghb_core import Json
from ghb_core.github.thread import branch_number
from ghb_core.github.trust import Trust
from ghb_core.model import markers


def by_issue(trust: Trust, repo: str) -> dict[int, Json]:
    """The open pull requests that ghb made, each under its issue's number."""
    listed = trust.github.pages(f"/repos/{repo}/pulls", state="open", sort="created", direction="asc")
    return {
        number: pull
        for pull in listed
        if (number := branch_number(pull["head"]["ref"]))
        and (pull["head"]["repo"] or {}).get("id") == pull["base"]["repo"]["id"]
        and markers.is_marked(pull["body"] or "")
        and trust.accepts(pull["user"])
    }


def reviews(trust: Trust, pull: Json) -> list[Json]:
    """Those that people have submitted. Every inline comment belongs to one."""
    listed = trust.github.pages(f"/repos/{trust.repo}/pulls/{pull['number']}/reviews")
    return [review for review in listed if review["state"] != "PENDING" and not markers.is_marked(review["body"] or "")]
