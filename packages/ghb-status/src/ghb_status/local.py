"""What this host's own files tell. Slots and `.busy` locks are never probed: a starting tick would skip its item."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ghb_core import Json
from ghb_core.base import files, hosts, paths
from ghb_core.config.schema import Config
from ghb_core.host import history
from ghb_core.host.claim import Claim
from ghb_core.host.workspace import Workspace

Key = tuple[str, int]


def key(record: Json) -> Key:
    return str(record.get("repo")).lower(), record.get("number") or 0


def events() -> list[Json]:
    """The history, oldest first, without the lines that a crash cut short."""
    found = []
    for path in (Path(f"{history.path()}.1"), history.path()):
        with suppress(FileNotFoundError):
            for line in path.read_bytes().splitlines():
                with suppress(ValueError):
                    found.append(json.loads(line))
    return [event for event in found if isinstance(event, dict) and {"event", "at"} <= event.keys()]


def _claims_dir() -> Path:
    return paths.CLAIMS.path / hosts.web_host()


def worked_in() -> list[str]:
    return sorted("/".join(path.parts[-2:]) for path in _claims_dir().glob("*/*/"))


def claims(pattern: str) -> list[Claim]:
    return [Claim("/".join(path.parts[-3:-1]), path.stem) for path in sorted(_claims_dir().glob(pattern))]


def live_claims() -> list[Claim]:
    """Only a claim in progress has a thread file, which spares probing the lock of every past run."""
    return [claim for claim in claims("*/*/*.thread") if files.is_locked(claim.holder_lock)]


def running(claim: Claim) -> Json:
    item, terms = files.read_json(claim.thread_path), claim.terms
    return {
        "state": "running",
        "repo": item.get("repo", claim.repo),
        "number": terms.item,
        **{name: item.get(name) for name in ("title", "url")},
        "provider": terms.provider,
        "host": "this",
        "stage": None,
        "since": terms.started,
    }


def kept(config: Config, live: list[Claim]) -> Iterator[Json]:
    """The workspaces that hold what GitHub does not have yet."""
    in_use = {(claim.repo, claim.key) for claim in live}
    for workspace in Workspace.every(config):
        if (workspace.repo, workspace.key) not in in_use and (reason := _why_kept(workspace)):
            item = {"repo": workspace.repo, "number": workspace.facts.get("number")}
            yield {"state": "kept", **item, "path": str(workspace.path), "reason": reason}


def _why_kept(workspace: Workspace) -> str | None:
    facts = workspace.facts
    if facts.get("refused"):
        return str(facts["refused"])
    if facts.get("unsaved"):
        return "its run's work was not pushed; the item's next run pushes it"
    if workspace.result_path.exists():
        return "its run finished but was not reported; the next tick reports it"
    return None
