"""What issues, pull requests and comments have in common, then issue links and the timeline."""

import re
from typing import Any

from .. import activity, issues
from ..clock import iso
from ..model import Event, Issue, association, issue_of
from ..names import html_url, node_id
from .kinds import COMMENTS, EVENTS, POSTS, typename
from .registry import Call, actor, attr, connection, date, fields
from .repo_fields import state_of


def _timeline(issue: Issue, call: Call) -> Any:
    kinds, everything = call["itemTypes"], issues.timeline(call.world, issue, call.viewer)
    found = [item for item in everything if re.sub(r"(?<!^)(?=[A-Z])", "_", typename(item)).upper() in kinds]
    return connection(found, call, lambda item: (item.created_at, item.id)) | {"totalCount": len(everything)}


def _edits(post: Any, call: Call) -> Any:
    shown = [
        {"editor": actor(edit.editor), "diff": edit.text, "editedAt": iso(edit.at), "deletedAt": None}
        for edit in reversed(post.edits)
    ]
    return connection(shown, call)


def _linked(name: str) -> Any:
    return lambda issue, call: connection(issues.visible(call.world, getattr(issue, name), call.viewer), call)


def _one(call: Call, issue_id: int | None) -> Issue | None:
    return next(iter(issues.visible(call.world, [issue_id or 0], call.viewer)), None)


def _sub_issues_summary(issue: Issue, call: Call) -> Any:
    unfinished, total = issues.open_and_total(call.world, issue.children)
    return {
        "total": total,
        "completed": total - unfinished,
        "percentCompleted": 100 * (total - unfinished) // (total or 1),
    }


def _dependencies_summary(issue: Issue, call: Call) -> Any:
    counts = (*issues.open_and_total(call.world, issue.blocked_by), *issues.open_and_total(call.world, issue.blocking))
    return dict(zip(("blockedBy", "totalBlockedBy", "blocking", "totalBlocking"), counts, strict=True))


def _closed_by_pulls(issue: Issue, call: Call) -> Any:
    everything = call["includeClosedPrs"]
    found = [pull for pull in activity.closing_pulls(call.world, issue) if pull.repo.allows(call.viewer, "read")]
    return connection([pull for pull in found if everything or state_of(pull) != "CLOSED"], call)


def _source(event: Event, call: Call) -> Issue:
    return call.world.get(Issue, event.data["source"])


fields(f"{POSTS} {EVENTS}", id=lambda record, call: node_id(record), createdAt=date("created_at"))
fields(POSTS, publishedAt=date("created_at"))
fields(
    POSTS,
    fullDatabaseId=lambda post, call: str(post.id),
    body=attr("body"),
    updatedAt=date("updated_at"),
    url=lambda post, call: html_url(call.web, post),
    repository=lambda post, call: issue_of(post).repo,
    author=lambda post, call: actor(post.author),
    authorAssociation=lambda post, call: association(post),
    editor=lambda post, call: actor(post.edits[-1].editor) if post.edits else None,
    userContentEdits=_edits,
    lastEditedAt=lambda post, call: iso(post.edits[-1].at) if post.edits else None,
)
fields(COMMENTS, isMinimized=attr("minimized"))
fields(
    "Issue PullRequest",
    number=attr("number"),
    title=attr("title"),
    locked=attr("locked"),
    state=lambda issue, call: state_of(issue),
    closed=lambda issue, call: issue.state == "closed",
    labels=lambda issue, call: connection(sorted(issue.labels, key=lambda label: label.id), call),
    comments=lambda issue, call: connection(issue.comments, call, lambda comment: (comment.id,)),
    timelineItems=_timeline,
)
fields(
    "Issue",
    parent=lambda issue, call: _one(call, issue.parent),
    subIssues=_linked("children"),
    blockedBy=_linked("blocked_by"),
    subIssuesSummary=_sub_issues_summary,
    issueDependenciesSummary=_dependencies_summary,
    closedByPullRequestsReferences=_closed_by_pulls,
)
fields(EVENTS, actor=lambda event, call: actor(event.actor))
fields("LabeledEvent UnlabeledEvent", label=lambda event, call: event.data["label"])
fields("CrossReferencedEvent", source=_source)
