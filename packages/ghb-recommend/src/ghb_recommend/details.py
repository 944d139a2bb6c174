"""Ask GraphQL about many issues at once: their links, their comments, or the issue behind a reference."""

import json
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from ghb_core import Json
from ghb_core.base.errors import UnavailableError
from ghb_core.github.client import GitHub, RefusedError
from ghb_core.github.connections import ACTOR

CHILDREN, BLOCKERS, COMMENTS, LOOKUP = "children", "blockers", "comments", "lookup"

# These bound a batch. GitHub gives one query 10 s, and all of a minute's queries 90 s of its CPU.
MAX_ASKS = 200
MAX_NODES = 1500
SMALLEST_BATCH = 50  # A failed query for so few nodes did not fail over its size.
AT_ONCE = 4

_NAME = "number repository {nameWithOwner}"
_COMMENT = f"id body isMinimized lastEditedAt author {ACTOR} editor {ACTOR}"
_FIELDS = {
    CHILDREN: "subIssuesSummary {total} subIssues(first: 100) {nodes {...Brief}}",
    BLOCKERS: "issueDependenciesSummary {blockedBy} blockedBy(first: 50) {nodes {...Brief}}",
    COMMENTS: f"comments(last: 100) {{totalCount nodes {{{_COMMENT}}}}}",
}


class Ask(NamedTuple):
    kind: str
    ref: str
    subject: str  # A node id, or owner/repo#N for a lookup.
    nodes: int = 1  # About how many the answer holds.


class Details:
    """GitHub Enterprise Server may lack sub-issues or dependencies, and then refuses a query that names them."""

    def __init__(self, github: GitHub, *, has_sub_issues: bool, has_dependencies: bool) -> None:
        self.github = github
        self.brief = f"id {_NAME} title body closed"
        if has_sub_issues:
            self.brief += f" parent {{{_NAME}}} subIssuesSummary {{total completed}}"
        if has_dependencies:
            self.brief += " issueDependenciesSummary {blockedBy}"

    def answers(self, asks: list[Ask]) -> list[tuple[Ask, Json | None]]:
        """Pair each question with its answer, which is None for what the token cannot see."""
        with ThreadPoolExecutor(AT_ONCE) as pool:
            return [answer for batch in pool.map(self._send_or_split, _batches(asks)) for answer in batch]

    def _send_or_split(self, asks: list[Ask]) -> list[tuple[Ask, Json | None]]:
        """Send a batch, and split it in two if it is too big for GitHub."""
        try:
            return self._send(asks)
        except (UnavailableError, RefusedError) as error:
            too_big = isinstance(error, UnavailableError) or "resource limit" in str(error).lower()
            if not too_big or len(asks) == 1 or sum(ask.nodes for ask in asks) <= SMALLEST_BATCH:
                raise
            middle = len(asks) // 2
            return self._send_or_split(asks[:middle]) + self._send_or_split(asks[middle:])

    def _send(self, asks: list[Ask]) -> list[tuple[Ask, Json | None]]:
        groups: dict[str, list[Ask]] = {}
        fields = []
        for kind, selection in _FIELDS.items():
            chosen = [ask for ask in asks if ask.kind == kind]
            for start in range(0, len(chosen), 100):
                alias = f"{kind}{start}"
                groups[alias] = chosen[start : start + 100]
                ids = json.dumps([ask.subject for ask in groups[alias]])
                fields.append(f"{alias}: nodes(ids: {ids}) {{... on Issue {{{selection}}}}}")
        lookups = {f"{LOOKUP}{index}": ask for index, ask in enumerate(asks) if ask.kind == LOOKUP}
        fields += [f"{alias}: {_lookup(ask.subject)}" for alias, ask in lookups.items()]
        query = f"query {{{' '.join(fields)}}}"
        if "...Brief" in query:  # GraphQL refuses a fragment that is not used.
            query += f" fragment Brief on Issue {{{self.brief}}}"
        data = self._query_visible(query)
        found = [(ask, node) for alias, group in groups.items() for ask, node in zip(group, data[alias], strict=True)]
        return found + [(ask, (data[alias] or {}).get("item")) for alias, ask in lookups.items()]

    def _query_visible(self, query: str) -> Json:
        """Return what the token can see. A link into a repository that is closed to it must not fail the run."""
        try:
            return self.github.graphql(query)
        except RefusedError as error:
            if error.status != 200 or not error.body.get("data") or not all(map(_is_hidden, error.body["errors"])):
                raise
            return dict(error.body["data"])


def _is_hidden(error: Json) -> bool:
    path = error.get("path") or [""]
    is_link = path[0].startswith(LOOKUP) or (path[0].startswith((CHILDREN, BLOCKERS)) and len(path) > 3)
    return error.get("type") == "NOT_FOUND" or (error.get("type") == "FORBIDDEN" and is_link)


def _lookup(full_name: str) -> str:
    repo, _, number = full_name.partition("#")
    owner, name = map(json.dumps, repo.split("/"))
    item = f"issueOrPullRequest(number: {number}) {{...Brief ... on PullRequest {{{_NAME} title closed}}}}"
    return f"repository(owner: {owner}, name: {name}) {{item: {item}}}"


def _batches(asks: list[Ask]) -> Iterator[list[Ask]]:
    batch: list[Ask] = []
    nodes = 0
    for ask in asks:
        if batch and (len(batch) == MAX_ASKS or nodes + ask.nodes > MAX_NODES):
            yield batch
            batch, nodes = [], 0
        batch.append(ask)
        nodes += ask.nodes
    if batch:
        yield batch
