"""Report one record: gather its facts, carry out the decision, and keep the host's own account of it."""

from pathlib import Path

from ghb_core import Json
from ghb_core.base import files, log, stored
from ghb_core.base.errors import LeaseLostError, Retry
from ghb_core.base.text import one_line
from ghb_core.config.schema import Config
from ghb_core.host import crashes, history, troubles
from ghb_core.host.claim import Claim
from ghb_core.host.history import Event
from ghb_core.host.secrets import Secrets
from ghb_core.model import failures
from ghb_core.model.failures import Step
from ghb_core.model.item import Item
from ghb_core.model.lifecycle import Decision, RunFacts, Why
from ghb_core.model.record import Outcome, Record, ReportSection, RunSection, RunStatus, Stage
from ghb_core.model.summary import Summary
from ghb_core.tool import stage

from . import takeover, verdict
from .publication import Publication


def report(record: Record, config: Config, *, dry_run: bool) -> int:
    """Returns the exit code that the record earns."""
    if record.error and not record.claim:
        return 0
    claim = Claim.of(record)
    if not record.error:
        stage.needs(record.run, Stage.RUN)
        stage.needs(record.salvage, Stage.SALVAGE)
    if record.is_attached:
        return takeover.report(_facts_at_hand(record, claim), config, claim, dry_run=dry_run)
    publication = Publication(_facts_at_hand(record, claim), config, claim)
    if dry_run:
        publication.read_item()
        record.report = ReportSection(outcome=publication.decision.outcome, pr=None, verified=publication.is_verified)
        log.notice(_describe_dry_run(record, publication.decision))
        return 0

    # Settle the attempts before GitHub is asked anything, so that they hold if publishing fails.
    if not claim.read().is_round_over():
        claim.plan_to_leave(publication.decision.terms)
    try:
        with claim.guarding():
            publication.publish()
    except LeaseLostError:
        publication.lose_lease()
    except Exception as caught:
        error = crashes.explain(caught)
        if publication.decision.outcome != Outcome.PAUSED:
            troubles.note_error(record, Stage.REPORT, error)
            if publication.comment and publication.decision.outcome.is_final:
                _account(publication)  # Only the label is missing, and the tick that sets it knows less than this one.
            raise error from None
        log.warn(f"{record.name}: it is paused as planned, but its note failed: {error}")
    _count_trouble(record, publication.decision)
    record.report = _account(publication)
    return int(record.report.failed)


def _count_trouble(record: Record, decision: Decision) -> None:
    """A failure that costs no attempt needs another cap. A run that got through ends the count."""
    if record.error and record.error.retry == Retry.FREE and not decision.ends_round:
        troubles.note_error(record, record.error.stage, record.error)
        return
    status = record.run.status if record.run else None
    is_before_agent = status is not None and status.is_before_agent
    if decision.ends_round or not (status == RunStatus.STOPPED or is_before_agent):
        troubles.clear(failures.subject(record.repo, record.number))
    if status and not is_before_agent and not record.error:
        # A run that was only published did not run `setup` again, so it does not show that `setup` works.
        is_replayed = bool(record.run and record.run.replayed)
        worked = [step for step in Step if not (is_replayed and step == Step.SETUP)]
        troubles.clear(failures.subject(record.repo), *worked)


def _facts_at_hand(record: Record, claim: Claim) -> RunFacts:
    """The facts that this host has. Until GitHub is read again, the item is taken to be as the agent saw it."""
    run = record.run
    given = stored.read(Item, Path(run.thread)) if run and run.thread else Item()
    if not given.number:
        given = claim.item()
    summary = Summary.parse(files.text_or_nothing(run.summary if run else None))
    return RunFacts(record, claim.terms, summary, given, item=given, proof=verdict.at_head(record, given))


def _account(publication: Publication) -> ReportSection:
    decision, record = publication.decision, publication.facts.record
    pull = publication.pull
    result = ReportSection(outcome=decision.outcome, pr=pull.url if pull else None, comment=publication.comment)
    result.verified = publication.is_verified
    if decision.failed:
        result.failed = True
    secrets = Secrets(publication.config)
    failure = files.text_or_nothing(record.run.failure) if decision.failed and record.run else ""
    last_words = one_line(secrets.redact(failure)[-300:], 300)
    # A stage that failed has warned already.
    say = log.warn if decision.failed and not record.error else log.info
    say(_joined(_describe(record, decision), last_words, result.pr))
    if decision.why == Why.REPORTED_ALREADY and history.has_run(publication.facts.run_id):
        return result

    check = verdict.sentence(publication.facts.proof, secrets) if decision.why == Why.VERIFY_FAILED else ""
    reason = _joined(decision.cause, check.replace("**", "", 2), *decision.concerns, last_words)
    whose: Json = {"repo": record.repo, "number": record.number, "title": record.title, "url": record.url}
    whose |= {"provider": record.provider, "pr": result.pr, "comment": result.comment, "verified": result.verified}
    if record.run and record.run.refused_hosts:
        whose["refused_hosts"] = [each.allowed_by or each.host for each in record.run.refused_hosts]
    ending = {"run": publication.facts.run_id, "outcome": decision.outcome, "failed": decision.failed}
    history.add(Event.RUN, **whose, **ending, **_usage(record.run), reason=reason)
    if decision.outcome.is_final and not record.is_read_only:
        said = reason or one_line(secrets.redact(publication.facts.summary.message), 300)
        history.add(history.ending(decision.outcome, has_pull=pull is not None), **whose, reason=said)
    return result


def _usage(run: RunSection | None) -> Json:
    fields = run.to_json() if run else {}
    return {key: fields.get(key) for key in ("status", "seconds", "tokens", "cost", "transcript")}


def _describe(record: Record, decision: Decision) -> str:
    return _joined(f"{record.name}: {decision.outcome} ({decision.why}).", decision.cause, *decision.concerns)


def _describe_dry_run(record: Record, decision: Decision) -> str:
    label = f"It would get {decision.labels.add[0]}." if decision.labels.add else ""
    attempts = "" if decision.ends_round else f"It would have used {decision.terms.attempts} of its attempts."
    outcome = f"{record.name}: would be {decision.outcome} ({decision.why})."
    return _joined(outcome, decision.cause, *decision.concerns, label, attempts)


def _joined(*parts: str | None) -> str:
    return " ".join(filter(None, parts))
