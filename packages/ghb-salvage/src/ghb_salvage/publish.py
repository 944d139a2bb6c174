"""Push a workspace's commits to GitHub behind the fence, joining them with what others have pushed."""

from ghb_core.base import clock
from ghb_core.base.errors import GhbError, UnavailableError
from ghb_core.host.claim import Claim
from ghb_core.host.lease_ref import PushRefusedError, is_refusal, push_problem
from ghb_core.host.store import TRIES, Store
from ghb_core.host.work import settle
from ghb_core.host.work.bundle import bring_to_store
from ghb_core.host.work.straighten import base_commit, straighten
from ghb_core.host.workspace import Workspace
from ghb_core.model.item import Item

from . import late_work
from .untold import RoundNotes

MERGES = 3


class Publisher:
    def __init__(self, workspace: Workspace, claim: Claim, notes: RoundNotes, item: Item, *, inspected: str) -> None:
        """`inspected` is the commit that has passed the inspection. Any other is checked before it is pushed."""
        self.item, self.inspected = item, inspected
        self.workspace, self.claim, self.notes = workspace, claim, notes
        self.store = workspace.store
        self._read_state()
        self.pushed = False

    def _read_state(self) -> None:
        self.state = self.workspace.state
        self.base = base_commit(self.workspace)
        self.remote = self.state.pushed

    def publish(self, tip: str) -> str | None:
        """Returns the branch's commit on GitHub afterwards, or None if there is no branch."""
        tip = self._leave_merged_branch(tip)
        known = self.state.built_on or self.remote
        for _ in range(MERGES):
            if known and self.remote and not self.store.contains(self.remote, known):
                joined = self._join(tip, 'try_rebase "$1" "$2"', known, self.remote)
            elif self._is_on_github(tip):
                return self.remote
            elif self.remote and not self.store.contains(tip, self.remote):
                joined = self._join(tip, 'try_merge "$1" "Merge the remote branch $2"', self.remote, self.state.local)
            else:
                joined = tip
            if not joined:
                return self.remote
            tip, known = joined, self.remote
            self._note_built_on(known)
            if self._push_unless_moved(tip):
                self._note_pushed(tip)
                self._note_built_on(tip)
                return tip
        raise GhbError("the branch kept changing on GitHub; stop pushing to it until this run has ended")

    def _is_on_github(self, tip: str) -> bool:
        return any(self.store.contains(commit, tip) for commit in (self.remote, self.base) if commit)

    def _leave_merged_branch(self, tip: str) -> str:
        """If the pull request was merged during the run, go on with the late work alone, on a new branch."""
        item, pull = self.item, self.item.pull
        if not pull or pull.head != self.state.branch or self._is_on_github(tip):
            return tip
        if not late_work.is_merged(item.repo, pull):
            return tip
        tip = late_work.move_to_new_branch(self.workspace, item, pull, tip, self.notes)
        self._read_state()
        return straighten(self.workspace, tip)

    def _join(self, tip: str, script: str, *args: str) -> str | None:
        """Combine our commits with those on GitHub. On a conflict, ours go to a side branch."""
        done = self.workspace.shell(f"{script}; git rev-parse HEAD", *args)
        if not done.ok:
            self.set_aside(
                tip, "it conflicts with the branch on GitHub, which has commits that this run's history lacks"
            )
            # Edits that were left for the agent to commit go into a stash, since the reset would destroy them.
            follow = 'git stash -q; git reset -q --hard "$1"'
            self.workspace.shell(follow, self.remote or "").checked("follow the branch")
            self._note_built_on(self.remote)
            return None
        bring_to_store(self.workspace, done.out.strip())
        return done.out.strip()

    def set_aside(self, commit: str, why: str) -> None:
        name = f"ghb/conflict-{self.state.number}-{commit[:8]}"
        bring_to_store(self.workspace, commit)
        self._push(commit, name, self.store.refs().get(f"refs/heads/{name}"))
        told = f"This run's work is on the side branch `{name}`: {why}. Merge it by hand, or ask for that."
        self.notes.add_concern(told)
        with self.workspace.editing() as state:
            state.aside = [*state.aside, commit]

    def _note_pushed(self, commit: str | None) -> None:
        with self.workspace.editing() as state:
            state.pushed = commit

    def _note_built_on(self, commit: str | None) -> None:
        with self.workspace.editing() as state:
            state.built_on = commit

    def _push_unless_moved(self, tip: str) -> bool:
        try:
            self._push(tip, self.state.branch, self.remote)
        except PushRefusedError:
            upstream = self.state.upstream
            self.store.fetch(*([upstream] if self.state.fork else []))
            before, self.remote = self.remote, self.store.refs().get(upstream)
            if self.remote == before:
                raise
            self._note_pushed(self.remote)
            return False
        return True

    def _push(self, commit: str, branch: str, expected: str | None) -> None:
        if commit != self.inspected:
            settle.require_publishable(self.workspace, self.item, commit, self.remote, self.base)
        # Never a real force, as `commit` contains `expected`. It keeps us from undoing a person's rewind of the branch.
        work = [f"--force-with-lease=refs/heads/{branch}:{expected or ''}", f"{commit}:refs/heads/{branch}"]
        if self.state.fork:
            self._push_to_fork(Store(self.state.fork), work)
        else:
            self.claim.advance(*work)
        self.pushed = True

    def _push_to_fork(self, fork: Store, work: list[str]) -> None:
        """One push cannot span two repositories, so here the lease is renewed just before."""
        self.claim.advance()
        for tries in range(TRIES):
            self.claim.confirm()
            done = self.store.run_with_remote("push", "--porcelain", "origin", *work, timeout=600, to=fork)
            if done.ok:
                return
            if is_refusal(done):
                raise PushRefusedError(f"GitHub refused the push to the fork: {push_problem(done)}")
            clock.back_off(tries)
        raise UnavailableError(f"could not push to the fork: {push_problem(done)}")
