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
    subject = failures.subject(item.repo, item.number)
    verdict = judge(item, lease.terms.state if lease else None, holder, has_trouble=subject in troubles.read())
    if verdict.code == Code.QUEUED and dry_run:
        verdict = verdict._replace(reason="it would go back in the queue")
    elif verdict.code == Code.QUEUED:
        # The pause ends first. A tick that saw it after the label was gone could park the item again.
        troubles.clear(subject)
        labelling.apply(item, LabelChange(remove=[labels.NEED_ATTENTION]))

    pause = troubles.pause_around(item.repo)
    if pause and verdict.code in (Code.QUEUED, Code.NOT_PARKED):
        return verdict._replace(reason=f"{verdict.reason}, but {pause}")
    return verdict
