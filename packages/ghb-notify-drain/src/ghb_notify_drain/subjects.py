"""Read the live issues and pull requests behind many notifications, in few requests."""

import json

from ghb_core import Json
from ghb_core.base.errors import GhbError, UnavailableError, UsageError
from ghb_core.github import queries
from ghb_core.github.client import client, overlapped
from ghb_core.github.connections import OWNER, Connections

from .inbox import Notification

Found = Json | GhbError | None  # None: deleted, or moved to another repository.

_POST = "...Text fullDatabaseId url authorAssociation"
_CONNECTIONS = Connections(
    comments=("comments(first: 100)", f"{_POST} isMinimized"),
    reviews=("reviews(first: 100)", f"{_POST} isMinimized state commit {{oid}}"),
    reviewThreads=("reviewThreads(first: 20)", "__typename id isResolved <threadComments>"),  # Each costs quota.
    threadComments=("comments(first: 100)", f"{_POST} isMinimized state"),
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


def read(notifications: list[Notification], size: int = queries.BATCH) -> dict[str, Found]:
    """Each notification's subject, by the notification's id. A read that failed gives its error."""
    batches = [notifications[start : start + size] for start in range(0, len(notifications), size)]
    return {key: found for batch in overlapped(_read_or_split, batches) for key, found in batch.items()}


def _read_or_split(batch: list[Notification]) -> dict[str, Found]:
    try:
        return _read(batch)
    except UsageError:
        raise
    except GhbError as error:
        # Try smaller batches. This one may have exceeded GitHub's time limit, or hold a subject that it refuses.
        smaller = 5 if isinstance(error, UnavailableError) else 1
        if len(batch) > smaller:
            return read(batch, smaller)
        return {notification.id: error for notification in batch}


def _read(batch: list[Notification]) -> dict[str, Found]:
    repos = list(dict.fromkeys(notification.repo for notification in batch))
    fields = []
    for index, repo in enumerate(repos):
        owner, name = map(json.dumps, repo.split("/"))
        items = " ".join(
            f"i{notification.number}: issueOrPullRequest(number: {notification.number}) {{...Live{notification.type}}}"
            for notification in batch
            if notification.repo == repo
        )
        fields.append(f"r{index}: repository(owner: {owner}, name: {name}) {{isArchived {items}}}")
    kinds = sorted({notification.type for notification in batch})
    fragments = [f"fragment Live{kind} on {kind} {{{_FIELDS[kind]}}}" for kind in kinds]
    data = client().graphql(_CONNECTIONS.document(f"query {{{' '.join(fields)}}} {' '.join(fragments)}"))
    return {
        notification.id: _subject(notification, data.get(f"r{repos.index(notification.repo)}"))
        for notification in batch
    }


def _subject(notification: Notification, repository: Json | None) -> Found:
    if not repository:
        return GhbError(
            f"the bot cannot see {notification.repo}; give it access, or mark its notifications read by hand"
        )
    node: Json | None = repository[f"i{notification.number}"]
    if not node:
        return None
    if not node["closed"]:
        node = _CONNECTIONS.completed(client(), node)
    return node | {"archived": repository["isArchived"]}
