"""Clear away what has grown old, by the list in `paths`. Nothing unpushed is ever among it."""

import time
from contextlib import suppress
from pathlib import Path

from ghb_core.base import files, hosts, paths, stored
from ghb_core.base.errors import GhbError, UsageError
from ghb_core.base.paths import Place
from ghb_core.base.times import HOUR
from ghb_core.config.loading import load_config
from ghb_core.config.schema import Config
from ghb_core.github import items
from ghb_core.host.claim import Claim
from ghb_core.host.conversations import KeptConversations
from ghb_core.host.holding import Holding
from ghb_core.host.work import surroundings
from ghb_core.host.workspace import Workspace
from ghb_core.model.state import ClaimState
from ghb_core.tool.problems import Problems


def sweep(problems: Problems) -> None:
    try:
        config = load_config()
    except UsageError:  # Discovery has reported the bad config.
        return
    for place in paths.EVERY_PLACE:
        if place.keep is None:
            continue
        for entry in place.entries():
            with problems.caught():
                if place == paths.CONVERSATIONS:
                    _sweep_conversations(entry, place.keep)
                elif _is_older(entry, place.keep):
                    _sweep_entry(config, place, entry)


def _sweep_entry(config: Config, place: Place, entry: Path) -> None:
    if place == paths.WORKSPACES:
        _sweep_workspace(config, entry)
    elif place == paths.CLAIMS:
        _sweep_claim(entry, place.keep or 0)
    elif entry.is_dir():
        files.delete_tree(entry)
        with suppress(OSError):  # Its parent goes too if it is now empty.
            entry.parent.rmdir()
    elif entry.suffix != ".lock" or not files.is_locked(entry):
        with suppress(OSError):
            entry.unlink()


def _sweep_workspace(config: Config, directory: Path) -> None:
    host, owner, name = directory.parts[-4:-1]
    if host != hosts.web_host():  # A tick for that GitHub knows its config.
        return
    repo = f"{owner}/{name}"
    workspace = Workspace(config.for_repo(repo), repo, directory)
    with Holding(Claim(repo, workspace.key)) as holding:
        if not holding.reserve():
            return
        if not workspace.path.exists() or not (workspace.result_path.exists() or surroundings.unpushed_work(workspace)):
            workspace.remove()


def _sweep_conversations(directory: Path, keep: float) -> None:
    host, owner, name, key = directory.parts[-4:]
    if host != hosts.web_host() or not _is_older(directory, HOUR):
        return
    repo = f"{owner}/{name}"
    if _is_older(directory, keep) or _has_closed(repo, KeptConversations(repo, key).state.pull):
        with Holding(Claim(repo, key)) as holding:
            if holding.reserve():
                files.delete_tree(directory)


def _has_closed(repo: str, pull: int | None) -> bool:
    """The read is conditional. If GitHub does not tell, a later sweep asks again."""
    try:
        return pull is not None and items.listed(repo, pull)["state"] == "closed"
    except GhbError:
        return False


def _sweep_claim(entry: Path, keep: float) -> None:
    """Delete all the files of one claim together, unless a process has the item or its lease was not released."""
    key = entry.name.partition(".")[0]
    state_path = entry.with_name(f"{key}.json")
    if not entry.exists() or not _is_older(state_path, keep) or files.is_locked(entry):
        return
    busy_path = entry.with_name(f"{key}.busy")
    busy = files.try_lock(busy_path)
    if not busy:
        return
    with busy:
        state = stored.read(ClaimState, state_path)
        if state.commit and not state.lost and not state.local:
            return
        for path in entry.parent.glob(f"{key}.*"):
            if path != busy_path:
                path.unlink(missing_ok=True)
        busy_path.unlink()  # Last, since it keeps other processes away until now.


def _is_older(path: Path, seconds: float) -> bool:
    try:
        return time.time() - path.stat().st_mtime > seconds
    except FileNotFoundError:
        return True
