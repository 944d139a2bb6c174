"""One drain: snapshot, verdicts, answers, acknowledgement, summary."""

from ghb_core.base import log
from ghb_core.tool import records

from . import acknowledging, inbox, outcomes
from .account import Account, explaining_token_types
from .survey import Case, Survey

LAG = 90  # Seconds. A notification trails its event by up to 60.


def drain(account: Account, cutoff: str | None, command: list[str], *, dry_run: bool) -> int:
    with explaining_token_types():
        snapshot = inbox.unread()
    cutoff = cutoff or inbox.shifted(snapshot.now, -LAG)
    survey = Survey(account)
    threads = {thread.id: thread for thread in (*survey.ledger.watched(), *snapshot.threads)}.values()
    cases = [Case(thread) for thread in threads if thread.updated_at < cutoff and account.serves(thread.repo)]
    if not cases:
        log.info(f"nothing is unread from before {cutoff}")
        return 0
    cases.sort(key=lambda case: (case.thread.updated_at, len(case.thread.id), case.thread.id))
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
    reach = [] if dry_run else _acknowledge(survey, cases, snapshot, cutoff)
    for case in waiting:
        records.emit(outcomes.record_of(case, account))
    for line in outcomes.summary(cases, reach):
        log.warn(line)
    return survey.exit_code


def _acknowledge(survey: Survey, cases: list[Case], snapshot: inbox.Listing, cutoff: str) -> list[str]:
    at_home = [case for case in cases if survey.account.is_home(case.thread.repo)]
    elsewhere = [case for case in cases if not survey.account.is_home(case.thread.repo)]
    limits = acknowledging.in_bulk(survey, at_home, snapshot, cutoff)
    marked = acknowledging.one_by_one(survey, elsewhere)
    reach = [f"{repo} up to {limit}" for repo, limit in limits.items()]
    return [*reach, f"{marked} in other repositories"] if marked else reach
