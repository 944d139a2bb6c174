"""A repository's open issues, by conditional requests, and the one query that gives what REST lacks."""

from collections.abc import Callable
from typing import Any

from ghb_core import Json
from ghb_core.base import files, paths
from ghb_core.config.schema import Config
from ghb_core.github import queries
from ghb_core.github.client import GitHub, RefusedError, overlapped
from ghb_core.github.connections import ACTOR
from ghb_core.host import lease

from .model import STATE_LABEL

PAGE, FIRST_GUESS, DEEPEST_PAGE = 100, 3, 99

_STATE = f"number url closed body comments(last: 20) {{nodes {{createdAt body author {ACTOR}}}}}"
_PULLS = f"""pullRequests(states: OPEN, first: 100, after: $after) {{totalCount pageInfo {{hasNextPage endCursor}}
    nodes {{number url isDraft headRefName isCrossRepository author {ACTOR} %s}}}}"""
_CLOSING = "closingIssuesReferences(first: 100) {nodes {number repository {nameWithOwner}}}"
_LEASE = "name target {oid ... on Commit {committedDate message}}"


def overview(github: GitHub, repo: str, lease_prefix: str, state_number: int | None, *, file_mode: bool) -> Json:
    """The repository, with `viewer`, all of its open `pulls`, and the issues that may be its `state` issue."""
    owner, name = repo.split("/")
    pulls = _PULLS % ("body" if file_mode else _CLOSING)
    state = f'issues(states: OPEN, labels: ["{STATE_LABEL}"], first: 5) {{nodes {{{_STATE}}}}}'
    state = f"named: issue(number: {state_number}) {{{_STATE}}}" if state_number else f"labelled: {state}"

    def ask(fields: str, after: str | None = None) -> Json:
        query = f"""query($owner: String!, $name: String!, $after: String) {{
            viewer {{databaseId}} repository(owner: $owner, name: $name) {{{fields}}}}}"""
        data = github.graphql(" ".join(query.split()), owner=owner, name=name, after=after)
        if not data.get("repository"):
            raise queries.missing_repository(repo)
        return {**data["repository"], "viewer": data["viewer"]["databaseId"]}

    found = ask(f"""nameWithOwner isArchived issues(states: OPEN) {{totalCount}} {pulls} {"" if file_mode else state}
        refs(refPrefix: "{lease_prefix}/", first: {PAGE}) {{nodes {{{_LEASE}}}}}""")
    page = found["pullRequests"]
    nodes = list(page["nodes"])
    while page["pageInfo"]["hasNextPage"]:
        page = ask(pulls, page["pageInfo"]["endCursor"])["pullRequests"]
        nodes += page["nodes"]
    candidates = found["labelled"]["nodes"] if "labelled" in found else [found.get("named")]
    return found | {"pulls": list(filter(None, nodes)), "state": list(filter(None, candidates))}


def leases(config: Config, repo: str, about: Json) -> dict[int, lease.Lease]:
    """REST takes a request for each renewed lease, so it is asked only if the overview shows none, or maybe not all."""
    refs = (about["refs"] or {"nodes": []})["nodes"]
    shown = {}
    for ref in filter(None, refs):
        key = ref["name"].rpartition("/")[2]  # A name may keep the end of the prefix.
        if key.isascii() and key.isdigit() and f"{config.lease_prefix}/{key}".endswith(ref["name"]) and ref["target"]:
            shown[int(key)] = lease.Lease(ref["target"]["oid"], lease.terms_in(ref["target"].get("message", "")))
    return shown if 0 < len(shown) == len(refs) < PAGE else lease.listed(config, repo)


def open_items(github: GitHub, repo: str, about: Callable[[], Json]) -> list[Json]:
    """Open issues and pull requests. `about` waits for the overview, whose totals show whether any slipped through.

    Numbered pages can be read at once, starting before the total is known. Cursors are the slow, sure way.
    """
    path, order = f"/repos/{repo}/issues", {"state": "open", "sort": "created", "direction": "asc"}
    memory = paths.BACKLOGS.of(repo, ".pages.json")
    guess = files.read_json(memory).get("pages")
    guess = guess if isinstance(guess, int) and 0 < guess <= DEEPEST_PAGE else FIRST_GUESS

    def page(number: int) -> Any:
        try:
            return github.get(path, **order, per_page=PAGE, page=number)
        except RefusedError as error:
            if error.status != 422:  # GitHub demands cursors for large lists.
                about()  # It explains a missing repository better.
                raise
            return None

    pages = overlapped(page, range(1, guess + 1))
    total = about()["issues"]["totalCount"] + about()["pullRequests"]["totalCount"]
    needed = max(1, -(-total // PAGE))
    if needed != guess:
        files.write_json(memory, {"pages": needed})
    if needed <= DEEPEST_PAGE and None not in pages:
        pages += overlapped(page, range(guess + 1, needed + 1))
    found = {item["number"]: item for each in pages if isinstance(each, list) for item in each}
    if len(found) < total:
        found = {item["number"]: item for item in github.pages(path, None, **order)}
    return list(found.values())
