"""Issues, and their labels, comments, history and links."""

from functools import partial
from typing import Any

from .. import issues
from ..errors import ApiError, unimplemented
from ..model import Comment, Issue, Repo
from ..web import Request, Response, reply
from . import show
from .routing import choice, cursor_page, page, route, sorted_comments, updated_since

ISSUE = "/repos/{repo}/issues/{issue}"
COMMENT = "/repos/{repo}/issues/comments/{comment}"


@route("GET", "/repos/{repo}/issues")
def list_issues(req: Request, repo: Repo) -> Response:
    for key in ("milestone", "type", "creator", "mentioned", "assignee"):
        if key in req.query:
            raise unimplemented(f"the {key} filter")
    state = choice(req, "state", "open", "closed", "all")
    found = [issue for issue in updated_since(req, list(repo.issues.values())) if state in (issue.state, "all")]
    for name in filter(None, map(str.strip, req.query.get("labels", "").split(","))):  # Every label must be there.
        found = [issue for issue in found if issue.has_label(name)]
    by, direction = choice(req, "sort", "created", "updated", "comments"), choice(req, "direction", "desc", "asc")
    rank = partial(issues.rank, by=by, descending=direction == "desc")
    return cursor_page(req, sorted(found, key=rank), show.issue, rank)


def _label_names(given: Any) -> list[str]:
    if not isinstance(given, list):
        raise ApiError(422, "Invalid request.\n\nlabels is not an array.")
    names = [entry.get("name") if isinstance(entry, dict) else entry for entry in given]
    return [issues.checked_text("Label", "name", name, 50, required=True) for name in names]


def _apply_metadata(req: Request, issue: Issue) -> None:
    """Labels from someone without the access are dropped silently."""
    if issue.repo.allows(req.viewer, "triage") and req.json.get("labels") is not None:
        issues.set_labels(req.world, issue, req.viewer, _label_names(req.json["labels"]))


def apply_edits(req: Request, issue: Issue) -> None:
    issues.checked_text("Issue", "body", req.json.get("body"))  # Refuse before changing anything.
    if req.json.get("title") is not None:
        issues.rename(req.world, issue, req.viewer, req.json["title"])
    if "body" in req.json:
        issues.edit_body(req.world, issue, req.viewer, req.json["body"])
    if "state" in req.json:
        issues.set_state(req.world, issue, req.viewer, req.json["state"], req.json.get("state_reason"))


@route("POST", "/repos/{repo}/issues")
def create_issue(req: Request, repo: Repo) -> Response:
    _label_names(req.json.get("labels") or [])  # Refuse before creating anything.
    issue = issues.create_issue(req.world, repo, req.viewer, req.needs("title"), req.json.get("body"))
    _apply_metadata(req, issue)
    return reply(show.issue(req, issue), 201, {"Location": show.issue_url(req, issue)})


@route("GET", ISSUE)
def get_issue(req: Request, issue: Issue) -> Any:
    return show.issue(req, issue)


@route("PATCH", ISSUE)
def update_issue(req: Request, issue: Issue) -> Any:
    issues.require_author_or(req.world, issue, req.viewer, "triage")
    apply_edits(req, issue)
    _apply_metadata(req, issue)
    return show.issue(req, issue)


@route("POST", ISSUE + "/labels")
@route("PUT", ISSUE + "/labels")
def change_labels(req: Request, issue: Issue) -> Any:
    names = _label_names(req.payload.get("labels") if isinstance(req.payload, dict) else req.payload)
    (issues.add_labels if req.method == "POST" else issues.set_labels)(req.world, issue, req.viewer, names)
    return [show.label(req, label) for label in issue.labels]


@route("DELETE", ISSUE + "/labels/{rest}")
def remove_label(req: Request, issue: Issue, name: str) -> Any:
    issues.remove_label(req.world, issue, req.viewer, name)
    return [show.label(req, label) for label in issue.labels]


@route("GET", ISSUE + "/comments")
def list_comments(req: Request, issue: Issue) -> Response:
    """Always oldest first: this list has no `sort` or `direction`."""
    return page(req, updated_since(req, issue.comments), show.comment)


@route("GET", "/repos/{repo}/issues/comments")
def list_repository_comments(req: Request, repo: Repo) -> Response:
    comments = [comment for issue in repo.issues.values() for comment in issue.comments]
    return page(req, sorted_comments(req, comments), show.comment)


@route("POST", ISSUE + "/comments")
def create_comment(req: Request, issue: Issue) -> Response:
    comment = issues.add_comment(req.world, issue, req.viewer, req.needs("body"))
    return reply(show.comment(req, comment), 201, {"Location": show.comment_url(req, comment)})


@route("GET", COMMENT)
def get_comment(req: Request, comment: Comment) -> Any:
    return show.comment(req, comment)


@route("PATCH", COMMENT)
def update_comment(req: Request, comment: Comment) -> Any:
    issues.edit_body(req.world, comment, req.viewer, req.needs("body"))
    return show.comment(req, comment)


@route("DELETE", COMMENT)
def delete_comment(req: Request, comment: Comment) -> Response:
    issues.delete_comment(req.world, comment, req.viewer)
    return Response(204)


@route("GET", ISSUE + "/events")
def list_events(req: Request, issue: Issue) -> Response:
    return page(req, [event for event in issue.events if event.kind != "cross-referenced"], show.event)


def _by_id(req: Request, issue_id: int | None) -> Issue:
    """Links take an issue's id, not its number."""
    found = req.world.get(Issue, issue_id or 0)
    req.world.repo(found.repo.full_name, req.user)
    return found


@route("GET", ISSUE + "/sub_issues")
def list_sub_issues(req: Request, issue: Issue) -> Response:
    return page(req, issues.visible(req.world, issue.children, req.user), show.linked_issue)


@route("POST", ISSUE + "/sub_issues")
def add_sub_issue(req: Request, issue: Issue) -> Response:
    issues.add_sub_issue(req.world, issue, _by_id(req, req.needs("sub_issue_id", int)), req.viewer)
    return reply(show.linked_issue(req, issue), 201)


@route("GET", ISSUE + "/dependencies/blocked_by")
def list_blocked_by(req: Request, issue: Issue) -> Response:
    return page(req, issues.visible(req.world, issue.blocked_by, req.user), show.linked_issue)


@route("DELETE", ISSUE + "/dependencies/blocked_by/{id}")
def remove_blocker(req: Request, issue: Issue, blocker_id: int) -> Any:
    issues.remove_blocker(req.world, issue, _by_id(req, blocker_id), req.viewer)
    return show.issue(req, issue)
