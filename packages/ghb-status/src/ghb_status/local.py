"""What this host's own files tell."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ghb_core import Json
from ghb_core.base import hosts, paths, stored
from ghb_core.config.schema import Config
from ghb_core.host import set_aside
from ghb_core.host.claim import Claim
from ghb_core.host.history import Event
from ghb_core.host.workspace import Workspace
from ghb_core.model.item import IssueKey, Item


def key(row: Json) -> IssueKey:
    return str(row.get("repo")).lower(), row.get("number") or 0


def events() -> list[Json]:
    """The history, oldest first, without the lines that a crash cut short."""
    found = []
    for path in (Path(f"{paths.HISTORY.path}.1"), paths.HISTORY.path):
        with suppress(FileNotFoundError):
            for line in path.read_bytes().splitlines():
                with suppress(ValueError):
                    found.append(json.loads(line))
    return list(filter(_is_event, found))


def _is_event(line: object) -> bool:
    return isinstance(line, dict) and isinstance(line.get("event"), str) and isinstance(line.get("at"), str)


def last_endings() -> dict[IssueKey, Json]:
    """The event with which each item's last round ended."""
    return {key(event): event for event in events() if event["event"] in (Event.PARKED, Event.PR_READY, Event.ANSWERED)}


def worked_in() -> list[str]:
    return sorted("/".join(path.parts[-2:]) for path in (paths.CLAIMS.path / hosts.web_host()).glob("*/*/"))


def running(claim: Claim) -> Json:
    item, terms = stored.read(Item, claim.item_path), claim.terms
    return {
        "state": "running",
        "repo": item.repo or claim.repo,
        "number": terms.item,
        "title": item.title,
        "url": item.url,
        "provider": terms.provider,
        "host": "this",
        "stage": None,
        "since": terms.started,
    }


def kept(config: Config, live: list[Claim]) -> Iterator[Json]:
    """The workspaces that hold what GitHub does not have yet, and what was set aside as damaged."""
    in_use = {(claim.repo, claim.key) for claim in live}
    for workspace in Workspace.every(config):
        if (workspace.repo, workspace.key) not in in_use and (reason := _why_kept(workspace)):
            workspace.disarm()  # A run that was killed could not do this.
            item = {"repo": workspace.repo, "number": workspace.state.number}
            yield {"state": "kept", **item, "path": str(workspace.path), "reason": reason}
    for path, note in set_aside.listed():
        yield {"state": "kept", "repo": note.repo, "number": note.number, "path": str(path), "reason": note.reason}


def _why_kept(workspace: Workspace) -> str | None:
    state = workspace.state
    if state.refused:
        return state.refused
    if state.unsaved:
        return "its run's work was not pushed; the item's next run pushes it"
    if workspace.result_path.exists():
        return "its run finished but was not reported; the next tick reports it"
    if state.has_local_work:
        return (
            "it holds work that is not on its branch, which its comment names; delete it when you no longer need that"
        )
    return None
