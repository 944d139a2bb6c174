"""Read the live issues and pull requests behind many threads, in few requests."""

import json

from ghb_core import Json
from ghb_core.base.errors import GhbError, UnavailableError, UsageError
from ghb_core.github import queries
from ghb_core.github.client import client, overlapped
from ghb_core.github.connections import OWNER, Connections

from .inbox import Thread

Found = Json | GhbError | None  # None: deleted, or moved to another repository.

_POST = "...Text fullDatabaseId url authorAssociation"
_CONNECTIONS = Connections(
    comments=("comments(first: 100)", f"{_POST} isMinimized"),
    reviews=("reviews(first: 100)", f"{_POST} isMinimized state commit {{oid}}"),
    reviewThreads=("reviewThreads(first: 20)", "__typename id isResolved <comments>"),  # Each possible one costs quota.
    timelineItems=(
        """timelineItems(first: 100,
        itemTypes: [LABELED_EVENT, UNLABELED_EVENT, CROSS_REFERENCED_EVENT, RENAMED_TITLE_EVENT])""",
        """__typename ... on LabeledEvent {actor {...Who} label {name}} ... on RenamedTitleEvent {actor {...Who}}
        ... on UnlabeledEvent {actor {...Who} label {name}}
        ... on CrossReferencedEvent {createdAt source {... on PullRequest {url body author {...Who}}}}""",
    ),
)
_ITEM = """__typename ...Text url authorAssociation title closed locked labels(first: 100) {nodes {name}}
    <comments> <timelineItems>"""
_FIELDS = {
    "Issue": _ITEM,
    "PullRequest": f"""{_ITEM} isDraft headRefOid <reviews> <reviewThreads>
        isCrossRepository headRepository {{owner {OWNER}}}
        forcePushes: timelineItems(last: 1, itemTypes: [HEAD_REF_FORCE_PUSHED_EVENT])
        {{nodes {{... on HeadRefForcePushedEvent {{createdAt}}}}}}""",
}


def read(threads: list[Thread], size: int = queries.BATCH) -> dict[str, Found]:
    """By thread id. A read that failed gives its error."""
    batches = [threads[start : start + size] for start in range(0, len(threads), size)]
    return {key: found for batch in overlapped(_read_or_split, batches) for key, found in batch.items()}


def _read_or_split(batch: list[Thread]) -> dict[str, Found]:
    try:
        return _read(batch)
    except UsageError:
        raise
    except GhbError as error:
        # The batch may have been too much for GitHub's time limit, or hold one subject that it refuses.
        smaller = 5 if isinstance(error, UnavailableError) else 1
        return read(batch, smaller) if len(batch) > smaller else {thread.id: error for thread in batch}


def _read(batch: list[Thread]) -> dict[str, Found]:
    repos = list(dict.fromkeys(thread.repo for thread in batch))
    fields = []
    for index, repo in enumerate(repos):
        owner, name = map(json.dumps, repo.split("/"))
        items = " ".join(
            f"i{thread.number}: issueOrPullRequest(number: {thread.number}) {{...Live{thread.type}}}"
            for thread in batch
            if thread.repo == repo
        )
        fields.append(f"r{index}: repository(owner: {owner}, name: {name}) {{isArchived {items}}}")
    fragments = [f"fragment Live{kind} on {kind} {{{_FIELDS[kind]}}}" for kind in sorted({t.type for t in batch})]
    data = client().graphql(_CONNECTIONS.document(f"query {{{' '.join(fields)}}} {' '.join(fragments)}"))
    return {thread.id: _subject(thread, data.get(f"r{repos.index(thread.repo)}")) for thread in batch}


def _subject(thread: Thread, repository: Json | None) -> Found:
    if not repository:
        return GhbError(f"the bot cannot see {thread.repo}; give it access, or mark its notifications read by hand")
    node = repository[f"i{thread.number}"]
    if not node:
        return None
    return (node if node["closed"] else _CONNECTIONS.completed(client(), node)) | {"archived": repository["isArchived"]}
