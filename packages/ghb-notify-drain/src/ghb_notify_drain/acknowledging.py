"""Mark read what has an outcome, and nothing else."""

from collections.abc import Collection

from ghb_core.base.errors import GhbError
from ghb_core.github.client import RefusedError, client, overlapped

from . import inbox
from .inbox import Listing, Thread, shifted
from .survey import Case, Survey


def read_up_to(unread: list[Thread], resolved: Collection[tuple[str, str]], cutoff: str) -> str | None:
    """The `last_read_at` for one repository's unread threads, or None if that would clear nothing.

    `resolved` holds ids with their times: a thread that has moved since it was seen is not the same thread.
    """
    blocking = [shifted(each.updated_at, -1) for each in unread if (each.id, each.updated_at) not in resolved]
    limit = min([cutoff, *blocking])
    return limit if any(each.updated_at <= limit for each in unread) else None


def in_bulk(survey: Survey, cases: list[Case], snapshot: Listing, cutoff: str) -> dict[str, str]:
    """For home repositories. Returns how far each was acknowledged."""
    resolved = {(case.thread.id, case.thread.updated_at) for case in cases if case.resolved}
    if not resolved:
        return {}
    try:
        unread = inbox.unread_without_gaps(snapshot)
    except GhbError as error:
        survey.complain(error)
        return {}
    cutoff = min(cutoff, shifted(snapshot.now, -1))  # The second in which the drain began was not over.

    def mark(repo: str) -> str | None:
        try:
            if limit := read_up_to([each for each in unread if each.repo == repo], resolved, cutoff):
                client().write("PUT", f"/repos/{repo}/notifications", {"last_read_at": limit})
        except GhbError as error:
            survey.complain(error)
            return None
        return limit

    repos = sorted({case.thread.repo for case in cases})
    return {repo: limit for repo, limit in zip(repos, overlapped(mark, repos), strict=True) if limit}


def one_by_one(survey: Survey, cases: list[Case]) -> int:
    """For other repositories. Returns how many threads were marked.

    This call takes no time limit and cannot be undone, so a request that slips in is kept for the next drain.
    """
    threads = [case.thread for case in cases if case.resolved]
    conversations = [thread for thread in threads if thread.number]
    survey.ledger.watch(conversations, wanted=True)
    marked = sum(overlapped(lambda thread: _mark(survey, thread), threads))
    again = [Case(thread) for thread in conversations]
    survey.read(again)
    survey.ledger.watch([case.thread for case in again if case.resolved], wanted=False)
    return marked


def _mark(survey: Survey, thread: Thread) -> bool:
    path = f"/notifications/threads/{thread.id}"
    try:
        live = client().request("GET", path).body
        if live["unread"] and live["updated_at"] == thread.updated_at:
            client().write("PATCH", path)
            return True
    except GhbError as error:
        if not (isinstance(error, RefusedError) and error.status == 404):  # Then the thread has expired.
            survey.complain(error)
    return False
