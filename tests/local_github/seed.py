"""Build state from plain data. Each function's keyword arguments are the keys its JSON object may have.

Seeding adds to what is there, skips permission checks and notifies nobody. A time is an ISO 8601 string, or a
number of seconds from now (negative for the past).
"""

import base64
from collections.abc import Mapping, Sequence
from typing import Any

from . import issues, pulls
from .clock import parse_iso
from .model import ROLES, Attachment, CheckRun, Issue, Post, Repo, ReviewComment, Status, Thread, User, WorkflowRun
from .world import World

Spec = Mapping[str, Any]
Time = str | float | None
DEFAULT_TITLE = "Issue {n}"
OWNER = ""  # As an author: the repository's owner.


class Seeder:
    def __init__(self, world: World) -> None:
        self.world = world
        self.numbers: dict[str, list[int]] = {}

    def seed(
        self, *, users: Sequence[Spec] = (), repos: Sequence[Spec] = (), notifications: Sequence[Spec] = ()
    ) -> dict[str, list[int]]:
        """Returns the issue and pull request numbers made or changed, by repository."""
        self.world.seeding = True
        try:
            for spec in users:
                self.user(**spec)
            for spec in repos:
                self.repo(**spec)
            for spec in notifications:
                self.notification(**spec)
        finally:
            self.world.seeding = False
        return self.numbers

    def _time(self, value: Time) -> int:
        return parse_iso(value) if isinstance(value, str) else self.world.clock.now() + int(value or 0)

    def _author(self, repo: Repo, login: str | None) -> User | None:
        return None if login is None else self.world.ensure_user(login) if login else repo.owner

    def _sha(self, repo: Repo, ref: str | None) -> str:
        sha = repo.git.resolve(ref or repo.default_branch)
        if sha is None:
            raise ValueError(f"{repo.full_name} has no ref {ref}")
        return sha

    def user(
        self,
        *,
        login: str,
        token: str | None = None,
        type: str | None = None,
        rename: str | None = None,
        token_kind: str = "classic",
    ) -> None:
        """`rename` frees the login: whoever is seeded with it next is a different user, with a new id."""
        user = self.world.ensure_user(login)
        if rename:
            self.world.rename_user(user, rename)
        user.type = type or user.type
        if token:
            self.world.tokens[token] = user
        if token and token_kind == "fine-grained":
            self.world.fine_grained_tokens.add(token)

    def repo(
        self,
        *,
        name: str,
        default_branch: str = "main",
        private: bool | None = None,
        archived: bool | None = None,
        protected: list[str] | None = None,
        reject_pushes: bool | None = None,
        former_name: str | None = None,
        collaborators: Mapping[str, str] = {},
        members: Sequence[str] = (),
        files: dict[str, str] | None = None,
        branches: Mapping[str, dict[str, str]] = {},
        labels: Sequence[str | Spec] = (),
        issues: Sequence[Spec] = (),
        check_runs: Sequence[Spec] = (),
        statuses: Sequence[Spec] = (),
        runs: Sequence[Spec] = (),
        attachments: Sequence[Spec] = (),
    ) -> None:
        repo = self.world.repos.get(name.lower()) or self._new_repo(name, default_branch, None)
        if former_name:  # GitHub redirects it. Here it simply leads to the same repository.
            self.world.repos[former_name.lower()] = repo
        settings = {"private": private, "archived": archived, "protected": protected, "reject_pushes": reject_pushes}
        for setting, value in settings.items():
            if value is not None:
                setattr(repo, setting, value)
        if not set(collaborators.values()) <= set(ROLES):
            raise ValueError(f"a role must be one of {ROLES}")
        repo.collaborators |= {self.world.ensure_user(login): role for login, role in collaborators.items()}
        repo.members += map(self.world.ensure_user, members)
        self._contents(repo, files, branches)
        for label in labels:
            self.label(repo, **({"name": label} if isinstance(label, str) else label))
        self._issues(repo, issues)
        for spec in check_runs:
            self.check_run(repo, None, **spec)
        for spec in statuses:
            self.status(repo, **spec)
        for spec in runs:
            self.run(repo, **spec)
        for spec in attachments:
            self.attachment(repo, **spec)

    def attachment(self, repo: Repo, *, path: str, name: str, content: str = "", size: int = 0) -> None:
        """`content` is in base64, and is padded with zeros up to `size`."""
        data = base64.b64decode(content).ljust(size, b"\0")
        self.world.attachments[path] = self.world.add(Attachment, repo=repo, path=path, name=name, data=data)

    def _new_repo(self, name: str, default_branch: str, fork_of: str | None) -> Repo:
        parent = self.world.repo(fork_of, None) if fork_of else None
        repo = self.world.create_repo(name, parent.default_branch if parent else default_branch)
        if parent:
            repo.parent = parent
            repo.git.fetch(parent.git, "refs/heads/*:refs/heads/*")
        return repo

    def _contents(self, repo: Repo, files: dict[str, str] | None, branches: Mapping[str, dict[str, str]]) -> None:
        if files or not repo.git.refs():
            self._commit(repo, repo.default_branch, files or {"README.md": f"# {repo.name}\n"})
        for branch, contents in branches.items():
            self._commit(repo, branch, contents)
        if files or branches:
            pulls.follow_branches(self.world, repo, repo.owner)

    def _commit(self, repo: Repo, branch: str, files: dict[str, str]) -> None:
        parent = repo.git.branch(branch) or repo.git.branch(repo.default_branch)
        repo.git.commit_files(branch, parent, files, repo.owner.signature(self.world.clock.now()))
        pulls.record_pushes(self.world, repo, repo.owner)

    def label(self, repo: Repo, *, name: str, color: str | None = None, description: str | None = None) -> None:
        if name.lower() not in repo.labels:
            issues.create_label(self.world, repo, name, color, description)

    def _issues(self, repo: Repo, specs: Sequence[Spec]) -> None:
        """`count` repeats an entry. `parent` and `blocked_by` take numbers, which may come later in the list."""
        made = []
        for spec in specs:
            own = {key: value for key, value in spec.items() if key not in ("count", "parent", "blocked_by")}
            made += [(self.issue(repo, **own), spec) for _ in range(spec.get("count", 1))]
        for issue, spec in made:
            if spec.get("parent"):
                issues.add_sub_issue(self.world, self._linked(repo, spec["parent"]), issue, repo.owner)
            for number in spec.get("blocked_by", []):
                issues.add_blocker(self.world, issue, self._linked(repo, number), repo.owner)
        self.numbers.setdefault(repo.full_name, []).extend(issue.number for issue, _ in made)

    def _linked(self, repo: Repo, reference: int | str) -> Issue:
        name, _, number = str(reference).rpartition("#")
        return self.world.issue(self.world.repo(name, None) if name else repo, int(number))

    def issue(
        self,
        repo: Repo,
        *,
        number: int | None = None,
        title: str = DEFAULT_TITLE,
        body: str | None = None,
        author: str | None = OWNER,
        author_association: str | None = None,
        labels: Sequence[str] = (),
        labelled_by: str = OWNER,
        edited_by: str | None = None,
        assignees: Sequence[str] = (),
        state: str | None = None,
        locked: bool = False,
        deleted: bool = False,
        created_at: Time = None,
        updated_at: Time = None,
        comments: Sequence[Spec] = (),
        pull: Spec | None = None,
        reviews: Sequence[Spec] = (),
        review_comments: Sequence[Spec] = (),
    ) -> Issue:
        """With `number`, change that issue instead of making one. "{n}" in a title or head is the new number."""
        world, n = self.world, str(len(repo.issues) + len(repo.deleted_numbers) + 1)
        with world.clock.at(self._time(created_at)):
            if number:
                issue = world.issue(repo, number)
                self._edit(issue, repo, author, title, body)
            elif pull is not None:
                issue = self.pull(repo, n, self._author(repo, author), title.replace("{n}", n), body, **pull)
            else:
                issue = issues.create_issue(world, repo, self._author(repo, author), title.replace("{n}", n), body)
            issue.association, issue.locked = author_association or issue.association, locked or issue.locked
            self._moderate(issue, edited_by=edited_by)
            issues.add_labels(world, issue, self._author(repo, labelled_by), list(labels))
            issues.set_assignees(
                world, issue, repo.owner, issue.assignees + [world.ensure_user(login) for login in assignees]
            )
            if state == "merged":
                pulls.merge(world, issue, repo.owner)
            elif state:
                issues.set_state(world, issue, repo.owner, state)
        for add, specs in ((self.comment, comments), (self.review, reviews), (self.review_comment, review_comments)):
            for spec in specs:
                own = {key: value for key, value in spec.items() if key != "created_at"}
                with world.clock.at(self._time(spec.get("created_at", created_at))):
                    add(issue, **own)
        if updated_at is not None:
            issue.updated_at = self._time(updated_at)
        if deleted:
            issues.delete_issue(world, issue, repo.owner)
        return issue

    def _edit(self, issue: Issue, repo: Repo, author: str | None, title: str, body: str | None) -> None:
        if title != DEFAULT_TITLE:
            issues.rename(self.world, issue, self._author(repo, author), title)
        if body is not None:
            issues.edit_body(self.world, issue, self._author(repo, author), body)

    def pull(
        self,
        repo: Repo,
        n: str,
        author: User | None,
        title: str,
        body: str | None,
        *,
        head: str = "branch-{n}",
        base: str | None = None,
        files: dict[str, str] | None = None,
        draft: bool = False,
        maintainer_can_modify: bool = True,
        fork_deleted: bool = False,
    ) -> Issue:
        """`head` is a branch or owner:branch. It is created, with one commit, if it does not exist."""
        owner, _, branch = head.replace("{n}", n).rpartition(":")
        head_repo = repo
        if owner:
            fork_name = f"{owner}/{repo.name}"
            head_repo = self.world.repos.get(fork_name.lower()) or self._new_repo(fork_name, "", repo.full_name)
        if files or not head_repo.git.branch(branch):
            self._commit(head_repo, branch, files or {f"change-{n}.txt": "change\n"})
        issue = pulls.create_pull(
            self.world,
            repo,
            author,
            title=title,
            body=body,
            head=f"{owner}:{branch}",
            base=base or repo.default_branch,
            draft=draft,
            maintainer_can_modify=maintainer_can_modify,
        )
        if fork_deleted:
            issue.pr.head_repo = None
        return issue

    def comment(
        self,
        issue: Issue,
        *,
        body: str,
        author: str | None = OWNER,
        author_association: str | None = None,
        count: int = 1,
        **moderation: Any,
    ) -> None:
        for _ in range(count):
            comment = issues.add_comment(self.world, issue, self._author(issue.repo, author), body)
            comment.association = author_association
            self._moderate(comment, **moderation)

    def _moderate(self, post: Post, *, minimized: bool = False, edited_by: str | None = None) -> None:
        """Keys that every kind of comment and review takes. The seeded body is the text after the edit."""
        post.minimized = minimized
        if edited_by:
            body, post.body = post.body, "(before the edit)"
            issues.edit_body(self.world, post, self.world.ensure_user(edited_by), body)

    def review(
        self, issue: Issue, *, state: str = "COMMENTED", body: str = "", author: str | None = OWNER, **moderation: Any
    ) -> None:
        self._moderate(pulls.add_review(self.world, issue, self._author(issue.repo, author), state, body), **moderation)

    def review_comment(
        self,
        issue: Issue,
        *,
        body: str,
        author: str | None = OWNER,
        path: str | None = None,
        line: int | None = 1,
        resolved: bool = False,
        replies: Sequence[Spec] = (),
        **moderation: Any,
    ) -> None:
        repo = issue.repo
        root = pulls.add_review_comment(
            self.world, issue, self._author(repo, author), body, path=path or pulls.changes(issue)[0].path, line=line
        )
        root.resolved_by = repo.owner if resolved else None
        self._moderate(root, **moderation)
        for reply in replies:
            self._reply(root, **reply)

    def _reply(self, root: ReviewComment, *, body: str, author: str | None = OWNER, **moderation: Any) -> None:
        who = self._author(root.issue.repo, author)
        self._moderate(pulls.add_review_comment(self.world, root.issue, who, body, reply_to=root), **moderation)

    def check_run(
        self,
        repo: Repo,
        run: WorkflowRun | None,
        *,
        name: str,
        ref: str | None = None,
        status: str = "completed",
        conclusion: str = "success",
        summary: str | None = None,
        log: str | None = "",
        began: bool = True,
        annotations: Sequence[str] = (),
    ) -> None:
        repo.checks.append(
            self.world.add(
                CheckRun,
                repo=repo,
                run=run,
                sha=run.sha if run else self._sha(repo, ref),
                name=name,
                status=status,
                conclusion=conclusion if status == "completed" else None,
                summary=summary,
                log=log,
                began=began,
                annotations=list(annotations),
                created_at=self.world.clock.now(),
            )
        )

    def status(
        self,
        repo: Repo,
        *,
        context: str,
        state: str,
        ref: str | None = None,
        description: str | None = None,
        target_url: str | None = None,
    ) -> None:
        repo.statuses.append(
            self.world.add(
                Status,
                sha=self._sha(repo, ref),
                context=context,
                state=state,
                description=description,
                target_url=target_url,
                created_at=self.world.clock.now(),
            )
        )

    def run(
        self,
        repo: Repo,
        *,
        name: str,
        ref: str | None = None,
        display_title: str | None = None,
        event: str = "push",
        status: str = "completed",
        conclusion: str = "success",
        created_at: Time = None,
        jobs: Sequence[Spec] = (),
    ) -> None:
        """A run with the same name, title and commit as an unfinished one takes its place."""
        identity = (name, display_title or name, self._sha(repo, ref))
        repo.runs = [r for r in repo.runs if r.status == "completed" or (r.name, r.display_title, r.sha) != identity]
        run = self.world.add(
            WorkflowRun,
            repo=repo,
            name=name,
            display_title=identity[1],
            sha=identity[2],
            branch=ref or repo.default_branch,
            event=event,
            status=status,
            conclusion=conclusion if status == "completed" else None,
            created_at=self._time(created_at),
        )
        repo.runs.append(run)
        for job in jobs:
            self.check_run(repo, run, **{"status": status, "conclusion": conclusion, **job})

    def notification(
        self,
        *,
        user: str,
        repo: str,
        number: int | None = None,
        type: str | None = None,
        title: str | None = None,
        reason: str = "subscribed",
        unread: bool = True,
        updated_at: Time = None,
    ) -> None:
        """Without `number` the subject has no URL; with one that does not exist, its URL is a 404."""
        where, who = self.world.repo(repo, None), self.world.ensure_user(user)
        issue = where.issues.get(number or 0) if type in (None, "Issue", "PullRequest") else None
        kind = type or ("PullRequest" if issue and issue.pull else "Issue" if number else "Discussion")
        key = (who.id, where.id, number if number and kind in ("Issue", "PullRequest") else -self.world.new_id())
        thread = self.world.threads.get(key) or self.world.add(
            Thread, user=who, repo=where, number=number, type=kind, title="", reason="", updated_at=0
        )
        thread.title, thread.reason, thread.unread = title or (issue.title if issue else kind), reason, unread
        thread.updated_at = self._time(updated_at)
        thread.latest_comment = issue.comments[-1] if issue and issue.comments else issue
        self.world.threads[key] = thread
