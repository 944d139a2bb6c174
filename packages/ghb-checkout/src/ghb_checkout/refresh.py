"""Bring an earlier clone up to date without losing anything in it."""

from contextlib import suppress

from ghb_core.base.errors import NeedsPersonError
from ghb_core.host.work import leftovers, straighten
from ghb_core.host.work.bundle import bring_to_store
from ghb_core.host.workspace import Workspace

# Arguments: the branch and its base. Prints HEAD's commit, where the clone had the base, and `astray` off the branch.
# A local copy of another branch follows the original even through a force-push, or it would pass for the agent's work.
_FETCH = """
git rev-parse HEAD
git rev-parse -q --verify "$GHB_BASE" || echo unknown
[ "$(git symbolic-ref -q HEAD)" = "refs/heads/$1" ] || echo astray
copies=$(git for-each-ref --format='%(refname:strip=2)' refs/heads | while read -r name; do
  if git merge-base --is-ancestor "refs/heads/$name" "refs/remotes/origin/$name" 2>/dev/null; then echo "$name"; fi
done)
git fetch -q --prune --tags --force --no-recurse-submodules origin
for name in $copies; do
  [ "$name" = "$1" ] || git branch -q -f "$name" "refs/remotes/origin/$name" >/dev/null 2>&1 || :
done
git fetch -q --no-recurse-submodules origin "$2:$2" 2>/dev/null || :
"""
# Arguments: the branch, its commit on GitHub, and the pushed commit that the clone is built on, if any.
_FOLLOW_BRANCH = """
if [ -n "$3" ] && ! git merge-base --is-ancestor "$3" "$2"; then
  if ! try_rebase "$3" "$2"; then
    git update-ref "refs/ghb/kept/$(git rev-parse HEAD)" HEAD
    git stash -q
    git reset -q --hard "$2"
  fi
elif ! git merge-base --is-ancestor "$2" HEAD; then
  try_merge "$2" "Merge the remote branch $1" || :
fi
git rev-parse HEAD
"""


def refresh(workspace: Workspace, pushed_before: str | None) -> None:
    state = workspace.state
    if state.pushed != pushed_before or state.behind:
        # What an inspection has left to the agent, such as a heap of scratch files, must stay uncommitted here too.
        was_inspected = not state.unsaved or bool(state.refused)
        leftovers.commit(workspace, "from an earlier run", is_finished=was_inspected)
    fetched = workspace.shell(_FETCH, state.local, state.base).checked(f"update the workspace {workspace.path}")
    tip, base_before, *astray = fetched.split()
    with workspace.editing() as state:
        # Release 0.1.0 recorded neither of these.
        if not state.has("built_on") and not state.behind:
            state.built_on = pushed_before
        if not state.bases:
            state.bases = [base_before]
    note_base(workspace)

    # A run that was killed on another branch resumes there, and ghb-salvage gathers its work.
    if not astray:
        bring_to_store(workspace, tip)
        tip = _follow_base(workspace, _follow_branch(workspace, tip))
    with workspace.editing() as state:
        state.start = tip
        state.behind = not astray and state.pushed is not None and state.built_on != state.pushed
        state.untouched = state.untouched and not state.pushed


def note_base(workspace: Workspace) -> None:
    """Record where the base is now, and keep every earlier place that it no longer contains."""
    store, base = workspace.store, straighten.base_commit(workspace)
    with workspace.editing() as state:
        replaced = [each for each in state.bases if not store.contains(base, each)]
        state.bases = [base, *(each for each in replaced if store.git("cat-file", "-e", each).ok)]


def _follow_branch(workspace: Workspace, tip: str) -> str:
    """Take in what others have pushed. An interrupted run's rewrite goes on top first, or a merge would undo it."""
    state = workspace.state
    if not state.pushed or state.pushed == state.built_on:
        return tip
    try:
        straighten.keep_pushed_commits(workspace, tip)
    except NeedsPersonError:
        return tip  # The agent must mend this first, and ghb-salvage says how if it does not.
    done = workspace.shell(_FOLLOW_BRANCH, state.local, state.pushed, state.built_on or "")
    tip = done.checked(f"update the workspace {workspace.path}").split()[-1]
    bring_to_store(workspace, tip)
    if workspace.store.contains(tip, state.pushed):
        with workspace.editing() as state:
            state.built_on = state.pushed
    return tip


def _follow_base(workspace: Workspace, tip: str) -> str:
    """Start a branch with no commits of its own from today's base, and take purged commits out of any other."""
    store, state = workspace.store, workspace.state
    base = straighten.base_commit(workspace)
    own = store.git("rev-list", "-1", tip, *filter(None, [state.pushed]), "--not", *state.bases).checked("list commits")
    if own:
        # What cannot be straightened now is left for the agent. ghb-salvage tries again before it pushes.
        with suppress(NeedsPersonError):
            return straighten.straighten(workspace, tip)
        return workspace.shell("git rev-parse HEAD").checked("read HEAD").strip()
    # `--keep` refuses to overwrite uncommitted work.
    if tip == base or not workspace.shell('git reset -q --keep "$1"', base).ok:
        return tip
    with workspace.editing() as state:
        state.set_up = None  # The new base may need other dependencies.
    return base
