"""Clear away what has grown old. Nothing unpushed is ever among it."""

import time
from pathlib import Path

from ghb_core.base import files, paths
from ghb_core.base.files import delete_tree
from ghb_core.config.loading import load_config
from ghb_core.host.claim import Claim
from ghb_core.host.workspace import Workspace

HOUR, DAY = 3600, 86400
KEEP_WORKSPACES, KEEP_RUNS, KEEP_CACHES = 7 * DAY, 30 * DAY, 30 * DAY


def sweep() -> None:
    for workspace in Workspace.every(load_config()):
        if _older(workspace.directory, KEEP_WORKSPACES):
            _remove_if_pushed(workspace)
    for path in (*paths.state_dir().glob("runs/*/*/*/*/*"), *paths.state_dir().glob("trash/*")):
        if _older(path, HOUR if path.parent.name == "trash" else KEEP_RUNS):
            delete_tree(path)
    for path in (*paths.cache_dir().glob("etags/*"), *paths.cache_dir().glob("lasting/*")):
        if _older(path, KEEP_CACHES):
            path.unlink(missing_ok=True)


def _remove_if_pushed(workspace: Workspace) -> None:
    if busy := files.try_lock(Claim(workspace.repo, workspace.key).busy_lock):
        with busy:
            if not workspace.path.exists() or not (workspace.result_path.exists() or workspace.unpushed()):
                workspace.remove()


def _older(path: Path, seconds: float) -> bool:
    try:
        return time.time() - path.stat().st_mtime > seconds
    except FileNotFoundError:
        return True
