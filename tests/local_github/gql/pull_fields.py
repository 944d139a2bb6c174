"""Pull requests, reviews and review threads."""

from .. import activity, pulls
from .registry import Resolver, View, attr, connection, const, fields
from .repo_fields import commit


def _pr(name: str) -> Resolver:
    return lambda issue, call: getattr(issue.pr, name)


def _root(name: str) -> Resolver:
    return lambda thread, call: getattr(thread.subject, name)


fields(
    "PullRequest",
    isDraft=_pr("draft"),
    maintainerCanModify=_pr("maintainer_can_modify"),
    headRefName=_pr("head_ref"),
    headRefOid=_pr("head_sha"),
    headRepository=_pr("head_repo"),
    baseRefName=_pr("base_ref"),
    fullDatabaseId=lambda issue, call: str(issue.pr.id),
    isCrossRepository=lambda issue, call: issue.pr.head_repo is not issue.repo,
    reviews=lambda issue, call: connection(issue.pr.reviews, call),
    reviewThreads=lambda issue, call: connection(
        [View("PullRequestReviewThread", c) for c in issue.pr.comments if c.reply_to is None], call
    ),
    closingIssuesReferences=lambda issue, call: connection(
        [i for i in activity.closing_issues(call.world, issue) if i.repo.allows(call.viewer, "read")], call
    ),
)
fields("PullRequestReview", state=attr("state"), commit=lambda review, call: commit(review.issue.repo, review.commit))
fields("PullRequestReviewComment", state=const("SUBMITTED"), diffHunk=attr("hunk"), pullRequestReview=attr("review"))
fields(
    "PullRequestReviewThread",
    id=lambda thread, call: f"PRRT_{thread.subject.id}",
    path=_root("path"),
    originalLine=_root("line"),
    isResolved=lambda thread, call: thread.subject.resolved_by is not None,
    line=lambda thread, call: None if pulls.is_outdated(thread.subject) else thread.subject.line,
    comments=lambda thread, call: connection(
        [c for c in thread.subject.issue.pr.comments if thread.subject in (c, c.reply_to)], call
    ),
)
