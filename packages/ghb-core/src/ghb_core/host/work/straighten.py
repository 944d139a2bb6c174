"""Give a workspace's branch a history that can be pushed: on top of what GitHub has, and with nothing purged in it."""

from ghb_core.base.errors import NeedsPersonError
from ghb_core.host.work.bundle import bring_to_store
from ghb_core.host.workspace import Workspace

# Arguments: the commit to move onto, and the commit that the work starts after.
# Replaying commits one by one would lose what was settled in a merge, so work with a merge in it becomes one commit.
_REPLANT = """
git fetch -q --no-recurse-submodules origin
tip=$(git rev-parse HEAD)
if [ -n "$(git rev-list -1 --merges "$2..HEAD")" ]; then
  git reset -q --soft "$(commit_as_one 'Carry the work over to the new base' "$2" -p "$2")"
fi
try_rebase "$2" "$1" || { git reset -q --soft "$tip"; exit 1; }
git rev-parse HEAD
"""
# Arguments: the pushed commit, then the commits that the base is or was at.
_ON_TOP = """
pushed=$1; shift
# If the pushed commits have more of the base than the agent's, its tree would undo that part of the base.
had=$(git merge-base "$pushed" "$1") || had=''
[ -z "$had" ] || git merge-base --is-ancestor "$had" HEAD || try_merge "$had" 'Merge the base'
parents="-p $pushed"
merged=$(git merge-base HEAD "$@") || merged=$pushed
git merge-base --is-ancestor "$merged" "$pushed" || parents="$parents -p $merged"
if [ "$parents" = "-p $pushed" ] && git diff --quiet --ignore-submodules=none "$pushed" HEAD --; then
  git reset -q --soft "$pushed"
else
  git reset -q --soft "$(commit_as_one 'Rework the commits that were pushed earlier' "$pushed" $parents)"
fi
git rev-parse HEAD
"""


def straighten(workspace: Workspace, tip: str) -> str:
    """The commit to publish instead of `tip`, where the workspace's branch is with everything committed.

    The workspace is moved to that commit, and the store has it.
    """
    bring_to_store(workspace, tip)
    if purged := last_purged(workspace, tip):
        require_clean_remote(workspace)
        base = base_commit(workspace)
        replanted = replant(workspace, tip, onto=base, after=purged)
        if not replanted:
            name = workspace.state.base_branch
            raise NeedsPersonError(
                f"it is built on commits that a force-push took out of {name}, and conflicts with {name} as it is now. "
                f"Resume the item to have the agent run `git rebase --onto origin/{name} {purged[:12]}` and resolve "
                "the conflicts, or do that by hand in the workspace"
            )
        tip = replanted
    return keep_pushed_commits(workspace, tip)


def base_commit(workspace: Workspace) -> str:
    """Where the store has the base now."""
    state = workspace.state
    return workspace.store.refs().get(state.base) or state.start


def last_purged(workspace: Workspace, commit: str) -> str | None:
    """The newest commit in `commit`'s history that a force-push has taken out of the base."""
    store, state = workspace.store, workspace.state
    base = store.refs().get(state.base)
    if not base:
        return None
    earlier = [each for each in state.bases if each != base]
    if not earlier:
        return None
    shared = store.git("merge-base", "--all", commit, *earlier).out.split()
    return next((each for each in shared if not store.contains(base, each)), None)


def require_clean_remote(workspace: Workspace) -> None:
    """Only a force-push could take purged commits out of the branch on GitHub, and ghb makes none."""
    state = workspace.state
    purged = last_purged(workspace, state.pushed) if state.pushed else None
    if purged:
        base = state.base_branch
        raise NeedsPersonError(
            f"the branch {state.branch} holds commits that a force-push took out of {base}, and merging it would "
            f"bring them back. Run `git rebase --onto origin/{base} {purged[:12]} {state.branch}` and force-push "
            "the branch, or delete the branch to start afresh; then resume the item"
        )


def replant(workspace: Workspace, tip: str, *, onto: str, after: str) -> str | None:
    """Move the work between `after` and `tip` onto another commit. On a conflict nothing changes, and this is None."""
    done = workspace.shell(_REPLANT, onto, after)
    return _replace(workspace, tip, done.out.strip()) if done.ok else None


def keep_pushed_commits(workspace: Workspace, tip: str) -> str:
    """If the agent has rewritten pushed commits, put its final tree on top of them as a new commit."""
    state = workspace.state
    if not state.built_on or workspace.store.contains(tip, state.built_on):
        return tip
    done = workspace.shell(_ON_TOP, state.built_on, base_commit(workspace), *state.bases)
    if not done.ok:
        name = state.base_branch
        raise NeedsPersonError(
            f"the agent rewrote pushed commits, and left out a merge of {name} that they hold. Resume the item to "
            f"have the agent run `git merge origin/{name}` and resolve the conflicts, or do that by hand"
        )
    return _replace(workspace, tip, done.out.strip())


def _replace(workspace: Workspace, old: str, new: str) -> str:
    """Note that `new` has the work of `old`, so that a backup of `old` does not count as unpushed work."""
    bring_to_store(workspace, new)
    with workspace.editing() as state:
        state.aside = [*state.aside, old]
    return new
