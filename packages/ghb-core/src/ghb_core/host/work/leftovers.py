"""Commit what an agent left uncommitted, as far as the rules allow."""

from collections.abc import Iterable
from pathlib import Path

from ghb_core.host.workspace import Workspace
from ghb_core.model import leftover_rules
from ghb_core.model.leftover_rules import Leftover, Sorted

SALVAGE_SUBJECT = "chore: salvage uncommitted work"  # The inspection knows ghb's commits by this beginning.
STATUS = "git status --porcelain=v2 -z --untracked-files=all --no-renames --ignore-submodules=dirty"
HOOK_SECONDS = 600

_LOOK = f"""
{STATUS}
git rev-parse -q --verify MERGE_HEAD || :
"""
# A merge moves a submodule's pointer but not its files. Committing that difference would undo the merge.
_FOLLOW_IF_STALE = """
if [ -n "$(git log -1 -m --format=%h --find-object="$(git -C "./$1" rev-parse HEAD)" HEAD -- "$1")" ]; then
  git submodule -q update --recursive -- "$1" || :
  echo stale
fi
"""
_UNSTAGE = "git --literal-pathspecs reset -q --pathspec-from-file=- --pathspec-file-nul"
# Arguments: the message, and "hooks" to run the repository's. A file that git cannot add holds up no other.
_COMMIT = """
xargs -0 sh -c '[ $# = 0 ] || git --literal-pathspecs add --all --force --ignore-errors -- "$@" || :' sh
if git diff --cached --quiet && ! git rev-parse -q --verify MERGE_HEAD >/dev/null; then
  exit 0
elif [ "$2" = hooks ]; then
  env -u GIT_CONFIG_COUNT git -c commit.gpgSign=false -c gc.auto=0 commit -q $(sign_off) -m "$1" >&2 || :
else
  git commit -q --no-verify $(sign_off) -m "$1"
fi
"""


def commit(workspace: Workspace, occasion: str, *, is_finished: bool = False) -> Sorted:
    """`occasion` ends the commit's subject. If the agent had finished, the repository's hooks may refuse the commit."""
    *entries, merge_head = workspace.shell(_LOOK).checked("look for uncommitted work").split("\0")
    moved = [entry.split(" ", 8)[8] for entry in entries if entry.startswith("1 ") and entry[5:7] == "SC"]
    stale = [path for path in moved if workspace.shell(_FOLLOW_IF_STALE, path).out]
    found = [each for each in parse_status(workspace, entries) if each.path not in stale]
    found = _mark_taken_out(workspace, found)
    left = leftover_rules.sort(found, is_finished=is_finished, is_merging=bool(merge_head))

    chosen = {each.path for each in left.to_commit}
    if unwanted := [each.path for each in found if each.is_staged and each.path not in chosen]:
        workspace.shell(_UNSTAGE, stdin="\0".join(unwanted)).checked("unstage what is not to be committed")
    if chosen or merge_head:
        paths = "".join(f"{each.path}\0" for each in left.to_commit if not each.is_all_staged)
        message = f"{SALVAGE_SUBJECT} {occasion}"
        if is_finished:  # If a hook fails or hangs, the files stay uncommitted and the inspection names them.
            workspace.shell(_COMMIT, message, "hooks", stdin=paths, timeout=HOOK_SECONDS)
        else:
            workspace.shell(_COMMIT, message, stdin=paths).checked("commit the agent's work")
    return left


def _mark_taken_out(workspace: Workspace, found: list[Leftover]) -> list[Leftover]:
    """`git rm --cached` and `git reset` leave the file behind. Committing it would undo the removal."""
    untracked = {each.path for each in found if each.is_new and not each.is_staged}
    if not untracked:
        return found
    at_start = workspace.store.git("ls-tree", "-rz", "--name-only", workspace.state.start).out.split("\0")
    taken_out = untracked.intersection(at_start)
    return [each._replace(was_taken_out=each.is_new and each.path in taken_out) for each in found]


def parse_status(workspace: Workspace, entries: Iterable[str]) -> list[Leftover]:
    """Read the entries that STATUS prints."""
    found = []
    for entry in entries:
        if entry.startswith("? "):
            leftover = Leftover(entry[2:], is_new=True)
        elif entry.startswith("u "):
            leftover = Leftover(entry.split(" ", 10)[10], is_new=False, is_staged=True)
        else:
            in_index, in_tree = entry[2], entry[3]
            path = entry.split(" ", 8)[8]
            is_new = "A" in (in_index, in_tree)
            leftover = Leftover(path, is_new, is_staged=in_index != ".", is_all_staged=in_tree == ".")
        found.append(leftover._replace(size=_size(workspace.path / leftover.path)))
    return found


def _size(path: Path) -> int:
    try:
        return path.lstat().st_size
    except OSError:
        return 0
