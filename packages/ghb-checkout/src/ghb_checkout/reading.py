"""A checkout for a read-only task. What it holds may be a stranger's."""

from ghb_core import Json
from ghb_core.base.files import delete_tree
from ghb_core.host.workspace import Workspace

from . import clone


def prepare(workspace: Workspace, item: Json, refs: dict[str, str] | None) -> None:
    """Without `refs` the directory stays empty: another repository is never fetched."""
    workspace.recover()
    delete_tree(workspace.path)
    workspace.note(number=item["number"], local="reading", foreign=True, read_only=True)
    default = f"refs/heads/{item['default_branch']}"
    if not refs or default not in refs:
        workspace.path.mkdir()
        return
    pull = item["pull"] if item["kind"] == "pr" else None
    workspace.note(upstream=default, base=f"refs/heads/{pull['base']}" if pull else default)
    clone.create(workspace, default, pull["commit"] if pull else refs[default])
