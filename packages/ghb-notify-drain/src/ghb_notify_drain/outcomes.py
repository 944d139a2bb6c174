"""What a drain tells: a record for each notification, and a summary for people."""

from collections import Counter

from ghb_core import Json
from ghb_core.base import text

from .account import Account
from .survey import Case


def _shown(case: Case) -> tuple[str, str]:
    """The action and reason to print. What this drain got answered shows its task, though it is now `handled`."""
    verdict = case.ran if case.ran and case.resolved else case.verdict
    return verdict.action, verdict.reason


def record_of(case: Case, account: Account) -> Json:
    notification = case.notification
    action, reason = _shown(case)
    record = {
        "thread": notification.id,
        "repo": notification.repo,
        "number": notification.number,
        "action": action,
        "reason": reason,
    }
    if case.verdict.waiting:
        from .answering import task_record

        return record | task_record(case, account.config.notifications.provider)
    answered = {"outcome": case.outcome, "responses": case.responses} if case.outcome else {}
    # Mark it `skipped`: the stages take a record with neither `task` nor `skipped` for an order to work.
    return record | answered | {"skipped": "no task is waiting"}


def _heading(case: Case) -> str:
    if case.verdict.waiting:
        return "waiting for a command"
    names = {"handled": "handled", "none": "needed nothing", "defer": "deferred"}
    action, _ = _shown(case)
    if action in names:
        return names[action]
    return "given up" if case.outcome == "given-up" else "responded to"


def summary(cases: list[Case], acknowledged: list[str]) -> list[str]:
    counts = Counter(map(_heading, cases))
    deferred: dict[str, list[str]] = {}
    for case in cases:
        if case.verdict.action == "defer":
            deferred.setdefault(case.verdict.reason, []).append(case.notification.name)
    return [
        f"{len(cases)} unread: " + ", ".join(f"{count} {name}" for name, count in counts.items()),
        *(f"{case.notification.name}: responded: {url}" for case in cases for url in case.responses),
        *(
            f"{text.one_line(' '.join(notifications))}: deferred: {reason}"
            for reason, notifications in deferred.items()
        ),
        f"acknowledged {', '.join(acknowledged) or 'nothing'}",
    ]
