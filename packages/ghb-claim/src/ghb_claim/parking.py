"""Park an auto-ai item while every provider is limited. Its lease and its notice mark the park as ghb's to lift."""

from ghb_core.base import log
from ghb_core.base.errors import GhbError, LeaseLostError
from ghb_core.config.schema import Config
from ghb_core.github import comments, labelling
from ghb_core.host import history
from ghb_core.host.claim import Claim
from ghb_core.host.history import Event
from ghb_core.model import labels, lifecycle
from ghb_core.model.item import HiddenLine, Item, Notice
from ghb_core.model.record import Record


def park(config: Config, claim: Claim, item: Item, record: Record) -> None:
    until = record.route.limited_until if record.route else None
    is_parked = item.is_parked_for_limits()
    change, terms = lifecycle.parked_for_limits(claim.terms, item.round - 1 if is_parked else item.round)
    if not is_parked:
        body = (
            f"Every provider has reached its usage limit. The earliest reset is at {until}. "
            f"ghb then removes `{labels.NEED_ATTENTION}` and carries on by itself."
        )
        hidden = HiddenLine(run=terms.id, note=Notice.ALL_LIMITED, round=item.round)
        try:
            comments.post(config, item, labels.AUTO, body, hidden, replacing=item.open_notice(Notice.ALL_LIMITED))
        except LeaseLostError:
            raise
        except GhbError as error:  # The lease alone is enough for ghb to lift the park again.
            log.warn(f"{record.name}: it is parked as planned, but its note failed: {error}")
        labelling.apply(item, change)
        history.add(Event.ALL_LIMITED, until=until, repo=item.repo, number=item.number, title=item.title, url=item.url)
    labelling.apply(item, labels.RELEASED)
    claim.leave(terms)
