"""The claim file: what the holder of a lease and the stages of its run share on one host."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ghb_core import Json
from ghb_core.base import clock, files, ids, log, times
from ghb_core.base.errors import GhbError, LeaseLostError, UsageError
from ghb_core.config.schema import Config
from ghb_core.github.client import before_write
from ghb_core.host import lease
from ghb_core.host.lease import LOST, Lease, LeaseRef, Terms, local_file
from ghb_core.host.store import Store

SAFE_SHARE = 0.85  # Of a lease's length. The rest is for stopping the agent before anyone may take over.


class Claim:
    """Keys: repo, ref, commit, terms, deadline (uptime), stop (a reason), lost, next (the terms to leave behind)."""

    def __init__(self, repo: str, key: int | str) -> None:
        self.repo, self.key = repo, key
        self.path = local_file(repo, key, "json")
        self.thread_path = local_file(repo, key, "thread")
        self.holder_lock = local_file(repo, key, "holder")  # Held by ghb-claim alone.
        self.busy_lock = local_file(repo, key, "busy")  # Held by ghb-claim and by all of its command.

    @classmethod
    def of(cls, record: Json) -> "Claim":
        if "claim" not in record:
            raise UsageError("the record has no `claim`; pipe it through ghb-claim first")
        claim = cls(record["repo"], Path(record["claim"]["file"]).stem)
        if claim.terms.id != record["claim"]["id"] or not claim.read().get("commit"):
            raise LeaseLostError("the record's claim is over; pipe it through ghb-claim again")
        return claim

    def read(self) -> Json:
        return files.read_json(self.path)

    def update(self, **changes: object) -> None:
        with files.editing(self.path) as state:
            state.update(changes)

    @property
    def terms(self) -> Terms:
        return Terms.parse(self.read().get("terms"))

    def thread(self) -> Json:
        """The item as it was checked under the lease."""
        found = files.read_json(self.thread_path)
        if not found:
            raise LeaseLostError("the claim's copy of the thread is missing; claim the item again")
        return found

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
        """A claim on this host alone, for a run that can change nothing."""
        terms = wanted._replace(id=ids.new_id(), attempts=1)
        state = {"repo": self.repo, "local": True, "commit": "none", "terms": terms._asdict()}
        files.write_json(self.path, state | {"deadline": clock.uptime() + terms.seconds})

    def _takeable(self, config: Config, ref: LeaseRef) -> Lease | None:
        found = ref.read()
        if found and (reason := lease.obstacle(config, self.repo, self.key, found, idle_here=True)):
            raise LeaseLostError(reason)
        return found

    def _swap(self, ref: LeaseRef, previous: Lease | None, wanted: Terms) -> None:
        before = previous.terms if previous else Terms()
        if previous and before.id == self.terms.id and (intended := self.read().get("next")):
            before = Terms.parse(intended)  # Its release never arrived.
        started = clock.uptime()
        terms = wanted._replace(
            id=ids.new_id(),
            host=lease.host_id(),
            attempts=before.attempts + 1,
            continuations=before.continuations,
            head=before.head,
            started=times.iso(clock.now()),
        )
        try:
            commit = ref.move(previous and previous.commit, terms)
        except lease.PushRefusedError as error:
            raise UsageError(
                f"cannot take a lease in {self.repo}. {error}. Check that it is not archived, give the token "
                "write access to its contents, or set `lease_prefix` to refs that it accepts"
            ) from None
        state = {"repo": self.repo, "ref": ref.ref, "commit": commit, "terms": terms._asdict()}
        files.write_json(self.path, state | {"deadline": started + SAFE_SHARE * terms.seconds})

    def ask_to_stop(self, reason: str) -> None:
        with files.editing(self.path) as state:
            state.setdefault("stop", reason)

    def reason_to_stop(self) -> str | None:
        state = self.read()
        if state.get("stop"):
            return str(state["stop"])
        if clock.uptime() > state.get("deadline", 0):
            return "the lease could not be renewed in time"
        if self.terms.supervised and not files.is_locked(self.holder_lock):
            return "ghb-claim has died"
        return None

    def advance(self, *work: str) -> None:
        """Renew the lease. The refspecs in `work` are pushed only if it is still ours: this is the fence."""
        with files.locked(self.path.with_suffix(".push")):
            started, terms = clock.uptime(), self.terms
            commit = self._move(terms, work)
            self.update(commit=commit, deadline=started + SAFE_SHARE * terms.seconds)

    def confirm(self) -> None:
        """Until the deadline, nobody can have taken over."""
        state = self.read()
        if state.get("lost") or clock.uptime() > state.get("deadline", 0):
            self.advance()

    @contextmanager
    def guarding(self) -> Iterator[None]:
        """The API has no fence, so this thread confirms the lease before every try of a write."""

        earlier = before_write.set(self.confirm)
        try:
            yield
        finally:
            before_write.reset(earlier)

    def leave(self, terms: Terms | None) -> None:
        with files.locked(self.path.with_suffix(".push")):
            self._move(terms, ())
            self.update(commit=None, stop="the claim was released")
        self.thread_path.unlink(missing_ok=True)

    def _move(self, terms: Terms | None, work: Sequence[str]) -> str | None:
        state = self.read()
        if state.get("lost") or not state.get("commit"):
            raise LeaseLostError(LOST)
        if state.get("local"):
            return str(state["commit"])
        try:
            return LeaseRef(Store(self.repo), state["ref"]).move(state["commit"], terms, work=work)
        except LeaseLostError:
            self.update(lost=True, stop=LOST)
            raise


def repeat(action: Callable[[], None], seconds: float, ended: threading.Event) -> None:
    """Do a holder's chore in the background until `ended`, sooner after a failure."""

    def loop() -> None:
        pause = seconds
        while not ended.wait(pause):
            try:
                action()
                pause = seconds
            except LeaseLostError:
                return
            except (GhbError, OSError) as error:
                log.info(f"will try again: {error}")
                pause = seconds / 4

    threading.Thread(target=loop, daemon=True).start()
