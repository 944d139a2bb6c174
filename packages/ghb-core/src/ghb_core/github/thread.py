"""An item as the stages see it: its standing, its pull requests, and only the text that passed the trust check."""

import re
from typing import Literal

from ghb_core import Json
from ghb_core.base import text
from ghb_core.base.errors import GhbError
from ghb_core.config.schema import Config
from ghb_core.github import posts, queries
from ghb_core.github.client import client
from ghb_core.github.trust import Trust
from ghb_core.model import eligibility, markers
from ghb_core.tool import records

# How much untrusted text to keep, marked as such.
Strangers = Literal["none", "description", "all"]


def for_record(config: Config, record: Json) -> Json | None:
    """A read-only task answers anyone. A maintainer's request may be about a stranger's issue."""
    if records.is_read_only(record):
        return read(config, record["repo"], record["number"], "all")
    return read(config, record["repo"], record["number"], "description" if "request" in record else "none")


def read(config: Config, repo: str, number: int, strangers: Strangers = "none") -> Json | None:
    """None if the item does not exist (any more)."""

    github = client()
    trust = Trust(github, config, repo, ask_for_writers=strangers != "all")
    node, repository = queries.read_with_repository(github, repo, number, config.provider_names())
    if not node:
        return None
    default = repository["defaultBranchRef"] or {"name": None}
    branches = [ref for ref in (default, *repository["refs"]["nodes"]) if ref["name"]]
    pulls = _pulls(node, repository, trust)
    usable = [
        each for each in pulls if each["state"] == "OPEN" and each["accepted"] and each["head"] != default["name"]
    ]
    pull = pulls[0] if node["__typename"] == "PullRequest" else next(iter(usable), None)
    discussions = [node]
    if pull and pull["number"] != number:
        discussions += queries.read_many(github, repo, [pull["number"]], whole=True).values()
    return describe(repo, discussions, trust, strangers) | {
        "repo_url": repository["url"],
        "archived": repository["isArchived"],
        "missing_labels": repository["missing_labels"],
        "default_branch": default["name"],
        "heads": {ref["name"]: ref["target"]["oid"] for ref in branches},
        "pulls": pulls,
        "pull": pull,
        "key": _lease_number(pull, number),
    }


def require(config: Config, record: Json) -> Json:
    item = for_record(config, record)
    if not item:
        raise GhbError("there is no such issue or pull request; check its number")
    return item


def describe(repo: str, discussions: list[Json], trust: Trust, strangers: Strangers = "none") -> Json:
    """The first node is the item; a second is its pull request."""
    node = discussions[0]
    standing = eligibility.standing(node, trust)
    is_shown = strangers != "none" or not standing["text_doubt"]
    description = posts.shown(node, trust, {"kind": "description"}, or_untrusted=True) if is_shown else None
    if description and standing["text_doubt"]:
        description["role"] = "untrusted"
    said = [post for each in discussions for post in posts.read(each, trust, everyone=strangers == "all")]
    described = (posts.shown(each, trust, {"kind": "pull request description"}) for each in discussions[1:])
    said += [post for post in described if post and post["role"] == "instruction"]
    marks = [posts.marks(each, trust) for each in discussions]
    return standing | {
        "repo": repo,
        "number": node["number"],
        "kind": "pr" if node["__typename"] == "PullRequest" else "issue",
        "url": node["url"],
        "overflow": next((each["overflow"] for each in discussions if "overflow" in each), None),
        "title": text.printable(node["title"]) if is_shown else "",
        "description": description,
        "posts": sorted(said, key=lambda post: post["at"]),
        "marks": [mark for each in marks for mark in each],
        "notes": [mark for mark in marks[0] if mark["kind"] == "comment"],
    }


def _pulls(node: Json, repository: Json, trust: Trust) -> list[Json]:
    """A pull request itself; for an issue, those from this repository that close it or use one of its branches."""
    if node["__typename"] == "PullRequest":
        return [_pull(node, trust)]
    found = list(node["closedByPullRequestsReferences"])
    for ref in repository["refs"]["nodes"]:
        if branch_number(ref["name"]) == node["number"]:
            found += ref["associatedPullRequests"]["nodes"]
    ours = {
        each["number"]: _pull(each, trust)
        for each in found
        if not each["isCrossRepository"] and each["repository"]["nameWithOwner"] == repository["nameWithOwner"]
    }
    return [ours[number] for number in sorted(ours)]


def _pull(node: Json, trust: Trust) -> Json:
    head = node["headRepository"] or {"nameWithOwner": None, "owner": None, "defaultBranchRef": None}
    facts = markers.facts(node["body"] or "") if trust.accepts(node["author"]) else {}
    fork = {
        "repo": head["nameWithOwner"],
        "default_branch": (head["defaultBranchRef"] or {}).get("name"),
        "trusted": trust.accepts(head["owner"]),
        "writable": node["maintainerCanModify"] or trust.is_ghb(head["owner"]),
    }
    return {
        **{key: node[key] for key in ("id", "number", "url", "state")},
        "draft": node["isDraft"],
        "head": node["headRefName"],
        "commit": node["headRefOid"],
        "base": node["baseRefName"],
        "accepted": trust.accepts(node["author"]),
        "by_ghb": bool(facts),
        "unedited": bool(facts) and facts.get("text") == markers.text_digest(node["body"]),
        "fork": fork if node["isCrossRepository"] else None,
        "closes": [
            issue["number"]
            for issue in node["closingIssuesReferences"]["nodes"]
            if issue and issue["repository"] == node["repository"]
        ],
    }


def branch_number(branch: str) -> int | None:
    """The issue that a branch of ghb's belongs to."""
    found = re.match(r"feature[/-](\d+)-", branch)
    return int(found[1]) if found else None


def _lease_number(pull: Json | None, number: int) -> int:
    """A pull request and the issues that it closes share one branch, and so one lease."""
    if not pull or pull["fork"]:
        return number
    named = branch_number(pull["head"])
    if named and (named in pull["closes"] or named == number):
        return named
    return int(min(pull["closes"], default=number))
