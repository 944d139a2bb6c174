"""The state issue: find it, create it, rewrite it and comment on it."""

import re

from ghb_core import Json
from ghb_core.base import hosts
from ghb_core.base.errors import GhbError, UsageError
from ghb_core.github import labelling
from ghb_core.github.client import client
from ghb_core.github.trust import Trust
from ghb_core.model import labels, markers
from ghb_core.model.item import HiddenLine

from .model import STATE_LABEL, listed

MARKER = "recommender"


def find(repo: str, overview: Json, number: int | None) -> Json | None:
    """The issue that --state-issue names, or else the one with the state label."""
    found: list[Json] = overview["state"]
    if number and (not found or found[0]["closed"]):
        raise UsageError(f"{repo}#{number} is not an open issue; correct --state-issue")
    if len(found) > 1:
        names = listed([f"#{each['number']}" for each in found])
        raise UsageError(f"{repo} has several issues with {STATE_LABEL} ({names}); keep one, or pass --state-issue N")
    return found[0] if found else None


def missing(repo: str) -> UsageError:
    return UsageError(
        f"{repo} has no state issue (label {STATE_LABEL}); create it with `ghb-recommend --init --repo {repo}`, "
        "or pass --state-issue N"
    )


def create(repo: str, body: str) -> str:
    """Create the state label and the state issue, and return the issue's URL."""
    github = client()
    path = f"/repos/{repo}/issues"
    labelling.create(repo, STATE_LABEL, ("6F42C1", "The ranked backlog, kept by ghb-recommend"))

    def landed() -> Json | None:
        return next((each for each in github.get(path, labels=STATE_LABEL) if "pull_request" not in each), None)

    made = github.write("POST", path, {"title": "Agent queue", "body": body, "labels": [STATE_LABEL]}, landed=landed)
    if STATE_LABEL not in labels.names(made["labels"]):
        raise GhbError(f"GitHub made {made['html_url']} without {STATE_LABEL}; add it, and give the token write access")
    return str(made["html_url"])


def rewrite(repo: str, issue: Json, body: str) -> bool:
    """False if another writer won. GitHub has no conditional write, so only reading the body back can tell."""
    path = f"/repos/{repo}/issues/{issue['number']}"
    client().write("PATCH", path, {"body": body})
    stored = _comparable(client().request("GET", path).body["body"])
    if stored != _comparable(body) and stored == _comparable(issue["body"]):
        raise GhbError(f"{hosts.web_host()} still shows the old body of {issue['url']}; the next run tries again")
    return stored == _comparable(body)


def _comparable(body: str | None) -> str:
    return (body or "").replace("\r\n", "\n").strip()


def comment(trust: Trust, issue: Json, run: str, words: str) -> None:
    """Post a comment, unless the recommender's last one said the same."""
    ours = [
        each["body"]
        for each in issue["comments"]["nodes"]
        if each and each["body"].startswith(f"<!-- {MARKER}-automation") and trust.accepts(each["author"])
    ]
    body = f"{markers.header(MARKER, HiddenLine(run=run))}\n{words}"
    if ours and _gist(ours[-1]) == _gist(body):
        return
    path = f"/repos/{trust.repo}/issues/{issue['number']}/comments"

    def landed() -> Json | None:
        latest = issue["comments"]["nodes"][-1:]
        since = {"since": latest[0]["createdAt"]} if latest and latest[0] else {}
        posted = trust.github.pages(path, None, **since)
        return next((each for each in posted if markers.hidden_line(each["body"] or "") == HiddenLine(run=run)), None)

    trust.github.write("POST", path, {"body": body}, landed=landed)


def _gist(body: str) -> str:
    """A digest that is equal for two comments that differ only in their run."""
    return markers.text_digest(re.sub(r"Run [0-9a-f]{8} summary", "", body))
