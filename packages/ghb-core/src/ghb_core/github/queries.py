"""Read issues and pull requests by number through GraphQL, which alone shows who edited what."""

import json

from ghb_core import Json
from ghb_core.base.errors import UsageError
from ghb_core.github.client import GitHub, overlapped
from ghb_core.github.connections import Connections
from ghb_core.model import labels

BATCH = 25
WHOLE_BATCH = 10  # A whole item counts as about 21,000 nodes, and GitHub refuses a query for over 500,000.

_POST = "...Text fullDatabaseId url isMinimized"
_CONNECTIONS = Connections(
    timelineItems=(
        "timelineItems(first: 100, itemTypes: [LABELED_EVENT, UNLABELED_EVENT, RENAMED_TITLE_EVENT])",
        """__typename ... on LabeledEvent {createdAt actor {...Who} label {name}}
        ... on UnlabeledEvent {actor {...Who} label {name}} ... on RenamedTitleEvent {createdAt actor {...Who}}""",
    ),
    comments=("comments(first: 100)", _POST),
    reviews=("reviews(first: 100)", f"{_POST} state"),
    reviewThreads=("reviewThreads(first: 100)", "__typename id isResolved path line originalLine <threadComments>"),
    threadComments=("comments(first: 100)", f"{_POST} state publishedAt diffHunk pullRequestReview {{state}}"),
    closedByPullRequestsReferences=("closedByPullRequestsReferences(first: 100, includeClosedPrs: true)", "...Pull"),
)
_STANDING = "__typename ...Text number title url closed updatedAt labels(first: 100) {nodes {name}} <timelineItems>"
_BRIEF = f"... on Issue {{{_STANDING}}} ... on PullRequest {{{_STANDING}}}"
_WHOLE = f"""... on Issue {{{_STANDING} <comments> <closedByPullRequestsReferences>}}
    ... on PullRequest {{{_STANDING} ...Pull <comments> <reviews> <reviewThreads>}}"""


def read_many(github: GitHub, repo: str, numbers: list[int], *, whole: bool = False) -> dict[int, Json]:
    """The items that exist. Without `whole`, only what decides whether each may run."""
    size = WHOLE_BATCH if whole else BATCH

    def batch(start: int) -> list[Json]:
        asked = numbers[start : start + size]
        fields = " ".join(f"i{n}: issueOrPullRequest(number: {n}) {{{_WHOLE if whole else _BRIEF}}}" for n in asked)
        return [_CONNECTIONS.completed(github, item) for item in _repository(github, repo, fields).values() if item]

    return {item["number"]: item for found in overlapped(batch, range(0, len(numbers), size)) for item in found}


def read_with_repository(github: GitHub, repo: str, number: int, providers: list[str]) -> tuple[Json | None, Json]:
    """One whole item, and what a run needs to know of its repository, in one request."""
    wanted = labels.every(providers)
    found = _repository(
        github,
        repo,
        f"""item: issueOrPullRequest(number: {number}) {{{_WHOLE}}}
        nameWithOwner url isArchived isPrivate defaultBranchRef {{name target {{oid}}}}
        refs(refPrefix: "refs/heads/", query: "feature/{number}-", first: 20) {{nodes {{
            name target {{oid}} associatedPullRequests(last: 10) {{nodes {{...Pull}}}}}}}}
        {" ".join(f"l{index}: label(name: {json.dumps(name)}) {{name}}" for index, name in enumerate(wanted))}""",
    )
    found["missing_labels"] = [name for index, name in enumerate(wanted) if not found[f"l{index}"]]
    return found["item"] and _CONNECTIONS.completed(github, found["item"]), found


def _repository(github: GitHub, repo: str, fields: str) -> Json:
    owner, name = repo.split("/")
    query = f"query($owner: String!, $name: String!) {{repository(owner: $owner, name: $name) {{{fields}}}}}"
    found = github.graphql(_CONNECTIONS.document(query), owner=owner, name=name).get("repository")
    if not found:
        raise missing_repository(repo)
    return dict(found)


def missing_repository(repo: str) -> UsageError:
    return UsageError(f"the repository {repo} was not found; check its name, and that the token may see it")
