"""Set aside a workspace whose repository git can no longer use, so that a new one can be made."""

from ghb_core.base import paths
from ghb_core.host import history, set_aside
from ghb_core.host.history import Event
from ghb_core.host.workspace import Workspace

# The verdict is printed, so that a sandbox that fails to start is not taken for a damaged repository.
_EXAMINE = """
is_sound() {
  git ls-files && git for-each-ref && git ls-remote origin HEAD || return
  # Packing the commits that only this clone has reads every one of their objects.
  { echo HEAD; git for-each-ref --format='^%(objectname)' refs/remotes/origin; } | git pack-objects -q --revs --stdout
}
if is_sound >/dev/null; then echo sound; else echo damaged; fi
"""
_REASON = (
    "its workspace's repository was damaged, so the item went on in a new one; "
    "take what you need from the old files, then delete them"
)


def is_damaged(workspace: Workspace) -> bool:
    return workspace.shell(_EXAMINE).checked(f"examine the workspace {workspace.path}") == "damaged"


def put_away(workspace: Workspace, number: int) -> None:
    """An unreported result and the conversations go too, since they speak of work that a new clone lacks."""
    note = set_aside.Note(repo=workspace.repo, number=number, reason=_REASON)
    directory = set_aside.move(paths.DAMAGED_WORKSPACES, [workspace.directory], note)
    history.add(Event.KEPT, repo=workspace.repo, number=number, path=str(directory), reason=_REASON)
