"""Whether a record may run, decided on a fresh read of its item."""

from collections.abc import Sequence

from ghb_core.config.schema import Config
from ghb_core.github import checks, family, items, queries
from ghb_core.github.client import client
from ghb_core.github.standing import standing_of
from ghb_core.github.trust import Trust
from ghb_core.model import eligibility, follow_ups, labels
from ghb_core.model.item import IssueKey, Item
from ghb_core.model.record import Record, Task
from ghb_core.model.references import declared_blockers
from ghb_core.model.refusal import GONE, Refusal, Skip

from . import takeover


def read(config: Config, record: Record) -> Item | None:
    """An item that was discovered may be gone by now. One that was named by hand must exist."""
    return items.for_record(config, record) if record.is_discovered else items.require(config, record)


def prepare(config: Config, record: Record, item: Item | None, *, leased: bool, head: str = "") -> Refusal | None:
    """Give the item what its run needs (`lifted` labels, `causes`, `phases`), or say why it may not run."""
    if not item:
        return GONE
    if record.is_attached:
        return takeover.refusal(config, item, leased=leased)
    if record.request or record.is_read_only:
        # A request also stands in for removing an outcome label.
        item.lifted = [name for name in labels.OUTCOMES if name in item.labels]
        return eligibility.request_refusal(record, item, leased=leased)
    if item.own_pull:
        # A run that the owner resumes gets the causes too, since the item may have been parked over them.
        signals = checks.signals(config, item.repo, item.own_pull.number, head)
        item.causes = follow_ups.open_causes(config, item, signals)
    item.is_follow_up = record.task == Task.FOLLOW_UP and bool(item.causes) and not item.open_commands()
    item.lifted = eligibility.lifted_labels(item, leased=leased)
    if refusal := eligibility.refusal(item, record.opt_in, leased=leased, lifted=item.lifted):
        return refusal
    return None if item.is_follow_up else _add_family(config, record, item)


def _add_family(config: Config, record: Record, item: Item) -> Refusal | None:
    # Discovery has marked the fresh items that have relatives, which spares the others a request.
    is_known_alone = record.opt_in and not record.lease and not record.related
    if is_known_alone and not declared_blockers(item.description.text if item.description else "", item.repo):
        return None
    trust = Trust(client(), config, item.repo)
    relatives = family.read(trust, items.listed(item.repo, item.number))
    if relatives.wait:
        return Refusal(Skip.RELATIVES, relatives.wait)
    left_out = {**relatives.left_out, **_doubted(trust, relatives.phases)}
    item.phases = [key for key in relatives.phases if key not in left_out]
    item.left_out = list(left_out)
    item.why_left_out = {family.name(key): why for key, why in left_out.items()}
    return None


def _doubted(trust: Trust, phases: Sequence[IssueKey]) -> dict[IssueKey, str]:
    """The phases whose text is not a trusted person's word. Only GraphQL shows that, so discovery does not ask."""
    found = {}
    for repo in dict.fromkeys(repo for repo, _ in phases):
        numbers = [number for name, number in phases if name == repo]
        for number, node in queries.read_many(trust.github, repo, numbers).items():
            if standing_of(node, trust).text_doubt:
                found[repo, number] = "edited by someone who is not trusted"
    return found
