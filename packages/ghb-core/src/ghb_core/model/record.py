"""The record that travels down the pipeline, with the section that each stage adds. docs/tools.md describes it."""

from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import Self

from ghb_core.base.errors import GhbError, Retry, Scope
from ghb_core.base.times import Timestamp
from ghb_core.base.typed import Typed
from ghb_core.model.findings import Finding
from ghb_core.model.proof import Proof
from ghb_core.model.refusal import Refusal, Skip
from ghb_core.model.terms import LeaseState


class Task(StrEnum):
    WORK = "work"
    FOLLOW_UP = "follow-up"
    TRIAGE = "triage"
    REVIEW = "review"
    REPLY = "reply"
    ATTACH = "attach"


class Stage(StrEnum):
    CLAIM = "claim"
    CHECKOUT = "checkout"
    RUN = "run"
    LIMIT = "limit"
    SALVAGE = "salvage"
    REPORT = "report"


class RunStatus(StrEnum):
    """How the agent's process ended."""

    SUCCESS = "success"
    FAILED = "failed"
    MAX_TURNS = "max-turns"
    TIMEOUT = "timeout"
    STALLED = "stalled"
    STOPPED = "stopped"
    SETUP_FAILED = "setup-failed"
    SERVICES_FAILED = "services-failed"

    @property
    def is_before_agent(self) -> bool:
        """Whether the run failed before its agent could start."""
        return self in (RunStatus.SETUP_FAILED, RunStatus.SERVICES_FAILED)


class FailureKind(StrEnum):
    """What a failed run says about its provider."""

    NONE = "none"
    LIMIT = "limit"
    AUTH = "auth"
    TRANSIENT = "transient"
    OUTDATED = "outdated"  # The CLI is too old, or refuses its command line.

    @property
    def stops_every_run(self) -> bool:
        """Whether no item could have got further. Such a failure costs no attempt."""
        return self in (FailureKind.LIMIT, FailureKind.AUTH, FailureKind.OUTDATED)


class Outcome(StrEnum):
    """What became of the item."""

    COMPLETE = "complete"
    NEED_ATTENTION = "need-attention"
    RETRY = "retry"
    CONTINUE = "continue"
    PAUSED = "paused"
    STOPPED = "stopped"
    LOST = "lost"
    HANDLED = "handled"

    @property
    def is_final(self) -> bool:
        """A final outcome has a label of its own, and no tick takes the item up again by itself."""
        return self in (Outcome.COMPLETE, Outcome.NEED_ATTENTION)

    @property
    def label(self) -> str:
        return f"ai-{self}"


class LeaseSection(Typed):
    number: int | None = None
    state: LeaseState | None = None


class RequestSection(Typed):
    """The post or commit that the drain wants answered."""

    key: str | None = None
    kind: str | None = None
    id: int | None = None
    root: int | None = None  # The first comment of the review thread that it is in.
    head: str | None = None


class AttachSection(Typed):
    """What ghb-attach wants run."""

    command: Sequence[str] = ()  # Empty for the provider's own CLI.
    socket: str = ""  # Where ghb-attach hands out a pseudo-terminal.


class RouteSection(Typed):
    limited_until: Timestamp | None = None


class ClaimSection(Typed):
    file: str
    id: str
    attempt: int = 1
    others: int = 0  # How many more of its repository's items this tick has.


class WorkspaceSection(Typed):
    path: str
    branch: str


class Tokens(Typed):
    input: int = 0
    cached: int = 0
    output: int = 0

    @property
    def total(self) -> int:
        return self.input + self.cached + self.output


class Window(Typed):
    """One period of a plan's allowance."""

    used: float | None = None  # From 0 to 1.
    resets_at: float | None = None  # In seconds since 1970.


class RefusedHost(Typed):
    """A host that the sandbox was not allowed to reach."""

    host: str
    private: bool = True  # Such a name stays out of a public repository's comment.
    allowed_by: str | None = None  # The entry of `sandbox.hosts` that would allow it, if any can.


