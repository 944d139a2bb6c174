"""Report what a person did through ghb-attach. It ends no round, uses no attempt and changes no label."""

from ghb_core.base import log
from ghb_core.config.schema import Config
from ghb_core.github import comments, items
from ghb_core.host.claim import Claim
from ghb_core.host.secrets import Secrets
from ghb_core.model.item import HiddenLine, Item, Notice
from ghb_core.model.lifecycle import RunFacts
from ghb_core.model.record import Outcome, ReportSection, RunStatus

from . import comment, pull, verdict
from .safe_text import publishable


def report(facts: RunFacts, config: Config, claim: Claim, *, dry_run: bool) -> int:
    """Returns the exit code that the record earns."""
    record, proof = facts.record, facts.proof
    result = ReportSection(outcome=Outcome.HANDLED, pr=facts.given.pull.url if facts.given.pull else None)
    result.verified = proof is not None and proof.passed
    if facts.salvage.lost:
        result.outcome = Outcome.LOST
    elif _has_news(facts) and not dry_run:
        with claim.guarding():
            _publish(facts._replace(item=items.for_record(config, record)), config, result)
    has_ended_well = record.run is not None and record.run.status == RunStatus.SUCCESS and not record.run.exit
    result.failed = bool(record.error) or facts.salvage.lost or not has_ended_well
    record.report = result
    _tell(facts, config, result)
    return int(result.failed)


def _has_news(facts: RunFacts) -> bool:
    """Whether work was pushed, or the last verdict is about another commit than the branch's head."""
    earlier, salvage = facts.given.last_proof(), facts.salvage
    return salvage.pushed or bool(salvage.commits and earlier and earlier.commit != salvage.commit)


def _publish(facts: RunFacts, config: Config, result: ReportSection) -> None:
    item, secrets, provider = facts.item, Secrets(config), facts.terms.provider
    if not item:
        return
    notes = comment.pull_notes(facts, secrets)
    if not facts.closed_pull():
        found = pull.ensure(facts, config, item, provider, complete=_stays_ready(facts, item), notes=notes)
        result.pr = found.url if found else None
    hidden = HiddenLine(run=facts.run_id, note=Notice.ATTACHED)
    hidden.branch = facts.salvage.branch if facts.salvage.commits else ""
    if proof := verdict.for_hidden_line(facts.proof, secrets):
        hidden.proof = proof
    parts = [f"After `ghb-attach`, the branch is at {facts.salvage.commit}."]
    parts += [publishable(concern, secrets, 2000) for concern in facts.salvage.concerns[:14]]
    parts += [notes, verdict.output(facts.proof, secrets)]
    result.comment = comments.post(config, item, provider, "\n\n".join(filter(None, parts)), hidden)


def _stays_ready(facts: RunFacts, item: Item) -> bool:
    """A draft stays one. A ready pull request becomes one if its check fails, or the inspection has a concern."""
    has_failed_check = facts.proof is not None and facts.proof.failed
    return item.pull is not None and not item.pull.draft and not has_failed_check and not facts.salvage.concerns


def _tell(facts: RunFacts, config: Config, result: ReportSection) -> None:
    record, run = facts.record, facts.record.run
    lines = [f"It was stopped: {run.reason}."] if run and run.reason else []
    if run and run.refused_hosts:
        hosts = ", ".join(each.allowed_by or each.host for each in run.refused_hosts)
        lines.append(f"The sandbox was refused these hosts, which `sandbox.hosts` can allow: {hosts}")
    lines += facts.salvage.concerns
    if facts.salvage.pushed:
        lines.append(f"The work is pushed to {result.pr or facts.salvage.branch}")
        lines.append(verdict.sentence(facts.proof, Secrets(config)).replace("**", "", 2))
    else:
        lines.append("Nothing was pushed.")
    for line in filter(None, lines):
        log.notice(f"{record.name}: {line}")
