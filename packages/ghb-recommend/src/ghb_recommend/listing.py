"""A repository's open issues, by conditional requests, and the one query that gives what REST lacks."""

import math
from collections.abc import Callable
from typing import Any

from ghb_core import Json
from ghb_core.base import files, paths
from ghb_core.config.schema import Config
from ghb_core.github import queries
from ghb_core.github.client import GitHub, RefusedError, overlapped
from ghb_core.github.connections import ACTOR
from ghb_core.host import leases
from ghb_core.model.terms import Lease

from .model import STATE_LABEL

PAGE_SIZE = 100
FIRST_GUESS = 3  # How many pages to ask for at once when no earlier run has counted them.
DEEPEST_PAGE = 99  # A longer list is read by cursors.

_STATE = f"number url closed body comments(last: 20) {{nodes {{createdAt body author {ACTOR}}}}}"
_PULLS = f"""pullRequests(states: OPEN, first: 100, after: $after) {{totalCount pageInfo {{hasNextPage endCursor}}
    nodes {{number url isDraft headRefName isCrossRepository author {ACTOR} %s}}}}"""
_CLOSING = "closingIssuesReferences(first: 100) {nodes {number repository {nameWithOwner}}}"
_LEASE = "name target {oid ... on Commit {committedDate message}}"


def overview(github: GitHub, repo: str, lease_prefix: str, state_number: int | None, *, file_mode: bool) -> Json:
    """The repository, with `viewer`, all of its open `pulls`, and the issues that may be its `state` issue."""
    owner, name = repo.split("/")
    pulls = _PULLS % ("body" if file_mode else _CLOSING)
    if file_mode:
        state = ""
    elif state_number:
        state = f"named: issue(number: {state_number}) {{{_STATE}}}"
    else:
        state = f'labelled: issues(states: OPEN, labels: ["{STATE_LABEL}"], first: 5) {{nodes {{{_STATE}}}}}'

    def ask(fields: str, after: str | None = None) -> Json:
        query = f"""query($owner: String!, $name: String!, $after: String) {{
            viewer {{databaseId}} repository(owner: $owner, name: $name) {{{fields}}}}}"""
        data = github.graphql(" ".join(query.split()), owner=owner, name=name, after=after)
        if not data.get("repository"):
            raise queries.missing_repository(repo)
        return {**data["repository"], "viewer": data["viewer"]["databaseId"]}

    found = ask(f"""nameWithOwner isArchived issues(states: OPEN) {{totalCount}} {pulls} {state}
        refs(refPrefix: "{lease_prefix}/", first: {PAGE_SIZE}) {{nodes {{{_LEASE}}}}}""")
    page = found["pullRequests"]
    nodes = list(page["nodes"])
    while page["pageInfo"]["hasNextPage"]:
        page = ask(pulls, page["pageInfo"]["endCursor"])["pullRequests"]
        nodes += page["nodes"]
    candidates = found["labelled"]["nodes"] if "labelled" in found else [found.get("named")]
    return found | {"pulls": list(filter(None, nodes)), "state": list(filter(None, candidates))}


def read_leases(config: Config, repo: str, overview: Json) -> dict[int, Lease]:
    """Take the leases from the overview if it surely shows them all.

    Otherwise ask REST, which costs a request for each renewed lease.
    """
    refs = overview["refs"]["nodes"] if overview["refs"] else []
    shown = {}
    for ref in filter(None, refs):
        number = ref["name"].rpartition("/")[2]  # GitHub may leave the end of the prefix on a name.
        is_lease = number.isascii() and number.isdigit() and f"{config.lease_prefix}/{number}".endswith(ref["name"])
        commit = ref["target"]
        if is_lease and commit:
            shown[int(number)] = Lease(commit["oid"], leases.terms_in(commit.get("message", "")))
    if refs and len(shown) == len(refs) and len(refs) < PAGE_SIZE:
        return shown
    return leases.listed(config, repo)


def open_items(github: GitHub, repo: str, wait_for_overview: Callable[[], Json]) -> list[Json]:
    """The open issues and pull requests.

    Numbered pages are read at once, as many as the last run needed, before the overview gives the total. If they hold
    fewer items than that, the list is read again by cursors, which is slow but misses nothing.
    """
    path = f"/repos/{repo}/issues"
    order = {"state": "open", "sort": "created", "direction": "asc"}
    count_file = paths.BACKLOGS.of(repo, ".pages.json")
    guess = files.read_cache(count_file).get("pages")
    if not (isinstance(guess, int) and 0 < guess <= DEEPEST_PAGE):
        guess = FIRST_GUESS

    def page(number: int) -> Any:
        try:
            return github.get(path, **order, per_page=PAGE_SIZE, page=number)
        except RefusedError as error:
            if error.status == 422:  # GitHub demands cursors for large lists.
                return None
            wait_for_overview()  # If the repository is missing, this raises the clearer error.
            raise

    pages = overlapped(page, range(1, guess + 1))
    totals = wait_for_overview()
    total = totals["issues"]["totalCount"] + totals["pullRequests"]["totalCount"]
    needed = max(1, math.ceil(total / PAGE_SIZE))
    if needed != guess:
        files.write_cache(count_file, {"pages": needed})
    if needed <= DEEPEST_PAGE and None not in pages:
        pages += overlapped(page, range(guess + 1, needed + 1))
    found = {item["number"]: item for each in pages if isinstance(each, list) for item in each}
    if len(found) < total:
        found = {item["number"]: item for item in github.pages(path, None, **order)}
    return list(found.values())
