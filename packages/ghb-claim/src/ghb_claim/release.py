"""The ways in which a claim ends."""

from contextlib import suppress
from pathlib import Path

from ghb_core.base import log, paths, stored
from ghb_core.base.errors import GhbError, LeaseLostError
from ghb_core.config.loading import load_config
from ghb_core.config.schema import Config
from ghb_core.github import items, labelling
from ghb_core.host import history, leases
from ghb_core.host.claim import Claim
from ghb_core.host.holding import Holding
from ghb_core.host.lease_ref import LeaseRef
from ghb_core.host.store import Store
from ghb_core.host.work import surroundings
from ghb_core.host.workspace import Workspace
from ghb_core.model import labels, lifecycle
from ghb_core.model.item import Item
from ghb_core.model.record import Record
from ghb_core.model.state import ClaimState
from ghb_core.model.terms import Terms


def after_command(config: Config, claim: Claim, *, failed: bool) -> None:
    """Take ai-in-progress off, and leave the lease as ghb-report asked."""
    state = claim.read()
    workspaces = Workspace.existing(config, claim.repo, claim.key)
    has_work = any(workspace.has_unpublished_work() for workspace in workspaces)
    left = lifecycle.terms_to_leave(state, command_failed=failed, has_unpublished_work=has_work)
    for workspace in workspaces:
        with suppress(GhbError):  # The next checkout sets a damaged workspace aside.
            workspace.recover()
    if state.local:
        claim.leave(None)
        return
    try:
        _release_label_and_lease(claim, left)
    except LeaseLostError as lost:
        log.warn(f"{claim.repo}#{state.terms.item}: {lost}; this run leaves its labels alone")


def _release_label_and_lease(claim: Claim, left: Terms | None) -> None:
    try:
        if not claim.terms.is_attached:
            with claim.guarding():
                labelling.release(claim.repo, claim.terms.item)
    except GhbError:
        # Keep a lease in any case. It tells the next tick that the label is ghb's own, and may be cleared.
        claim.leave(left or claim.terms.charged())
        raise
    claim.leave(left)


def give_back(claim: Claim, *, was_leased: bool) -> None:
    """Undo a claim that never reached its command, at no cost in attempts."""
    terms = claim.terms.refunded()._replace(reserved=True)
    claim.plan_to_leave(terms)
    with suppress(GhbError):  # Failing that, the next tick finds a dead holder.
        claim.leave(terms if was_leased else None)


def finish_interrupted(item: Item, previous: Terms) -> None:
    """Set the labels that the last holder of this lease left unset."""
    # An issue and its pull request share the lease, so the last holder may have labelled the other of the two.
    if previous.item not in (0, item.number):
        labelling.release(item.repo, previous.item)
    if label := lifecycle.label_left_unset(item, previous):
        labelling.apply(item, labels.concluded(label))
        item.round += 1
        _tell_of_ending(item)
    elif leases.is_ours(item.repo, item.key, previous) and item.has_outcome():
        _tell_of_ending(item)  # It may have died between the label and the event.


def _tell_of_ending(item: Item) -> None:
    """Record the event for the summary that ended the last round, unless the run that posted it has."""
    summary = next((note for note in item.notes if note.outcome and note.round == item.round - 1), None)
    if summary and summary.outcome and not history.has_run(summary.run):
        history.add(
            history.ending(summary.outcome, has_pull=item.pull is not None),
            run=summary.run,
            repo=item.repo,
            number=item.number,
            title=item.title,
            url=item.url,
            provider=None,
            pr=item.pull.url if item.pull else None,
            comment=summary.url,
            reason="See its comment.",
        )


def tidy(config: Config, claim: Claim, item: Item | None, *, owns_labels: bool) -> None:
    """End a claim on an item that is not to run."""
    if claim.terms.is_attached:
        claim.leave(claim.read().next)
        return
    try:
        if item and owns_labels:
            labelling.apply(item, labels.AT_REST)
    except GhbError:
        give_back(claim, was_leased=True)
        raise
    if item and labels.COMPLETE in item.labels:
        for workspace in Workspace.existing(config, claim.repo, claim.key):
            if not surroundings.unpushed_work(workspace):
                workspace.remove()
    # Forget what discovery remembers of the item, since that led to a needless claim.
    for name in ("waiting", "commanded", claim.terms.item):
        with suppress(OSError):
            (paths.STANDINGS.of(claim.repo) / f"{name}.json").unlink()
    claim.leave(None)


def by_hand(record: Record, *, force: bool, dry_run: bool) -> None:
    """Carry out --release, and take the claim out of the record."""
    if not record.is_read_only:
        _release_lease(record, force=force, dry_run=dry_run)
    elif record.claim and not dry_run:
        Claim.of(record).leave(None)
    record.drop("claim", "lease")


def _release_lease(record: Record, *, force: bool, dry_run: bool) -> None:
    config = load_config().for_repo(record.repo)
    key = _lease_number(config, record)
    ref = LeaseRef(Store(record.repo), f"{config.lease_prefix}/{key}")
    lease = ref.read()
    is_this_claim = lease and lease.terms.is_held and (not record.claim or record.claim.id == lease.terms.id)
    if not lease or not (is_this_claim or force):
        log.info(f"{record.name}: it is released already")
        return
    if not leases.is_ours(record.repo, key, lease.terms) and not force:
        raise GhbError("another host holds its lease; if that host is gone, add --force")
    claim = Claim(record.repo, key)
    with Holding(claim) as holding:
        if not holding.reserve():
            raise GhbError("a run on this host holds it; remove its opt-in label, or stop that tick")
        if dry_run:
            return
        state = claim.read()
        if state.terms.id != lease.terms.id:
            state = ClaimState(terms=lease.terms._replace(item=lease.terms.item or key))
        state.ref, state.commit, state.lost = ref.ref, lease.commit, False
        stored.write(claim.path, state)
        after_command(config, claim, failed=False)


def _lease_number(config: Config, record: Record) -> int:
    if record.claim:
        return int(Path(record.claim.file).stem)
    item = items.read(config, record.repo, record.number)
    return item.key if item else record.number