class RunSection(Typed):
    status: RunStatus
    id: str | None = None
    provider: str | None = None
    model: str | None = None
    exit: int | None = None
    outcome: Outcome | None = None  # What the agent said, which ghb may not believe.
    reason: str | None = None
    seconds: float = 0
    ended: Timestamp | None = None
    tokens: Tokens | None = None
    cost: float | None = None
    windows: Mapping[str, Window] = {}
    verify: Proof | None = None
    phases: Sequence[str] = ()
    left_out: Sequence[str] = ()
    concerns: Sequence[str] = ()
    refused_hosts: Sequence[RefusedHost] = ()
    notes: Sequence[str] = ()  # For the comment. Unlike a concern, a note parks nothing.
    replayed: bool = False  # An earlier tick ran the agent, and could not report it.
    # The rest are paths of files.
    prompt: str | None = None
    transcript: str | None = None
    stderr: str | None = None
    summary: str | None = None
    failure: str | None = None
    thread: str | None = None
    diff: str | None = None


class LimitSection(Typed):
    kind: FailureKind = FailureKind.NONE
    retry_at: Timestamp | None = None
    paused_until: Timestamp | None = None
    shared: bool = False  # Other items failed in the same way.


class SalvageSection(Typed):
    branch: str = ""
    pushed: bool = False
    commit: str | None = None
    commits: int = 0  # Ahead of the base.
    new_commits: bool = False  # In this run.
    changed: bool = False  # In this round.
    concerns: Sequence[str] = ()
    findings: Sequence[Finding] = ()
    documents: Sequence[str] = ()
    closes: Sequence[str] = ()  # The issues that the commit messages would close.
    lost: bool = False  # Another run has taken the lease.


class ReportSection(Typed):
    outcome: str | None = None  # An Outcome, or a word of the user's own command for the drain.
    pr: str | None = None
    comment: str | None = None
    verified: bool = False  # The head of the item's branch has passed a check on a clean checkout.
    failed: bool = False


class ErrorSection(Typed):
    stage: str = ""  # A Stage, or the name of a user's own stage.
    message: str = "the run failed"
    retry: Retry = Retry.COUNTED
    scope: Scope = Scope.ITEM

    @classmethod
    def of(cls, error: GhbError, stage: Stage) -> Self:
        return cls(stage=stage, message=str(error), retry=error.retry, scope=error.scope)


class Record(Typed):
    repo: str
    number: int
    kind: str | None = None
    title: str | None = None
    url: str | None = None
    labels: Sequence[str] = ()
    opt_in: str | None = None
    skipped: str | bool | None = None
    skip_code: Skip | None = None
    lease: LeaseSection | None = None
    related: bool = False
    unreported: bool = False  # This host has its finished run, so it needs only publishing and no agent.
    request: RequestSection | None = None
    attach: AttachSection | None = None
    task: Task = Task.WORK
    causes: Sequence[str] = ()
    commands: Sequence[str] = ()  # The ids of the `/ghb` commands that wait for a run.
    provider: str | None = None
    route: RouteSection | None = None
    claim: ClaimSection | None = None
    workspace: WorkspaceSection | None = None
    run: RunSection | None = None
    limit: LimitSection | None = None
    salvage: SalvageSection | None = None
    report: ReportSection | None = None
    error: ErrorSection | None = None

    @property
    def name(self) -> str:
        return f"{self.repo}#{self.number}"

    @property
    def label_names(self) -> list[str]:
        return [name.lower() for name in self.labels]

    @property
    def is_skipped(self) -> bool:
        return self.skipped not in (None, False)

    @property
    def is_discovered(self) -> bool:
        """Whether ghb-discover found it. Otherwise a person or another tool named it."""
        return bool(self.opt_in or self.lease)

    @property
    def is_read_only(self) -> bool:
        return self.task in (Task.TRIAGE, Task.REVIEW, Task.REPLY)

    @property
    def is_attached(self) -> bool:
        """Whether a person works in place of the agent. No label then matters, and none changes."""
        return self.task == Task.ATTACH

    @property
    def failure_kind(self) -> FailureKind:
        return self.limit.kind if self.limit else FailureKind.NONE

    @property
    def lease_state(self) -> LeaseState | None:
        return self.lease.state if self.lease else None

    @property
    def required_label(self) -> str | None:
        """The label whose removal cancels the run. For a record by hand, the claim adds its provider's label."""
        if self.opt_in or self.request:
            return self.opt_in
        return self.provider

    def has_succeeded(self) -> bool:
        """Whether the agent ran to its end, whatever it then said."""
        return self.run is not None and self.run.status == RunStatus.SUCCESS

    def skip(self, refusal: Refusal | None) -> None:
        """Leave the item out, if there is a refusal. The first one stays."""
        if refusal and not self.is_skipped:
            self.skipped, self.skip_code = refusal.sentence, refusal.code
