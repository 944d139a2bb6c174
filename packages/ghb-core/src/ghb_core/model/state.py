"""What a host stores about a claim and about a workspace."""

from collections.abc import Mapping, Sequence

from ghb_core.base.typed import Typed
from ghb_core.model.findings import Finding
from ghb_core.model.proof import Proof
from ghb_core.model.record import Tokens
from ghb_core.model.terms import Terms


class ClaimState(Typed):
    """What the holder of a lease shares with the stages of its run."""

    repo: str = ""
    ref: str = ""
    commit: str | None = None  # The lease's commit. None once the claim is released.
    terms: Terms = Terms()
    local: bool = False  # A read-only task has a claim on this host alone, and no lease.
    began: float | None = None  # The uptime at which the claim was begun.
    deadline: float = 0  # The uptime at which the agent must stop, unless the lease is renewed.
    stop: str | None = None  # Why the run should stop.
    lost: bool = False
    next: Terms | None = None  # The terms to leave behind. An explicit None asks for the lease to be deleted.

    def has_parting_word(self) -> bool:
        """Whether a stage has said what should become of the lease."""
        return self.has("next")

    def is_round_over(self) -> bool:
        return self.has_parting_word() and self.next is None


class Session(Typed):
    """A conversation that a CLI can resume, and what it has used so far."""

    id: str | None = None
    cost: float | None = None
    tokens: Tokens | None = None


class Untold(Typed):
    """What a round's summary has yet to tell. A later tick may be the one to write that summary."""

    concerns: Sequence[str] = ()


class Scratch(Typed):
    """How a workspace was before a set-up ran in it."""

    commit: str
    tree: str | None = None  # The tracked files, with their uncommitted changes.
    before: Sequence[str] = ()  # The untracked paths.


class Inspected(Typed):
    """A workspace's work as one commit, and what the inspection made of it."""

    tip: str
    stray: str | None = None  # Commits that the agent made off the branch, and that conflict with it.
    files: int = 0  # How many differ from the base.
    changed_in_round: bool = False
    findings: Sequence[Finding] = ()
    has_local_work: bool = False  # Also where the owner has accepted it.


class WorkspaceState(Typed):
    number: int | None = None
    branch: str = ""  # Its name on GitHub.
    local: str = ""  # Its name in the clone, which differs for a fork's branch.
    upstream: str = ""  # Its ref in the store.
    base: str = ""  # The ref in the store that its pull request goes to.
    fork: str | None = None
    foreign: bool = False  # An untrusted person wrote what is checked out.
    read_only: bool = False
    untouched: bool = False  # The clone is as ghb made it from the base branch. Nothing of an agent's has run in it.
    is_movable: bool = False  # A sandbox may show it at the fixed path. Release 0.1.0's files name their own path.
    identity: Mapping[str, str] = {}  # The `user.name` and `user.email` that the clone was made with.
    start: str = ""  # The commit that the run began on.
    pushed: str | None = None  # The branch's commit on GitHub.
    built_on: str | None = None  # The last such commit that the clone's branch has held.
    bases: Sequence[str] = ()  # The base's commit at the last checkout, and those that force-pushes replaced.
    aside: Sequence[str] = ()  # Commits that are safe although they are not on the branch.
    behind: bool = False  # GitHub has commits that could not be merged in.
    refused: str | None = None  # Why the last push was not made.
    inspected: Inspected | None = None  # ghb-run leaves this for ghb-salvage, which uses it once.
    failed_check: Proof | None = None  # The last check, if it failed. A run that posts nothing must not forget it.
    has_local_work: bool = False  # Beside its pushed branch it holds something, such as a stash.
    other_branches: Sequence[str] = ()  # The commits of those that have been named as not pushed. They stay out.
    stores: Sequence[str] = ()  # The repositories of its submodules.
    set_up: str | None = None  # The `setup` command that has run here.
    set_up_key: str | None = None  # A digest of what that command depended on.
    set_up_note: str | None = None  # For the agent and the owner, if a detected set-up failed.
    made: Sequence[str] = ()  # The tops of the trees that that command made.
    variables: Mapping[str, str] = {}  # What that command handed on to later ones.
    python_environment: str | None = None  # The one that it made, from the top of the clone.
    sessions: Mapping[str, Session] = {}  # By provider.
    news: Mapping[str, Untold] = {}  # Under the item's number and round.
    # These three are set beforehand, so that they outlive a crash.
    running: bool = False  # A command may still be running.
    scratch: Scratch | None = None
    unsaved: bool = False  # There may be unpushed work.

    @property
    def base_branch(self) -> str:
        return self.base.removeprefix("refs/heads/")
