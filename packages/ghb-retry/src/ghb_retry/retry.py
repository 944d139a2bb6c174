"""Put one item back in the queue: take its label off on GitHub, and end its pause on this host."""

from ghb_core.config.schema import Config
from ghb_core.github import items, labelling
from ghb_core.host import leases, troubles
from ghb_core.model import failures, labels
from ghb_core.model.labels import LabelChange
from ghb_core.model.record import Record
from ghb_core.model.terms import LeaseState

from .verdict import Code, Verdict, judge


def retry(record: Record, config: Config, *, dry_run: bool) -> Verdict:
    item = items.require(config, Record(repo=record.repo, number=record.number))
    lease = leases.listed(config, item.repo).get(item.key)
    holder = leases.refusal(config, item.repo, item.key, lease) if lease else None
    if lease and lease.terms.state == LeaseState.LIMITED:
        item.limited_in_round = lease.terms.round
    subject, current = failures.subject(item.repo, item.number), troubles.read()
    verdict = judge(item, lease.terms.state if lease else None, holder, has_trouble=subject in current)
    if verdict.code != Code.QUEUED:
        return verdict
    if dry_run:
        return verdict._replace(reason="it would go back in the queue")

    # The pause ends first. A tick that saw it after the label was gone could park the item again.
    troubles.clear(subject)
    labelling.apply(item, LabelChange(remove=[labels.NEED_ATTENTION]))
    for wider in (failures.HOST, failures.subject(item.repo)):
        if wider in current and current[wider].needs_person:
            return verdict._replace(reason=f"{verdict.reason}, but {failures.describe(wider, current[wider])}")
    return verdict
