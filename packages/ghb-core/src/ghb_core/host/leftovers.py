"""Commit what an agent left uncommitted, under ghb's own identity."""

from typing import NamedTuple

from ghb_core.host.workspace import Workspace

_LOOK = """
git status --porcelain=v2 -z --untracked-files=all --no-renames --ignore-submodules=dirty
git rev-parse -q --verify MERGE_HEAD || :
"""
# A merge moves a submodule's pointer but not its files. Committing that difference would undo the merge.
_FOLLOW_IF_STALE = """
if [ -n "$(git log -1 -m --format=%h --find-object="$(git -C "./$1" rev-parse HEAD)" HEAD -- "$1")" ]; then
  git submodule -q update --recursive -- "$1" || :
  echo stale
fi
"""
_COMMIT = """
git add --all --pathspec-from-file=- --pathspec-file-nul
if ! git diff --cached --quiet || git rev-parse -q --verify MERGE_HEAD >/dev/null; then
  git commit -q --no-verify -m "$1"
fi
"""


class Leftovers(NamedTuple):
    was_unmerged: bool
    nested: list[str]  # Repositories inside the clone. Git would commit only a pointer to each, so they stay out.


def commit(workspace: Workspace, message: str) -> Leftovers:
    entries = workspace.shell(_LOOK).checked("look for uncommitted work").split("\0")
    nested = [entry[2:] for entry in entries if entry.startswith("? ") and entry.endswith("/")]
    moved = [entry.split(" ", 8)[8] for entry in entries if entry.startswith("1 ") and entry[5:7] == "SC"]
    stale = [path for path in moved if workspace.shell(_FOLLOW_IF_STALE, path).out]
    if any(entries):
        paths = "\0".join([".", *(f":(exclude,literal){path}" for path in (*nested, *stale))])
        workspace.shell(_COMMIT, message, stdin=paths).checked("commit the agent's work")
    return Leftovers(any(entry.startswith("u ") for entry in entries), nested)
