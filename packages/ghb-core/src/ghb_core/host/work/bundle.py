"""Carry commits from a workspace to the store. They go as a bundle, so the store's git never reads the workspace."""

import re
import tempfile

from ghb_core.base.errors import GhbError
from ghb_core.host.workspace import Workspace

_BUNDLE = """
git update-ref refs/ghb/outgoing "$1"; shift
git bundle create -q - refs/ghb/outgoing --not "$@"
git update-ref -d refs/ghb/outgoing
"""


def bring_to_store(workspace: Workspace, commit: str) -> None:
    """Make sure that the store has `commit` and all that it needs. No ref there names it."""
    if not re.fullmatch("[0-9a-f]{40}", commit):
        raise GhbError(f"the repository in {workspace.path} is damaged; repair or remove it")
    store, state = workspace.store, workspace.state
    if commit == state.pushed or store.git("rev-list", "--objects", "--quiet", commit, "--not", "--branches").ok:
        return
    known = filter(None, (store.refs().get(state.base), state.pushed))
    with tempfile.NamedTemporaryFile(dir=workspace.directory, suffix=".bundle") as bundle:
        workspace.shell(_BUNDLE, commit, *known, stdout=bundle.file).checked("pack the agent's commits")
        store.unbundle(bundle.name).checked("read the agent's commits")
