"""What comes with an item: an Epic's phases, and as files, the trusted issues that it refers to or a diff."""

from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from ghb_core.base import files
from ghb_core.base.errors import UsageError
from ghb_core.base.text import one_line
from ghb_core.config.schema import Config
from ghb_core.github import items, queries
from ghb_core.github.client import RefusedError, client, overlapped
from ghb_core.github.trust import Trust
from ghb_core.host.workspace import Workspace
from ghb_core.model.item import IssueKey, Item, PostKind, Role
from ghb_core.model.references import references

from .rendering import render

MAX_REFERENCES = 30
MAX_DIFF_CHARACTERS = 2_000_000


class Related(NamedTuple):
    background: Sequence[Item] = ()
    phases: Sequence[Item] = ()
    diff: str = ""

    def write(self, directory: Path) -> None:
        files.delete_tree(directory)
        directory.mkdir()
        for item in self.background:
            files.write_text(directory / _file_name(item), render(item))
        if self.diff:
            files.write_text(directory / "changes.diff", self.diff)

    def notes(self, directory: Path) -> list[str]:
        return [
            f"{item.repo}#{item.number} ({one_line(item.title)}), which the thread refers to, "
            f"is background in {directory / _file_name(item)}"
            for item in self.background
        ]


def _file_name(item: Item) -> str:
    return f"{item.repo.replace('/', '-')}-{item.number}.md"


def for_reading(item: Item, workspace: Workspace) -> Related:
    """A read-only task gets only its diff. A stranger steers it and reads its answer, so other issues stay out."""
    state = workspace.state
    if item.is_issue or not state.start:
        return Related()
    options = ["-c", "core.quotePath=false", "diff-tree", "-p", "-M", "--merge-base"]
    return Related(diff=workspace.store.git(*options, state.base, state.start).out[:MAX_DIFF_CHARACTERS])


def gather(config: Config, item: Item) -> Related:
    repo = item.repo.lower()
    known = {(repo, item.number), (repo, (item.pull or item).number), *item.phases}
    background = [key for key in dict.fromkeys(_referred_to(item)) if key not in known][:MAX_REFERENCES]
    wanted = [*item.phases, *background]
    found = _read_trusted(config, repo, wanted) if wanted else {}
    return Related(
        background=[found[key] for key in background if key in found],
        phases=[found[key] for key in item.phases if key in found],
    )


def _referred_to(item: Item) -> Iterator[IssueKey]:
    """Only instructions may point to another repository. An agent's earlier summary must not ask for such issues."""
    repo = item.repo.lower()
    for post in item.all_posts():
        for key in references(post.text, repo):
            if post.role == Role.INSTRUCTION or (post.kind == PostKind.DESCRIPTION and key[0] == repo):
                yield key


def _read_trusted(config: Config, home: str, wanted: list[IssueKey]) -> dict[IssueKey, Item]:
    trust = Trust(client(), config, home)

    def read(repo: str) -> list[Item]:
        numbers = [number for name, number in wanted if name == repo]
        try:
            nodes = queries.read_many(trust.github, repo, numbers, whole=True)
        except (UsageError, RefusedError):  # Any text can look like a reference.
            return []
        return [items.describe(repo, [node], trust) for node in nodes.values()]

    found = chain.from_iterable(overlapped(read, dict.fromkeys(repo for repo, _ in wanted)))
    return {(item.repo, item.number): item for item in found if not item.text_doubt}
