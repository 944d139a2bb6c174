"""A temporary workspace that holds one commit and nothing else."""

from collections.abc import Iterator
from contextlib import contextmanager

from ghb_core.base import files, ids, paths
from ghb_core.config.schema import Config
from ghb_core.host import clone, submodules
from ghb_core.host.workspace import Workspace


@contextmanager
def clean_checkout(config: Config, repo: str, commit: str, *, default: str | None = None) -> Iterator[Workspace]:
    """Check out a commit of the store, with its submodules. What a crash leaves behind is swept.

    `default` is the default branch's ref. The store remembers it once it has had a workspace.
    """
    workspace = Workspace(config, repo, paths.CHECKOUTS.path / ids.new_id(), is_temporary=True)
    default = default or workspace.store.git("symbolic-ref", "HEAD").checked("find the default branch").strip()
    try:
        with workspace.editing() as state:
            state.base = state.upstream = default
            state.local = "ghb-check"
        clone.create(workspace, default, commit)
        with workspace.editing() as state:
            state.untouched = workspace.store.contains(default, commit)
        submodules.initialise(workspace, default)
        yield workspace
    finally:
        files.delete_tree(workspace.directory)
