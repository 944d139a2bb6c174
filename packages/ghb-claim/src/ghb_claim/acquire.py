"""Take one item: its lease, then a fresh read, then the label."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import IO

from ghb_core.base import clock, files, log, stored
from ghb_core.base.errors import GhbError, LeaseLostError, Retry
from ghb_core.config.loading import load_config
from ghb_core.github import commands, labelling, pulls
from ghb_core.github.client import client
from ghb_core.github.trust import Trust
from ghb_core.host import leases, troubles
from ghb_core.host.claim import Claim
from ghb_core.host.holding import Holding
from ghb_core.host.store import Store
from ghb_core.host.workspace import Workspace
from ghb_core.model import brakes, eligibility, failures, labels, lifecycle
from ghb_core.model.failures import Step
from ghb_core.model.item import Item
from ghb_core.model.record import ClaimSection, ErrorSection, Outcome, Record, ReportSection, Stage, Task
from ghb_core.model.refusal import BUSY_HERE, GONE, Refusal, Skip
from ghb_core.model.terms import Lease, LeaseState, Terms
from ghb_core.tool.problems import tell_skipped

from . import parking, recheck, release, takeover


class Acquisition(ExitStack):
    """Holds the item's locks on this host until the `with` block ends.

    Its methods return whether the record goes on: with its `claim`, or with a `report` if it was answered already.
    """

    def __init__(
        self, record: Record, *, supervised: bool, on_lease: Callable[[list[IO[bytes]]], object] | None = None
    ) -> None:
        super().__init__()
        self.record, self.repo, self.on_lease = record, record.repo, on_lease
        self.config = load_config().for_repo(self.repo)
        self.locks: list[IO[bytes]] = []  # For the command to hold too.
        self.began = clock.uptime()
        self.terms = Terms(
            item=record.number,
            provider=record.provider or "",
            task=record.task,
            seconds=self.config.lease if supervised else self.config.timeout,
            supervised=supervised,
        )

    def preview(self) -> bool:
        item = recheck.read(self.config, self.record)
        if not item:
            return self._skip(GONE)
        lease = leases.listed(self.config, self.repo).get(item.key)
        refusal = leases.refusal(self.config, self.repo, item.key, lease) if lease else None
        refusal = refusal or recheck.prepare(self.config, self.record, item, leased=bool(lease))
        return self._skip(refusal) if refusal else True

    def take(self) -> bool:
        record = self.record
        if record.lease and record.lease.number is not None:
            return self._take(record.lease.number)
        if record.opt_in and record.kind == "issue" and not record.is_read_only:
            return self._take(record.number)
        # This may be a pull request, whose lease has its issue's number. Only a read tells.
        item = recheck.read(self.config, record)
        refusal = recheck.prepare(self.config, record, item, leased=True)
        if refusal or not item:
            return self._skip(refusal or GONE)
        record.kind = item.kind
        return self._take_locally(item) if record.is_read_only else self._take(item.key)

    def _reserve(self, key: int | str) -> Holding | None:
        holding = self.enter_context(Holding(Claim(self.repo, key)))
        if not holding.reserve():
            return None
        self.locks += holding.locks
        return holding

    def _hold(self, holding: Holding) -> None:
        with holding.claim.editing() as state:
            state.began = self.began
        if self.terms.supervised:
            holding.show_life()

    def _take_locally(self, item: Item) -> bool:
        """A read-only task needs no lease and no label."""
        holding = self._reserve(f"r{item.number}")
        if not holding:
            return self._skip(BUSY_HERE)
        holding.claim.take_locally(self.terms)
        self._hold(holding)
        return self._fill_in_record(holding.claim, item)

    def _take(self, key: int, *, may_change_key: bool = True) -> bool:
        holding = self._reserve(key)
        if not holding:
            # Every tick discovers the running items again, which is not worth a message.
            return False if self.record.opt_in else self._skip(BUSY_HERE)
        claim = holding.claim
        self.enter_context(claim.guarding())
        try:
            previous = self._win_lease(holding)
        except LeaseLostError as lost:
            return self._skip(Refusal(Skip.LEASED, str(lost)))
        try:
            item = self._read_under_lease(claim, previous)
            refusal = recheck.prepare(self.config, self.record, item, leased=bool(previous), head=claim.terms.head)
        except BaseException:
            release.give_back(claim, was_leased=bool(previous))
            raise

        if item and not refusal:
            if item.key == key or not may_change_key:
                _note_round_start(claim, item, previous)
                return self._start(claim, item)
            # The issue shares its pull request with another issue, whose lease counts for both.
            release.tidy(self.config, claim, item, owns_labels=bool(previous))
            return self._take(item.key, may_change_key=False)
        assert refusal
        if refusal.code == Skip.RELATIVES and previous and previous.terms.state == LeaseState.LIMITED:
            claim.leave(previous.terms)  # That lease marks a park that ghb is still to lift.
        else:
            release.tidy(self.config, claim, item, owns_labels=bool(previous))
        self._end_troubles(*Step)
        return self._skip(refusal)

    def _end_troubles(self, *items_steps: Step) -> None:
        """The lease and the labels could be written, which ends any trouble with that."""
        troubles.clear(failures.subject(self.repo), Step.CLAIM, Step.PUBLISH)
        troubles.clear(failures.subject(self.repo, self.record.number), *items_steps)

    def _win_lease(self, holding: Holding) -> Lease | None:
        """Returns the lease that was there before."""
        with self._within_budget(holding.claim):
            # Mostly there is no lease yet, so push without looking unless discovery saw one.
            look_first = self.record.lease is not None
            previous = holding.claim.take(self.config, self.terms, look_first=look_first, meanwhile=self._get_ahead)
        if self.record.is_attached:
            holding.claim.plan_to_leave(takeover.terms_to_restore(previous))
        self._hold(holding)
        return previous

    @contextmanager
    def _within_budget(self, claim: Claim) -> Iterator[None]:
        """Under `max_open_prs`, this host's claims count and take their leases one at a time."""
        most = self.config.max_open_prs
        if not most or self.record.unreported or not brakes.needs_budget(self.record):
            yield
            return
        with files.locked(leases.local_file(self.repo, "all", "budget")):
            others = {key: each for key, each in leases.listed(self.config, self.repo).items() if key != claim.key}
            budget = pulls.budget(Trust(client(), self.config, self.repo), most, others)
            if refusal := budget.spend(self.record.number):
                raise LeaseLostError(refusal.sentence)
            yield

    def _get_ahead(self) -> None:
        """Connect and fetch while the lease is pushed. ghb-checkout fetches again if this fails or misses something."""
        threading.Thread(target=client().connect).start()
        store = Store(self.repo)
        with suppress(GhbError, OSError):
            if store.was_fetched() and self.record.provider:
                store.fetch(unless_since=self.began)

    def _read_under_lease(self, claim: Claim, previous: Lease | None) -> Item | None:
        """Read the item, and finish what the last holder left half done."""
        if self.on_lease and self.record.provider:
            self.on_lease(self.locks)
        for workspace in Workspace.existing(self.config, self.repo, claim.key):
            with suppress(GhbError):  # ghb-checkout sets a damaged workspace aside.
                workspace.recover(in_any_case=True)  # A kill may have hit ghb's own git calls too.
        item = recheck.read(self.config, self.record)
        if item and previous:
            if previous.terms.state == LeaseState.LIMITED:
                item.limited_in_round = previous.terms.round
            release.finish_interrupted(item, previous.terms)
        return item

    def _start(self, claim: Claim, item: Item) -> bool:
        record = self.record
        if record.is_attached:
            return self._fill_in_record(claim, item)
        if not record.opt_in and labels.AUTO in item.labels and labels.AUTO in item.opt_ins():
            record.opt_in = labels.AUTO
        try:
            if not record.provider:
                parking.park(self.config, claim, item, record)
                return self._skip(Refusal(Skip.NO_PROVIDER, "every provider is limited"))
            labelling.apply(item, lifecycle.labels_on_claim(record, item))
        except BaseException:
            release.give_back(claim, was_leased=True)
            raise
        self._end_troubles(Step.CLAIM)
        # Check once more. The labels now come from the reply to a write, which cannot be stale as a read can.
        if withdrawal := eligibility.withdrawal(item, record.opt_in):
            release.tidy(self.config, claim, item, owns_labels=True)
            return self._skip(withdrawal)
        commands.acknowledge(item.open_commands())
        return self._fill_in_record(claim, item)

    def _fill_in_record(self, claim: Claim, item: Item) -> bool:
        record, terms = self.record, claim.terms
        stored.write(claim.item_path, item)
        record.drop("lease")
        record.kind, record.title, record.url, record.labels = item.kind, item.title, item.url, item.labels
        record.claim = ClaimSection(file=str(claim.path), id=terms.id, attempt=terms.attempts)
        if record.task == Task.FOLLOW_UP:
            record.causes = [cause.id for cause in item.causes]
            record.task = Task.FOLLOW_UP if item.causes else Task.WORK
        if item.is_follow_up and item.pull and not terms.head:
            with claim.editing() as state:
                state.terms = state.terms._replace(head=item.pull.commit)
        workspaces = Workspace.existing(self.config, self.repo, claim.key)
        has_result = any(workspace.result_path.exists() for workspace in workspaces)
        trouble = troubles.read().get(failures.subject(self.repo, record.number))
        doubt = None if record.is_read_only else eligibility.adoption_doubt(item, record.request)
        problem = lifecycle.reason_not_to_start(
            item, terms, self.config, has_unreported_result=has_result, trouble=trouble, adoption_doubt=doubt
        )
        if problem and not record.is_attached:
            record.error = ErrorSection(stage=Stage.CLAIM, message=problem, retry=Retry.NEVER)
        log.info(f"{record.name}: claimed for {record.provider}")
        return True

    def _skip(self, refusal: Refusal) -> bool:
        if refusal.code == Skip.ANSWERED:
            self.record.report = ReportSection(outcome=Outcome.HANDLED, pr=None)
            return True
        tell_skipped(self.record, refusal)
        return False


def _note_round_start(claim: Claim, item: Item, previous: Lease | None) -> None:
    """A round's first claim notes where the pull request stands. The lease carries that to every later run and host."""
    if item.pull and not previous:
        with claim.editing() as state:
            state.terms = state.terms._replace(round=item.round, round_start=item.pull.commit)
