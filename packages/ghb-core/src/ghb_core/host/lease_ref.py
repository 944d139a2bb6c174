"""Move a lease's ref on GitHub, only ever by compare-and-swap."""

import json
import time
from collections.abc import Sequence

from ghb_core.base import clock, git, ids
from ghb_core.base.command import LONG, Done
from ghb_core.base.errors import GhbError, LeaseLostError, Retry, UnavailableError
from ghb_core.base.text import one_line
from ghb_core.host import git_failures, leases
from ghb_core.host.store import SHORT, TRIES, Store
from ghb_core.model.terms import LEASE_VERSION, Lease, Terms

LOST = "another run has taken over this item's lease"
_EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"


class PushRefusedError(GhbError):
    """The lease is still ours, but GitHub answered the push with a no."""

    retry = Retry.NEVER


class LeaseRef:
    def __init__(self, store: Store, ref: str) -> None:
        self.store, self.ref = store, ref
        store.create()

    def read(self) -> Lease | None:
        commit = self.store.remote_commit(self.ref)
        if not commit:
            return None
        return Lease(commit, self._own_terms(commit) or leases.terms_on_github(self.store.repo, commit))

    def move(self, old: str | None, terms: Terms | None, *, work: Sequence[str] = ()) -> str | None:
        """Replace the commit `old` by new terms, or delete it. The refspecs in `work` land with it or not at all."""
        new = self._commit(terms) if terms else None
        for tries in range(TRIES):
            swap = ["--atomic", f"--force-with-lease={self.ref}:{old or ''}", f"{new or ''}:{self.ref}"]
            timeout = LONG if work else SHORT
            done = self.store.run_with_remote("push", "--porcelain", "origin", *swap, *work, timeout=timeout)
            # Only the ref tells what happened. Failures are worded in many ways, and a push can land unanswered.
            current = new if done.ok else self.store.remote_commit(self.ref)
            if current == new:
                return new
            if current != old:
                if not (current and old and self._same_run(current, old)):
                    raise LeaseLostError(LOST)
                old = current  # An earlier push of ours landed after all.
            elif (tries and git_failures.is_final_refusal(done)) or (work and git_failures.is_stale(done)):
                raise PushRefusedError(f"GitHub refused the push: {push_problem(done)}")
            self.store.mend(done.err)
            clock.back_off(tries - 1)
        raise UnavailableError(f"could not push to {self.store.repo}: {push_problem(done)}; the next tick tries again")

    def _own_terms(self, commit: str) -> Terms | None:
        """The terms of a lease that this host made. Its commit is in the store, which spares a request."""
        found = self.store.git("cat-file", "commit", commit)
        return leases.terms_in(found.out) if found.ok else None

    def _same_run(self, *commits: str) -> bool:
        first, second = map(self._own_terms, commits)
        return bool(first and second and first.id == second.id)

    def _commit(self, terms: Terms) -> str:
        # Without the nonce two rivals could make the same commit, and git would tell both that they had won.
        body = {"version": LEASE_VERSION, **terms.to_json(), "nonce": ids.new_id()}
        who = f"ghb <{git.IDENTITY['user.email']}> {int(time.time())} +0000"
        commit = f"tree {_EMPTY_TREE}\nauthor {who}\ncommitter {who}\n\nghb lease\n\n{json.dumps(body)}\n"
        return self.store.git("hash-object", "-t", "commit", "-w", "--stdin", stdin=commit).checked("write a lease")


def is_refusal(done: Done) -> bool:
    """Whether the same push would fail again, as against an outage."""
    return git_failures.is_final_refusal(done) or git_failures.is_stale(done)


def push_problem(done: Done) -> str:
    rejected = [line.rpartition("\t")[2] for line in done.out.splitlines() if line.startswith("!")]
    said = [line for line in done.err.splitlines() if not line.startswith(("hint:", "error: failed to push"))]
    return one_line(" ".join([*said, *dict.fromkeys(rejected)]), 800)
