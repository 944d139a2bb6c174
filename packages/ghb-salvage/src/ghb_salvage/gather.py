"""Inside the workspace: commit what is left, and bring it onto the item's branch."""

from typing import NamedTuple

from ghb_core.base.errors import NeedsPersonError
from ghb_core.base.text import one_line
from ghb_core.host import leftovers
from ghb_core.host.workspace import Workspace

# Arguments: the branch, its base, the commit that the run started from, and commits pushed to side branches.
# Prints one fact a line.
_GATHER = """
name=$1 branch=refs/heads/$1 base=$2 start=$3; shift 3
aside="$*" left=$(git rev-parse HEAD)
own() { git rev-list "$@" --not "$branch" --remotes $aside; }

if [ "$(git symbolic-ref -q HEAD)" != "$branch" ]; then
  git rebase --quit 2>/dev/null || :
  git rev-parse -q --verify "$branch" >/dev/null || git update-ref "$branch" "$start"
  aside="$aside $(git ls-remote --tags origin | cut -f1)"
  git checkout -q --detach "$branch"
  git symbolic-ref HEAD "$branch"
fi
others=''
[ -z "$(own -1 --branches)" ] || for ref in $(git for-each-ref --format='%(refname)' refs/heads); do
  [ -z "$(own -1 "$ref" "^$left")" ] || others="$others $ref"
done
set -f; set -- $others
# Another branch may be a backup or a dead end. It is the agent's work only if there is no other.
if [ $# = 1 ] && [ -z "$(own -1 "$left")" ] && [ "$(git rev-parse HEAD)" = "$start" ]; then
  left=$(git rev-parse "$1"); set --
fi
[ $# = 0 ] || echo "branches $*"

if [ -n "$(own -1 "$left")" ]; then
  if [ "$(own --count "$left")" = "$(git rev-list --count "$left" --not "$branch" "$base")" ]; then
    try_merge "$left" "Merge the agent's work into $name" || stray=$left
  else  # It was made on top of an unrelated branch, which must not come along.
    own --reverse --no-merges "$left" | git cherry-pick --stdin --keep-redundant-commits >&2 ||
      { git cherry-pick --abort; stray=$left; }
  fi
  [ -z "$stray" ] || { git update-ref "refs/ghb/kept/$stray" "$stray"; echo "stray $stray"; }
  [ -n "$stray" ] || echo "taken $left"
fi
[ -z "$(git stash list)" ] || echo stash
[ -z "$(in_submodules 'git rev-list -1 HEAD --not --remotes --tags')" ] || echo submodule-commits
[ -z "$(in_submodules 'git status --porcelain --untracked-files=no')" ] || echo submodule-changes
echo "tip $(git rev-parse HEAD)"
"""
_KEPT = "is not pushed: it is kept in this item's workspace on the host."


class Gathered(NamedTuple):
    tip: str
    stray: str | None  # Commits that the agent made off the branch, and that conflict with it.
    taken: str | None  # Such commits that are on the branch now.
    was_unmerged: bool
    kept: list[str]  # What is not pushed, in words.


def onto_branch(workspace: Workspace, message: str, base: str) -> Gathered:
    left, state = leftovers.commit(workspace, message), workspace.state
    done = workspace.shell(_GATHER, state.local, base, state.start, *state.aside)
    found = dict(line.partition(" ")[::2] for line in done.checked("gather the agent's work").splitlines())
    if "submodule-commits" in found:
        raise NeedsPersonError(
            "the agent made commits inside a submodule, which ghb cannot push; push those by hand from the workspace"
        )
    concerns = {
        f"The nested git repository `{one_line(' '.join(left.nested))}` {_KEPT}": left.nested,
        f"Work on `{one_line(found.get('branches', '').replace('refs/heads/', ''))}` {_KEPT}": "branches" in found,
        f"What the agent stashed {_KEPT}": "stash" in found,
        f"A change inside a submodule {_KEPT}": "submodule-changes" in found,
    }
    kept = [text for text, is_so in concerns.items() if is_so]
    return Gathered(found["tip"], found.get("stray"), found.get("taken"), left.was_unmerged, kept)
