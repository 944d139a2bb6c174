"""Whether an item can go back in the queue."""

from enum import StrEnum
from typing import NamedTuple

from ghb_core.model import eligibility, labels
from ghb_core.model.item import Item
from ghb_core.model.refusal import Refusal
from ghb_core.model.terms import LeaseState


class Code(StrEnum):
    QUEUED = "queued"
    CLOSED = "closed"
    COMPLETE = "complete"
    RUNNING = "running"
    NOT_PARKED = "not-parked"
    LIMITED = "limited"
    WOULD_NOT_RUN = "would-not-run"


class Verdict(NamedTuple):
    code: Code
    reason: str


def judge(item: Item, lease_state: LeaseState | None, holder: Refusal | None, *, has_trouble: bool) -> Verdict:
    """`holder` says who has the lease, if it cannot be taken. `has_trouble` says that this host holds it back."""
    if item.closed:
        return Verdict(Code.CLOSED, "it is closed; reopen it first")
    if labels.COMPLETE in item.labels:
        return Verdict(Code.COMPLETE, f"it is complete; to go again, reply and remove {labels.COMPLETE}")
    if holder:
        return Verdict(Code.RUNNING, holder.sentence)
    if labels.NEED_ATTENTION not in item.labels and not has_trouble:
        return Verdict(Code.NOT_PARKED, "it is not parked")
    if lease_state == LeaseState.LIMITED and item.is_parked_for_limits() and not has_trouble:
        return Verdict(Code.LIMITED, "it is parked only while every provider is limited, and goes on by itself")
    if obstacle := _obstacle(item, leased=lease_state is not None):
        return Verdict(Code.WOULD_NOT_RUN, f"no tick would take it: {obstacle}")
    return Verdict(Code.QUEUED, "it is back in the queue")


def _obstacle(item: Item, *, leased: bool) -> str | None:
    """Why the item would still not run. Taking its label off would then only hide that it waits for a person."""
    opt_in = next((name for name in item.opt_in_doubts if item.is_opted_in_by(name)), None)
    if not opt_in and not leased:
        doubts = filter(None, item.opt_in_doubts.values())
        return next(doubts, f"it has no opt-in label; add one, such as {labels.AUTO}")
    unparked = item.copy()
    if labels.NEED_ATTENTION in item.labels:
        # Removing the label settles the doubt about an earlier removal of it, or of ai-in-progress.
        settled = (labels.NEED_ATTENTION, labels.IN_PROGRESS)
        unparked.removal_doubts = {name: doubt for name, doubt in item.removal_doubts.items() if name not in settled}
    refusal = eligibility.refusal(unparked, opt_in, leased=leased, lifted=[labels.NEED_ATTENTION])
    return refusal.sentence if refusal else None
