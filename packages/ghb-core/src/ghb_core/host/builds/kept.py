"""Keep what the set-up made on the default branch, and copy it into workspaces.

A kept copy never changes once it is whole, and no sandbox can write it.
"""

import os
import shutil
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ghb_core.base import files, ids, paths, stored
from ghb_core.base.times import HOUR
from ghb_core.base.typed import Typed
from ghb_core.host import sandbox
from ghb_core.host.builds.caches import Caches
from ghb_core.host.builds.clean_checkout import clean_checkout
from ghb_core.host.builds.installing import Installed, install
from ghb_core.host.builds.plan import Plan
from ghb_core.host.builds.supervisor import POLL, Supervisor
from ghb_core.host.network import learned
from ghb_core.host.workspace import Workspace
from ghb_core.model import ecosystems

FAILURE_SECONDS = 3 * HOUR  # How long a detected set-up that failed is not tried again.
MOST_COPIES = 3  # For one repository, apart from those used in the last hour.

_LIST_UNTRACKED = """
git ls-files -z -o --directory
in_submodules 'git ls-files -o --directory | while IFS= read -r top; do printf "%s/%s\\0" "$displaypath" "$top"; done'
"""
# Arguments: the kept copy, then the name and value of each git setting. Each file's path comes on stdin.
# The ignore rules go first, so that an interrupted copy leaves nothing that passes for the agent's work.
_COPY = """
kept=$1 here=$PWD; shift
mkdir -p .git/info
[ ! -d "$kept/hooks" ] || cp -a "$kept/hooks" .git/
for name in exclude attributes; do
  [ ! -f "$kept/info/$name" ] || cat "$kept/info/$name" >>".git/info/$name"
done
while [ $# -gt 0 ]; do git config --replace-all "$1" "$2"; shift 2; done
cd "$kept/files"
xargs -0 -r cp -a --reflink=auto --parents -t "$here" --
"""


class Contents(Typed):
    only_for: str | None = None  # The commit, if the files may have been built from its sources.
    tops: Sequence[str] = ()
    git_settings: Mapping[str, str] = {}  # Such as a filter, or where the hooks are.
    variables: Mapping[str, str] = {}
    failure: str | None = None
    made_at: float = 0

    def is_good_for(self, commit: str) -> bool:
        return self.only_for in (None, commit)


class Kept(NamedTuple):
    directory: Path
    contents: Contents

    @property
    def log(self) -> Path:
        return self.directory / "setup.log"

    def fits(self, commit: str, workspace: Workspace) -> bool:
        """It does not if the workspace has something of its own where a kept file would go."""
        is_blocked = any(os.path.lexists(workspace.path / top) for top in self.contents.tops)
        return self.contents.is_good_for(commit) and not is_blocked

    def copy_to(self, workspace: Workspace) -> None:
        settings = [word for pair in self.contents.git_settings.items() for word in pair]
        tops = "".join(f"{top}\0" for top in self.contents.tops)
        done = workspace.shell(
            _COPY, str(self.directory), *settings, stdin=tops, mounts=sandbox.shown([self.directory])
        )
        done.checked("copy the kept set-up")


def find_or_build(supervisor: Supervisor, repo: str, plan: Plan, log: Path) -> Kept | Installed:
    """The kept copy for the default branch's `plan`, or why there is none. Of several callers, one builds it."""
    learned.begin(repo)
    root = paths.kept_setups(repo)
    while True:
        if kept := _find(root, plan):
            return kept
        if lock := files.try_lock(root / f"{plan.key}.lock"):
            with lock:
                return _find(root, plan) or _build(supervisor, repo, plan, log)
        if stop := supervisor.stop_request():
            return Installed(stop=stop)
        time.sleep(POLL)


def _find(root: Path, plan: Plan) -> Kept | None:
    for path in root.glob(f"{plan.key}-*/contents.json"):
        kept = Kept(path.parent, stored.read(Contents, path))
        is_worth_retrying = kept.contents.failure and time.time() - kept.contents.made_at > FAILURE_SECONDS
        if kept.contents.made_at and kept.contents.is_good_for(plan.commit) and not is_worth_retrying:
            kept.directory.touch()  # The sweep goes by this time.
            return kept
    return None


def _build(supervisor: Supervisor, repo: str, plan: Plan, log: Path) -> Kept | Installed:
    with clean_checkout(supervisor.config, repo, plan.commit) as checkout:
        settings_before = _git_settings(checkout)
        installed = install(supervisor, checkout, plan, log, Caches.BASE_SETUP)
        # The owner mends a configured set-up and resumes the item at once, so its failure is not remembered.
        if installed.stop or (installed.failure and not plan.is_detected):
            return installed
        contents = Contents(variables=installed.variables, failure=installed.failure, made_at=time.time())
        if plan.is_reusable:
            contents.tops = checkout.shell(_LIST_UNTRACKED).checked("list what setup made").split("\0")[:-1]
            contents.git_settings = dict(_git_settings(checkout).items() - settings_before.items())
        if plan.is_for_one_commit or (plan.is_detected and _may_go_stale(checkout, contents.tops)):
            contents.only_for = plan.commit
        kept = Kept(paths.kept_setups(repo) / f"{plan.key}-{ids.new_id()}", contents)
        _fill(kept, checkout, log)
    _delete_oldest(kept.directory.parent)
    return kept


def _git_settings(checkout: Workspace) -> dict[str, str]:
    entries = checkout.shell("git config --local -z --list").checked("read git's settings").split("\0")[:-1]
    return {name: value for name, _, value in (entry.partition("\n") for entry in entries)}


def _may_go_stale(checkout: Workspace, tops: Sequence[str]) -> bool:
    """Whether the install built something, or copied one of the project's Python packages in place of linking it."""
    origins = map(files.read_json, checkout.path.glob(".venv/lib/*/site-packages/*/direct_url.json"))
    has_copy = any(origin.get("dir_info") in ({}, {"editable": False}) for origin in origins)
    return has_copy or not ecosystems.holds_only_dependencies(tops)


def _fill(kept: Kept, checkout: Workspace, log: Path) -> None:
    (kept.directory / "files").mkdir(parents=True)
    for top in kept.contents.tops:
        destination = kept.directory / "files" / top
        destination.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(checkout.path / top, destination)
    for name in ("hooks", "info"):
        if (checkout.path / ".git" / name).is_dir():
            shutil.move(checkout.path / ".git" / name, kept.directory / name)
    shutil.copyfile(log, kept.log)
    stored.write(kept.directory / "contents.json", kept.contents)  # Last, since it says that the copy is whole.


def _delete_oldest(root: Path) -> None:
    used = sorted(((path.stat().st_mtime, path) for path in root.glob("*/")), reverse=True)
    for last_use, path in used[MOST_COPIES:]:
        if time.time() - last_use > HOUR:
            (path / "contents.json").unlink(missing_ok=True)
            files.delete_tree(path)
