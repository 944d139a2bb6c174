"""A checkout for a read-only task. What it holds may be a stranger's."""

from ghb_core.base.files import delete_tree
from ghb_core.host import clone
from ghb_core.host.workspace import Workspace
from ghb_core.model.item import Item


def prepare(workspace: Workspace, item: Item, refs: dict[str, str] | None) -> None:
    """Without `refs` the directory stays empty: another repository is never fetched."""
    workspace.recover()
    delete_tree(workspace.path)
    default = f"refs/heads/{item.default_branch}"
    pull = None if item.is_issue else item.pull
    with workspace.editing() as state:
        state.number, state.local = item.number, "reading"
        state.foreign = state.read_only = True
        state.upstream, state.base = default, f"refs/heads/{pull.base}" if pull else default
    if refs and default in refs:
        clone.create(workspace, default, pull.commit if pull else refs[default])
    else:
        workspace.path.mkdir()
