"""Whether a record may run, decided on a fresh read of its item."""

from ghb_core.config.schema import Config
from ghb_core.github import checks, family, items
from ghb_core.github.client import client
from ghb_core.github.trust import Trust
from ghb_core.model import eligibility, follow_ups, labels
from ghb_core.model.item import Item
from ghb_core.model.record import Record, Task
from ghb_core.model.references import declared_blockers
from ghb_core.model.refusal import GONE, Refusal, Skip


def read(config: Config, record: Record) -> Item | None:
    """An item that was discovered may be gone by now. One that was named by hand must exist."""
    return items.for_record(config, record) if record.is_discovered else items.require(config, record)


def prepare(config: Config, record: Record, item: Item | None, *, leased: bool, head: str = "") -> Refusal | None:
    """Give the item what its run needs (`lifted` labels, `causes`, `phases`), or say why it may not run."""
    if not item:
        return GONE
    if record.request or record.is_read_only:
        # A request also stands in for removing an outcome label.
        item.lifted = [name for name in labels.OUTCOMES if name in item.labels]
        return eligibility.request_refusal(record, item, leased=leased)
    if item.own_pull:
        # A run that the owner resumes gets the causes too, since the item may have been parked over them.
        signals = checks.signals(config, item.repo, item.own_pull.number, head)
        item.causes = follow_ups.open_causes(config, item, signals)
    item.is_follow_up = record.task == Task.FOLLOW_UP and bool(item.causes)
    item.lifted = eligibility.lifted_labels(item, leased=leased)
    if refusal := eligibility.refusal(item, record.opt_in, leased=leased, lifted=item.lifted):
        return refusal
    return None if item.is_follow_up else _add_family(config, record, item)


def _add_family(config: Config, record: Record, item: Item) -> Refusal | None:
    # Discovery has marked the fresh items that have relatives, which spares the others a request.
    is_known_alone = record.opt_in and not record.lease and not record.related
    if is_known_alone and not declared_blockers(item.description.text if item.description else "", item.repo):
        return None
    relatives = family.read(Trust(client(), config, item.repo), items.listed(item.repo, item.number))
    item.phases, item.left_out = relatives.phases, relatives.left_out
    return Refusal(Skip.RELATIVES, relatives.wait) if relatives.wait else None
