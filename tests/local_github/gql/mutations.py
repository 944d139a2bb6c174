"""The mutations for which REST has no counterpart."""

from typing import Any

from .. import pulls
from ..model import Issue, Post
from .registry import Call, failure, fields, find_node


def _set_draft(call: Call, draft: bool) -> dict[str, Any]:
    given = call["input"]
    issue = find_node(call, given["pullRequestId"], Issue)
    if not issue.pull:
        raise failure(
            "NOT_FOUND", f"Could not resolve to PullRequest node with the global id of '{given['pullRequestId']}'."
        )
    pulls.set_draft(call.world, issue, call.viewer, draft)
    return {"clientMutationId": given.get("clientMutationId"), "pullRequest": issue}


def _add_reaction(call: Call) -> dict[str, Any]:
    given = call["input"]
    post = find_node(call, given["subjectId"], Post)
    if given["content"] not in post.reactions:
        post.reactions.append(given["content"])
    return {"clientMutationId": given.get("clientMutationId")}


fields(
    "Mutation",
    addReaction=lambda _, call: _add_reaction(call),
    markPullRequestReadyForReview=lambda _, call: _set_draft(call, False),
    convertPullRequestToDraft=lambda _, call: _set_draft(call, True),
)
