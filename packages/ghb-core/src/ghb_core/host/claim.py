"""A claim: this host's hold on one item. Its file is what the holder of the lease and the run's stages share."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from ghb_core.base import clock, files, hosts, ids, paths, stored, times
from ghb_core.base.errors import LeaseLostError, Scope, UsageError
from ghb_core.config.schema import Config
from ghb_core.github.client import before_write
from ghb_core.host import leases
from ghb_core.host.lease_ref import LOST, LeaseRef, PushRefusedError
from ghb_core.host.store import Store
from ghb_core.model.item import Item
from ghb_core.model.record import Record
from ghb_core.model.state import ClaimState
from ghb_core.model.terms import Lease, Terms

SAFE_SHARE = 0.85  # Of a lease's length. The rest is for stopping the agent before anyone may take over.
TOLD_TO_STOP = "ghb was told to stop"


class _LeaseRefusedError(UsageError):
    scope = Scope.REPOSITORY


class Claim:
    def __init__(self, repo: str, key: int | str) -> None:
        self.repo, self.key = repo, key
        self.path = leases.local_file(repo, key, "json")
        self.item_path = leases.local_file(repo, key, "thread")
        self.holder_lock = leases.local_file(repo, key, "holder")  # Only the process that renews the lease has it.
        self.busy_lock = leases.local_file(repo, key, "busy")  # That process and all of its command have it.

    @classmethod
    def of(cls, record: Record) -> "Claim":
        if not record.claim:
            raise UsageError("the record has no `claim`; pipe it through ghb-claim first")
        claim = cls(record.repo, Path(record.claim.file).stem)
        state = claim.read()
        if state.terms.id != record.claim.id or not state.commit:
            raise LeaseLostError("the record's claim is over; pipe it through ghb-claim again")
        if state.terms.item != record.number:
            owner = f"{record.repo}#{state.terms.item}"
            raise UsageError(f"the record's claim is for {owner}, not {record.name}; pipe it through ghb-claim again")
        return claim

    def read(self) -> ClaimState:
        return stored.read(ClaimState, self.path)

    def editing(self) -> AbstractContextManager[ClaimState]:
        return stored.editing(ClaimState, self.path)

    @property
    def terms(self) -> Terms:
        return self.read().terms

    def item(self) -> Item:
        """The item as it was checked under the lease."""
        item = stored.read(Item, self.item_path)
        if not item.number:
            raise LeaseLostError("the claim's copy of the item is missing; claim the item again")
        return item

    def take(
        self, config: Config, wanted: Terms, *, look_first: bool, meanwhile: Callable[[], None] | None = None
    ) -> Lease | None:
        """Win the lease, or raise LeaseLostError. Call it holding `busy_lock`. Returns the lease that was there."""
        ref = LeaseRef(Store(self.repo), f"{config.lease_prefix}/{self.key}")
        previous = self._takeable(config, ref) if look_first else None
        if meanwhile:
            threading.Thread(target=meanwhile).start()
        try:
            self._swap(ref, previous, wanted)
        except LeaseLostError:
            previous = self._takeable(config, ref)
            self._swap(ref, previous, wanted)
        return previous

    def take_locally(self, wanted: Terms) -> None:
        """Make a claim on this host alone, for a run that can change nothing."""
        terms = wanted._replace(id=ids.new_id(), attempts=1)
        deadline = clock.uptime() + terms.seconds
        stored.write(self.path, ClaimState(repo=self.repo, local=True, commit="none", terms=terms, deadline=deadline))

    def _takeable(self, config: Config, ref: LeaseRef) -> Lease | None:
        found = ref.read()
        if found and (refusal := leases.refusal(config, self.repo, self.key, found, idle_here=True)):
            raise LeaseLostError(refusal.sentence)
        return found

    def _swap(self, ref: LeaseRef, previous: Lease | None, wanted: Terms) -> None:
        before, last_claim = previous.terms if previous else Terms(), self.read()
        if previous and before.id == last_claim.terms.id and last_claim.next:
            before = last_claim.next  # The release of this host's last claim never reached GitHub.
        deadline = clock.uptime() + SAFE_SHARE * wanted.seconds
        terms = wanted.following(before)._replace(
            id=ids.new_id(), host=leases.host_id(self.repo), started=times.iso(clock.now())
        )
        try:
            commit = ref.move(previous.commit if previous else None, terms)
        except PushRefusedError as error:
            raise _LeaseRefusedError(
                f"cannot take a lease in {self.repo}. {error}. Check that it is not archived, give the token "
                "write access to its contents, or set `lease_prefix` to refs that it accepts"
            ) from None
        stored.write(self.path, ClaimState(repo=self.repo, ref=ref.ref, commit=commit, terms=terms, deadline=deadline))

    def ask_to_stop(self, reason: str) -> None:
        with self.editing() as state:
            state.stop = state.stop or reason

    def plan_to_leave(self, terms: Terms | None) -> None:
        """Say what the lease is to be left with when its command ends. None asks for it to be deleted."""
        with self.editing() as state:
            state.next = terms

    def reason_to_stop(self, *, check_holder: bool = True) -> str | None:
        state = self.read()
        if state.stop:
            return state.stop
        if clock.uptime() > state.deadline:
            return "the lease could not be renewed in time"
        if check_holder and state.terms.supervised and not files.is_locked(self.holder_lock):
            return "ghb-claim has died"
        return None

    def advance(self, *work: str) -> None:
        """Renew the lease. The refspecs in `work` are pushed only if it is still ours: this is the fence."""
        with files.locked(self.path.with_suffix(".push")):
            terms = self.terms
            deadline = clock.uptime() + SAFE_SHARE * terms.seconds
            commit = self._move(terms, work)
            with self.editing() as state:
                state.commit, state.deadline = commit, deadline

    def confirm(self) -> None:
        """Raise LeaseLostError unless the lease is still ours. Before the deadline, nobody can have taken it."""
        state = self.read()
        if state.lost or clock.uptime() > state.deadline:
            self.advance()

    @contextmanager
    def guarding(self) -> Iterator[None]:
        """Confirm the lease before every try of a write to GitHub's API, which has no fence of its own."""
        earlier = before_write.set(self.confirm)
        try:
            yield
        finally:
            before_write.reset(earlier)

    def leave(self, terms: Terms | None) -> None:
        """End the claim. The lease is left with these terms, or deleted."""
        with files.locked(self.path.with_suffix(".push")):
            self._move(terms, ())
            with self.editing() as state:
                state.commit, state.stop = None, "the claim was released"
        self.item_path.unlink(missing_ok=True)

    def _move(self, terms: Terms | None, work: Sequence[str]) -> str | None:
        state = self.read()
        if state.lost or not state.commit:
            raise LeaseLostError(LOST)
        if state.local:
            return state.commit
        try:
            return LeaseRef(Store(self.repo), state.ref).move(state.commit, terms, work=work)
        except LeaseLostError:
            with self.editing() as state:
                state.lost, state.stop = True, LOST
            raise


def claims_matching(pattern: str) -> list[Claim]:
    """This host's claims that have a file matching OWNER/NAME/KEY.SUFFIX."""
    found = sorted((paths.CLAIMS.path / hosts.web_host()).glob(pattern))
    return [Claim("/".join(path.parts[-3:-1]), path.stem) for path in found]


def live_claims() -> list[Claim]:
    """The claims whose holder is running. Slots and busy locks are not probed, as a starting tick would lose them."""
    return [claim for claim in claims_matching("*/*/*.thread") if files.is_locked(claim.holder_lock)]
