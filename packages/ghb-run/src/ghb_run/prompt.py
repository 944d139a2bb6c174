"""Fill the prompt's template."""

import re
from pathlib import Path
from string import Template

from ghb_core import Json
from ghb_core.base.text import one_line
from ghb_core.config.schema import Config
from ghb_core.host.workspace import Workspace
from ghb_core.tool import records

from . import following
from .context import Related
from .rendering import render

_COMMAND_PLACES = (".claude/commands", ".claude/skills", ".agents/skills", ".codex", ".cursor", ".github/prompts")


def build(config: Config, record: Json, item: Json, related: Related, workspace: Workspace | None = None) -> str:
    facts = workspace.facts if workspace else {}
    context = workspace.directory / "context" if workspace else Path("context")
    base = str(facts.get("base", item["default_branch"])).removeprefix("refs/heads/")
    if records.is_read_only(record):
        name, own = record["task"], getattr(config.notifications.prompts, record["task"])
        notes = [f"The pull request's changes are in {context / 'changes.diff'}"] if related.diff else []
    else:
        name, own = "work", config.prompt
        notes = [*_work_notes(config, item, facts), *related.notes(context), *_command_files(item, workspace)]
    template = own or (Path(__file__).with_name("templates") / f"{name}.md").read_text(encoding="utf-8")
    return Template(template).safe_substitute(
        thread=render(item) + _phases(related) + following.describe(item, base),
        repo=item["repo"],
        number=item["number"],
        branch=facts.get("local", "(not checked out yet)"),
        base=base,
        notes="".join(f"- {note}\n" for note in (*_request(record, item), *notes)),
    )


def _phases(related: Related) -> str:
    if not related.phases:
        return ""
    parts = [f"Phase {count}:\n\n{render(each)}" for count, each in enumerate(related.phases, 1)]
    return "\n".join(["\n# Phases\n\nThis is an Epic. Do these sub-issues in order, and commit after each.\n", *parts])


def _request(record: Json, item: Json) -> list[str]:
    asked = [post for post in item["posts"] if post["id"] == record.get("request", {}).get("id")]
    rest = "and whatever else is asked of you there and still open"
    return [f"You are answering the {post['kind']} by {post['author']} of {post['at']}, {rest}." for post in asked]


def _work_notes(config: Config, item: Json, facts: Json) -> list[str]:
    notes = []
    if facts.get("refused"):
        notes.append(
            f"The last run's work could not be pushed, so you may rewrite unpushed commits: {facts['refused']}"
        )
    if facts.get("behind"):
        notes.append(f"Someone pushed to this branch. First merge {facts['pushed']} and resolve the conflicts.")
    if made := one_line(", ".join(facts.get("made", [])), 500):
        notes.append(f"Git ignores what `setup` made in {made}; `git add -f` any that belongs.")
    if config.verify:
        notes.append(f"When you say complete, ghb runs `{config.verify}`, which must pass.")
    if any(post["kind"] == "inline" for post in item["posts"]):
        notes.append(
            'To answer a review thread, put `<ghb-reply thread="NUMBER">text</ghb-reply>` in your last message.'
        )
    return notes


def _command_files(item: Json, workspace: Workspace | None) -> list[str]:
    """Each CLI knows only its own place for commands, so tell it where the one that is named lies."""
    said = "\n".join([item["title"], *(post["text"] for post in filter(None, [item["description"], *item["posts"]]))])
    names = set(re.findall(r"(?<![^\s`(])/([A-Za-z][\w.:-]*\w)(?![\w/])", said))
    if not names or not workspace or workspace.facts["foreign"]:
        return []
    paths = workspace.shell('git ls-files -z -- "$@"', *_COMMAND_PLACES).out.split("\0")
    return [
        f"`/{name}` is defined in {path}"
        for name in sorted(names)
        for path in paths
        if path.endswith(tuple(f"/{name.replace(':', '/')}{end}" for end in (".md", ".prompt.md", "/SKILL.md")))
    ]
