"""One drain: snapshot, verdicts, answers, acknowledgement, summary."""

from ghb_core.base import log
from ghb_core.tool import records

from . import acknowledging, inbox, outcomes
from .account import Account, explaining_token_types
from .survey import Case, Survey

LAG_SECONDS = 90  # Newer activity is left for the next drain, since a notification trails its event by up to 60 s.


def drain(account: Account, cutoff: str | None, command: list[str], *, dry_run: bool) -> int:
    with explaining_token_types():
        snapshot = inbox.unread()
    cutoff = cutoff or inbox.shifted(snapshot.now, -LAG_SECONDS)
    survey = Survey(account)
    by_id = {each.id: each for each in (*survey.ledger.watched(), *snapshot.notifications)}
    cases = [Case(each) for each in by_id.values() if each.updated_at < cutoff and account.serves(each.repo)]
    if not cases:
        log.info(f"nothing is unread from before {cutoff}")
        return 0
    cases.sort(key=lambda case: (case.notification.updated_at, len(case.notification.id), case.notification.id))
    survey.read(cases)
    survey.defer_occupied(cases)
    waiting = []
    for case in cases:
        if case.verdict.waiting and command and not dry_run:
            waiting.append(case)
        else:
            records.emit(outcomes.record_of(case, account))
    if waiting:
        from .answering import answer

        answer(survey, waiting, command)
    acknowledged = [] if dry_run else _acknowledge(survey, cases, snapshot, cutoff)
    for case in waiting:
        records.emit(outcomes.record_of(case, account))
    for line in outcomes.summary(cases, acknowledged):
        log.warn(line)
    return survey.problems.exit_code


def _acknowledge(survey: Survey, cases: list[Case], snapshot: inbox.Listing, cutoff: str) -> list[str]:
    at_home = [case for case in cases if survey.account.is_home(case.notification.repo)]
    elsewhere = [case for case in cases if not survey.account.is_home(case.notification.repo)]
    limits = acknowledging.in_bulk(survey, at_home, snapshot, cutoff)
    marked = acknowledging.one_by_one(survey, elsewhere)
    acknowledged = [f"{repo} up to {limit}" for repo, limit in limits.items()]
    return [*acknowledged, f"{marked} in other repositories"] if marked else acknowledged
