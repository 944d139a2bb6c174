"""Everything the simulated GitHub knows, and lookups in it."""

from __future__ import annotations

import pickle
from pathlib import Path
from typing import Any, TypeVar

from .bare import BareRepo
from .clock import Clock
from .errors import ApiError, not_found
from .model import Attachment, Event, Issue, Repo, Thread, User

T = TypeVar("T")


class World:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.clock = Clock()
        self.users: dict[str, User] = {}
        self.tokens: dict[str, User] = {}
        self.fine_grained_tokens: set[str] = set()
        self.attachments: dict[str, Attachment] = {}
        self.repos: dict[str, Repo] = {}
        self.threads: dict[tuple[int, int, int], Thread] = {}
        self.records: dict[int, Any] = {}
        self.seeding = False  # While true, permissions are not checked and nobody is notified.
        self._last_id = 1_000_000

    def new_id(self) -> int:
        self._last_id += 1
        return self._last_id

    def add(self, kind: type[T], /, **fields: Any) -> T:
        """Make a record with the next id, findable through `get`."""
        fields["id"] = self.new_id()
        made = self.records[fields["id"]] = kind(**fields)
        return made

    def get(self, kind: type[T], record_id: int) -> T:
        found = self.records.get(record_id)
        if not isinstance(found, kind):
            raise not_found()
        return found

    def issues(self, ids: list[int]) -> list[Issue]:
        return [self.records[issue_id] for issue_id in ids if issue_id in self.records]

    def user(self, login: str) -> User:
        if login.lower() not in self.users:
            raise not_found()
        return self.users[login.lower()]

    def ensure_user(self, login: str) -> User:
        if login.lower() not in self.users:
            self.users[login.lower()] = self.add(User, login=login, type="Bot" if login.endswith("[bot]") else "User")
        return self.users[login.lower()]

    def rename_user(self, user: User, login: str) -> None:
        self.users[login.lower()] = self.users.pop(user.login.lower())
        user.login = login
        self.repos = {repo.full_name.lower(): repo for repo in self.repos.values()}

    def repo(self, full_name: str, viewer: User | None) -> Repo:
        """A repository the viewer may not read does not exist."""
        repo = self.repos.get(full_name.lower())
        if repo is None or not (self.seeding or repo.allows(viewer, "read")):
            raise not_found()
        return repo

    def create_repo(self, full_name: str, default_branch: str) -> Repo:
        owner, name = full_name.split("/")
        git = BareRepo(self.root / f"{self.new_id()}.git", default_branch)
        repo = self.add(
            Repo,
            owner=self.ensure_user(owner),
            name=name,
            git=git,
            default_branch=default_branch,
            created_at=self.clock.now(),
        )
        self.repos[full_name.lower()] = repo
        return repo

    def issue(self, repo: Repo, number: int) -> Issue:
        if number in repo.deleted_numbers:
            raise ApiError(410, "This issue was deleted")
        if number not in repo.issues:
            raise not_found()
        return repo.issues[number]

    def require(self, repo: Repo, user: User | None, role: str) -> None:
        if not (self.seeding or repo.allows(user, role)):
            raise ApiError(403, f"Must have {role} access to this repository.")

    def touch(self, issue: Issue) -> None:
        issue.updated_at = max(issue.updated_at, self.clock.now())

    def event(self, issue: Issue, kind: str, actor: User | None, *, touch: bool = True, **data: Any) -> None:
        issue.events.append(
            self.add(Event, issue=issue, kind=kind, actor=actor, created_at=self.clock.now(), data=data)
        )
        if touch:
            self.touch(issue)

    def snapshot(self) -> World:
        """A copy to answer stale reads from. It shares the git objects on disk, but not the ref values."""
        for repo in self.repos.values():
            repo.git.refs()
        copy: World = pickle.loads(pickle.dumps(self))
        copy.clock = self.clock
        return copy
