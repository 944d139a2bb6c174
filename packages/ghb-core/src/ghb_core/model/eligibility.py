"""Whether an item may run, decided from its standing."""

from collections.abc import Collection

from ghb_core.model import adoption, commands, labels
from ghb_core.model.item import Item, Post, Standing
from ghb_core.model.record import Record, RequestSection, Task
from ghb_core.model.refusal import CLOSED, FOREIGN_RUN, Refusal, Skip


def withdrawal(item: Standing, opt_in: str | None, lifted: Collection[str] = ()) -> Refusal | None:
    """Why an item should not be worked on, by its state and labels alone. `lifted` outcome labels do not count."""
    if item.closed:
        return CLOSED
    for name in labels.OUTCOMES:
        if name in item.labels and name not in lifted:
            return Refusal(Skip.HAS_OUTCOME, f"it has {name}; reply and remove that label to go again")
    if opt_in and opt_in not in item.labels:
        return Refusal(Skip.NO_OPT_IN, f"it no longer has {opt_in}")
    return None


def refusal(item: Standing, opt_in: str | None, *, leased: bool, lifted: Collection[str] = ()) -> Refusal | None:
    """Why an item with this standing may not run. `leased` means that an earlier run left a lease behind."""
    # A command stands in for adding an opt-in label and removing an outcome label, and it settles every doubt.
    is_commanded = bool(item.open_commands())
    withdrawn = withdrawal(item, None, labels.OUTCOMES) if is_commanded else withdrawal(item, opt_in, lifted)
    if withdrawn:
        return withdrawn
    if labels.IN_PROGRESS in item.labels and not leased:
        return FOREIGN_RUN
    if is_commanded:
        if opt_in is None or opt_in in item.opt_ins():
            return None
        return Refusal(Skip.OTHER_PROVIDER, f"it is now for {item.opt_ins()[0]}")
    doubts = [None if item.is_adopted else item.text_doubt, item.opt_in_doubts.get(opt_in or "")]
    for name, doubt in item.removal_doubts.items():
        # A lease shows that the run is ghb's own, whoever took ai-in-progress off.
        if not (leased and name == labels.IN_PROGRESS):
            doubts.append(doubt)
    return next((Refusal(Skip.UNTRUSTED, doubt) for doubt in doubts if doubt), None)


def lifted_labels(item: Item, *, leased: bool) -> list[str]:
    """The outcome labels that ghb may take off: for a command, after a park for limits, and for a follow-up."""
    if item.open_commands():
        return [name for name in labels.OUTCOMES if name in item.labels]
    lifted = [labels.NEED_ATTENTION] if leased and item.is_parked_for_limits() else []
    if item.is_follow_up and labels.COMPLETE in item.labels:
        lifted.append(labels.COMPLETE)
    return lifted


def request_refusal(record: Record, item: Item, *, leased: bool) -> Refusal | None:
    """Why one of the drain's tasks may not run. Its request stands in for the opt-in label."""
    request = record.request or RequestSection()
    if _is_answered(item, request):
        return Refusal(Skip.ANSWERED, "its request has been answered")
    if item.closed:
        return CLOSED
    if record.task == Task.REVIEW and not (item.pull and request.head in (None, item.pull.commit)):
        return Refusal(Skip.STALE_REQUEST, "that is not the head of a pull request")
    if record.is_read_only:
        return None
    if labels.IN_PROGRESS in item.labels and not leased:
        return FOREIGN_RUN
    return request_doubt(item, request)


def _is_answered(item: Item, request: RequestSection) -> bool:
    """A post that both mentions the bot and begins with `/ghb` may have been answered by a tick."""
    if request.key and any(mark.answers == request.key for mark in item.marks):
        return True
    as_command = commands.id_of(request.kind or "", request.id or 0)
    return any(as_command in mark.commands for mark in item.marks)


def adoption_doubt(item: Item, request: RequestSection | None) -> str | None:
    """Why a command, or the drain's request for work, does not adopt this stranger's item."""
    if not item.text_doubt or item.is_adopted:
        return None
    asking = _asking_post(item, request) if request else None
    return adoption.doubt(item.edited_at, asking.at) if asking else item.text_doubt


def _asking_post(item: Item, request: RequestSection) -> Post | None:
    return next((post for post in item.instructions() if (post.id, post.kind) == (request.id, request.kind)), None)


def request_doubt(item: Item, request: RequestSection) -> Refusal | None:
    """The post that asks for work takes the place of the item's author, so it must be a trusted person's word."""
    if _asking_post(item, request):
        return None
    return Refusal(Skip.UNTRUSTED, "the request is gone, or was written or last edited by someone who is not trusted")
