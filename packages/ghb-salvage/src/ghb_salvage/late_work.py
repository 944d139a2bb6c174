"""Work that a run made while its pull request was being merged. The old branch is dead, so it gets a new one."""

from itertools import count

from ghb_core.base import log
from ghb_core.base.errors import UnavailableError
from ghb_core.github.client import client
from ghb_core.host.work.straighten import base_commit, replant
from ghb_core.host.workspace import Workspace
from ghb_core.model.item import Item, Pull

from .untold import RoundNotes


def is_merged(repo: str, pull: Pull) -> bool:
    """While the API is down it counts as open, since pushing the work matters more than where it goes."""
    try:
        return bool(client().get(f"/repos/{repo}/pulls/{pull.number}")["merged"])
    except UnavailableError as error:
        log.warn(f"could not tell whether {pull.url} is still open: {error}")
        return False


def move_to_new_branch(workspace: Workspace, item: Item, pull: Pull, tip: str, notes: RoundNotes) -> str:
    """Put what the merged `pull` lacks on today's base, under a new name. Returns the new tip."""
    store, merged = workspace.store, f"refs/pull/{pull.number}/head"
    store.fetch(merged)
    # A person may have rewritten the branch before merging it. What this run found there is still not late work.
    after = workspace.state.built_on or store.git("merge-base", tip, merged).checked("find the late work").strip()
    replanted = replant(workspace, tip, onto=base_commit(workspace), after=after)
    if not replanted:
        notes.add_concern(f"The work made after {pull.url} was merged conflicts with `{pull.base}`.")

    taken = {*store.refs(), *(f"refs/heads/{each.head}" for each in item.pulls)}
    name = next(f"{pull.head}-{n}" for n in count(2) if f"refs/heads/{pull.head}-{n}" not in taken)
    workspace.shell('git branch -M "$1"', name).checked("name the new branch")
    with workspace.editing() as state:
        state.aside = [*state.aside, after]
        state.branch = state.local = name
        state.upstream = f"refs/heads/{name}"
        state.fork = state.pushed = state.built_on = None
    return replanted or tip
