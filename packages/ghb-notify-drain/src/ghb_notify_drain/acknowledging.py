"""Mark read what has an outcome, and nothing else."""

from collections.abc import Collection

from ghb_core.base.errors import GhbError
from ghb_core.github.client import RefusedError, client, overlapped

from . import inbox
from .inbox import Listing, Notification, shifted
from .survey import Case, Survey


def read_up_to(unread: list[Notification], resolved: Collection[tuple[str, str]], cutoff: str) -> str | None:
    """The `last_read_at` that clears only resolved notifications of one repository, or None if it would clear none.

    `resolved` holds pairs of id and `updated_at`, so a notification with newer activity counts as unresolved.
    """
    blocking = [shifted(each.updated_at, -1) for each in unread if (each.id, each.updated_at) not in resolved]
    limit = min([cutoff, *blocking])
    return limit if any(each.updated_at <= limit for each in unread) else None


def in_bulk(survey: Survey, cases: list[Case], snapshot: Listing, cutoff: str) -> dict[str, str]:
    """Mark each home repository read with one request. Returns the time up to which each was marked."""
    resolved = {(case.notification.id, case.notification.updated_at) for case in cases if case.resolved}
    if not resolved:
        return {}
    try:
        unread = inbox.unread_without_gaps(snapshot)
    except GhbError as error:
        survey.problems.tell(error)
        return {}
    cutoff = min(cutoff, shifted(snapshot.now, -1))  # Leave out the drain's first second: more may arrive in it.

    def mark(repo: str) -> str | None:
        try:
            limit = read_up_to([each for each in unread if each.repo == repo], resolved, cutoff)
            if limit:
                client().write("PUT", f"/repos/{repo}/notifications", {"last_read_at": limit})
        except GhbError as error:
            survey.problems.tell(error)
            return None
        return limit

    repos = sorted({case.notification.repo for case in cases})
    return {repo: limit for repo, limit in zip(repos, overlapped(mark, repos), strict=True) if limit}


def one_by_one(survey: Survey, cases: list[Case]) -> int:
    """Mark the notifications of other repositories read, one at a time. Returns how many were marked.

    GitHub's call takes no time limit and cannot be undone, so it may clear a request that has just arrived.
    Each notification therefore stays in the ledger until a second read shows that nothing is waiting.
    """
    notifications = [case.notification for case in cases if case.resolved]
    numbered = [notification for notification in notifications if notification.number]
    survey.ledger.watch(numbered)
    marked = sum(overlapped(lambda notification: _mark(survey, notification), notifications))
    again = [Case(notification) for notification in numbered]
    survey.read(again)
    survey.ledger.unwatch([case.notification for case in again if case.resolved])
    return marked


def _mark(survey: Survey, notification: Notification) -> bool:
    path = f"/notifications/threads/{notification.id}"
    try:
        live = client().request("GET", path).body
        if live["unread"] and live["updated_at"] == notification.updated_at:
            client().write("PATCH", path)
            return True
    except GhbError as error:
        has_expired = isinstance(error, RefusedError) and error.status == 404
        if not has_expired:
            survey.problems.tell(error)
    return False
