"""What comes with a thread: an Epic's phases, and as files, the trusted issues that it refers to or a diff."""

from pathlib import Path
from typing import NamedTuple

from ghb_core import Json
from ghb_core.base import files, text
from ghb_core.base.errors import UsageError
from ghb_core.base.files import delete_tree
from ghb_core.config.schema import Config
from ghb_core.github import queries, thread
from ghb_core.github.client import RefusedError, client, overlapped
from ghb_core.github.trust import Trust
from ghb_core.host.workspace import Workspace
from ghb_core.model.references import references

from .rendering import render

MAX_REFERENCES = 30
MAX_DIFF_CHARACTERS = 2_000_000


class Related(NamedTuple):
    background: list[Json]
    phases: list[Json]
    diff: str = ""

    def write(self, directory: Path) -> None:
        delete_tree(directory)
        directory.mkdir()
        for item in self.background:
            files.write_text(directory / _file_name(item), render(item))
        if self.diff:
            files.write_text(directory / "changes.diff", self.diff)

    def notes(self, directory: Path) -> list[str]:
        return [
            f"{item['repo']}#{item['number']} ({text.one_line(item['title'])}), which the thread refers to, "
            f"is background in {directory / _file_name(item)}"
            for item in self.background
        ]


def _file_name(item: Json) -> str:
    return f"{item['repo'].replace('/', '-')}-{item['number']}.md"


def for_reading(item: Json, workspace: Workspace) -> Related:
    """A stranger steers this run and reads its answer, so it gets nothing from other issues."""
    facts = workspace.facts
    if item["kind"] != "pr" or "start" not in facts:
        return Related([], [])
    options = ["-c", "core.quotePath=false", "diff-tree", "-p", "-M", "--merge-base"]
    return Related([], [], workspace.store.git(*options, facts["base"], facts["start"]).out[:MAX_DIFF_CHARACTERS])


def gather(config: Config, item: Json) -> Related:
    repo = item["repo"].lower()
    named = [
        reference
        for post in filter(None, [item["description"], *item["posts"]])
        for reference in references(post["text"], repo)
        # An agent's earlier summary must not be able to ask for another repository's issues.
        if post["role"] == "instruction" or (post["kind"] == "description" and reference[0] == repo)
    ]
    phases = [(name, number) for name, number in item.get("phases", [])]
    known = {(repo, item["number"]), (repo, (item["pull"] or item)["number"]), *phases}
    background = [reference for reference in dict.fromkeys(named) if reference not in known][:MAX_REFERENCES]
    found = _read(config, repo, [*phases, *background]) if phases or background else {}
    return Related([found[key] for key in background if key in found], [found[key] for key in phases if key in found])


def _read(config: Config, home: str, wanted: list[tuple[str, int]]) -> dict[tuple[str, int], Json]:

    trust = Trust(client(), config, home)

    def read(repo: str) -> list[Json]:
        try:
            nodes = queries.read_many(trust.github, repo, [n for name, n in wanted if name == repo], whole=True)
        except (UsageError, RefusedError):  # Any text can look like a reference.
            return []
        return [thread.describe(repo, [node], trust) for node in nodes.values()]

    lists = overlapped(read, dict.fromkeys(repo for repo, _ in wanted))
    return {(each["repo"], each["number"]): each for found in lists for each in found if not each["text_doubt"]}
