"""The records the simulator keeps. Times are whole seconds since the epoch.

Links between issues are ids, not objects, so that a long chain of them can be copied without deep recursion.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from .bare import BareRepo, Signature

ROLES = ("none", "read", "triage", "write", "maintain", "admin")


@dataclass(eq=False, repr=False, kw_only=True)
class User:
    id: int
    login: str
    type: str = "User"

    def signature(self, moment: int) -> Signature:
        return Signature(self.login, f"{self.login}@users.github.invalid", moment)


@dataclass(eq=False, repr=False, kw_only=True)
class Label:
    id: int
    repo: Repo
    name: str
    color: str = "ededed"
    description: str | None = None


@dataclass(eq=False, repr=False, kw_only=True)
class Attachment:
    id: int
    repo: Repo
    path: str  # Below /user-attachments/: assets/UUID or files/ID/NAME.
    name: str
    data: bytes


@dataclass(eq=False, repr=False, kw_only=True)
class Push:
    ref: str
    before: str | None
    after: str | None
    actor: User | None
    at: int


@dataclass(eq=False, repr=False, kw_only=True)
class Edit:
    id: int
    editor: User | None
    at: int
    text: str


@dataclass(eq=False, repr=False, kw_only=True)
class Post:
    """Anything with an author and an editable body. `author` is None for a deleted account."""

    id: int
    author: User | None
    body: str
    created_at: int
    updated_at: int
    association: str | None = None
    minimized: bool = False
    edits: list[Edit] = field(default_factory=list)
    reactions: list[str] = field(default_factory=list)


@dataclass(eq=False, repr=False, kw_only=True)
class Comment(Post):
    issue: Issue


@dataclass(eq=False, repr=False, kw_only=True)
class Review(Post):
    issue: Issue
    state: str
    commit: str


@dataclass(eq=False, repr=False, kw_only=True)
class ReviewComment(Post):
    issue: Issue
    review: Review
    path: str
    line: int | None
    commit: str
    hunk: str
    reply_to: ReviewComment | None = None
    resolved_by: User | None = None


@dataclass(eq=False, repr=False, kw_only=True)
class Event:
    id: int
    issue: Issue
    kind: str
    actor: User | None
    created_at: int
    data: dict[str, Any]


@dataclass(eq=False, repr=False, kw_only=True)
class Pull:
    id: int
    head_repo: Repo | None
    head_owner: User
    head_ref: str
    head_sha: str
    base_ref: str
    base_sha: str
    draft: bool
    maintainer_can_modify: bool
    merged_at: int | None = None
    merge_sha: str | None = None
    reviews: list[Review] = field(default_factory=list)
    comments: list[ReviewComment] = field(default_factory=list)


@dataclass(eq=False, repr=False, kw_only=True)
class Issue(Post):
    """An issue, or a pull request when `pull` is set."""

    repo: Repo
    number: int
    title: str
    state: str = "open"
    state_reason: str | None = None
    closed_at: int | None = None
    closed_by: User | None = None
    locked: bool = False
    labels: list[Label] = field(default_factory=list)
    assignees: list[User] = field(default_factory=list)
    comments: list[Comment] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    parent: int | None = None
    children: list[int] = field(default_factory=list)
    blocked_by: list[int] = field(default_factory=list)
    blocking: list[int] = field(default_factory=list)
    pull: Pull | None = None

    @property
    def pr(self) -> Pull:
        assert self.pull is not None, "not a pull request"
        return self.pull

    def has_label(self, name: str) -> bool:
        return any(label.name.lower() == name.lower() for label in self.labels)


@dataclass(eq=False, repr=False, kw_only=True)
class CheckRun:
    """A check run. An Actions job is a check run with a `run` and a `log`, under the same id."""

    id: int
    repo: Repo
    sha: str
    name: str
    status: str
    conclusion: str | None
    created_at: int
    summary: str | None = None
    run: WorkflowRun | None = None
    log: str | None = ""  # None if the storage host has none.
    began: bool = True
    annotations: list[str] = field(default_factory=list)


@dataclass(eq=False, repr=False, kw_only=True)
class Status:
    id: int
    sha: str
    context: str
    state: str
    created_at: int
    description: str | None = None
    target_url: str | None = None


@dataclass(eq=False, repr=False, kw_only=True)
class WorkflowRun:
    id: int
    repo: Repo
    name: str
    display_title: str
    event: str
    branch: str
    sha: str
    status: str
    conclusion: str | None
    created_at: int


@dataclass(eq=False, repr=False, kw_only=True)
class Repo:
    id: int
    owner: User
    name: str
    git: BareRepo
    default_branch: str
    created_at: int
    private: bool = False
    archived: bool = False
    parent: Repo | None = None
    protected: list[str] = field(default_factory=list)
    reject_pushes: bool = False
    collaborators: dict[User, str] = field(default_factory=dict)
    members: list[User] = field(default_factory=list)
    labels: dict[str, Label] = field(default_factory=dict)
    issues: dict[int, Issue] = field(default_factory=dict)
    deleted_numbers: set[int] = field(default_factory=set)
    checks: list[CheckRun] = field(default_factory=list)
    statuses: list[Status] = field(default_factory=list)
    runs: list[WorkflowRun] = field(default_factory=list)
    pushes: list[Push] = field(default_factory=list)

    @property
    def full_name(self) -> str:
        return f"{self.owner.login}/{self.name}"

    def role(self, user: User | None) -> str:
        if user is self.owner:
            return "admin"
        if user is not None and user in self.collaborators:
            return self.collaborators[user]
        return "none" if self.private and user not in self.members else "read"

    def allows(self, user: User | None, role: str) -> bool:
        return ROLES.index(self.role(user)) >= ROLES.index(role)

    def pulls(self) -> list[Issue]:
        return [issue for issue in self.issues.values() if issue.pull]

    def latest_checks(self, sha: str) -> list[CheckRun]:
        """The latest of each name in each workflow run. A newer run does not hide an older one's checks."""
        return list({(check.run, check.name): check for check in self.checks if check.sha == sha}.values())

    def latest_statuses(self, sha: str) -> list[Status]:
        return list({status.context.lower(): status for status in self.statuses if status.sha == sha}.values())


@dataclass(eq=False, repr=False, kw_only=True)
class Thread:
    """One user's notification about one subject. `number` is None for a subject with no URL."""

    id: int
    user: User
    repo: Repo
    number: int | None
    type: str
    title: str
    reason: str
    updated_at: int
    unread: bool = True
    last_read_at: int | None = None
    latest_comment: Post | None = None


def issue_of(post: Post) -> Issue:
    if isinstance(post, Comment | Review | ReviewComment):
        return post.issue
    assert isinstance(post, Issue)
    return post


def association(post: Post) -> str:
    repo = issue_of(post).repo
    if post.association:
        return post.association
    if post.author is repo.owner:
        return "OWNER"
    if post.author in repo.members:
        return "MEMBER"
    return "COLLABORATOR" if post.author in repo.collaborators else "NONE"


def is_login(user: User | None, login: str) -> bool:
    return user is not None and user.login.lower() == login.lower()
