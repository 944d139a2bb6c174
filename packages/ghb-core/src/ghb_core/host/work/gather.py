"""Bring an agent's commits onto the item's branch, wherever in the workspace it made them."""

from typing import NamedTuple

from ghb_core.host.workspace import Workspace

# Arguments: the branch, its base, the commit that the run started from, the other branches' commits that an earlier
# inspection has named, and then the commits that are safe although they are not on the branch.
# Prints one fact a line.
_GATHER = """
name=$1 branch=refs/heads/$1 base=$2 start=$3 named=$4; shift 4
aside="$*" left=$(git rev-parse HEAD)
own() { git rev-list "$@" --not "$branch" --remotes $aside; }

is_on_base() { [ "$(own --count "$1")" = "$(git rev-list --count "$1" --not "$branch" "$base")" ]; }
if [ "$(git symbolic-ref -q HEAD)" != "$branch" ]; then
  # Half a rebase lacks the later commits, so merging it could bring back what they removed. Keep it beside the branch.
  was_rebasing=$(cat .git/rebase-merge/head-name .git/rebase-apply/head-name 2>/dev/null | grep -Fx "$branch") || :
  git rebase --quit 2>/dev/null || :
  if [ -n "$was_rebasing" ]; then
    git update-ref "refs/ghb/kept/$left" "$left"
    left=$(git rev-parse "$branch")
  fi
  git rev-parse -q --verify "$branch" >/dev/null || git update-ref "$branch" "$start"
  aside="$aside $(git ls-remote --tags origin | cut -f1)"
  # Where the branch only has to catch up, move it without touching the files, some of which may be uncommitted.
  if [ -n "$(own -1 "$left")" ] && git merge-base --is-ancestor "$branch" "$left" && is_on_base "$left"; then
    git update-ref "$branch" "$left"
  else
    git checkout -q --merge --detach "$branch"
  fi
  git symbolic-ref HEAD "$branch"
fi
others=''
[ -z "$(own -1 --branches)" ] || for ref in $(git for-each-ref --format='%(refname)' refs/heads); do
  [ -z "$(own -1 --ignore-missing "$ref" "^$left" $(for each in $named; do echo "^$each"; done))" ] ||
    others="$others $ref"
done
set -f; set -- $others
# Another branch may be a backup or a dead end. It is the agent's work only if there is no other.
if [ $# = 1 ] && [ -z "$(own -1 "$left")" ] && [ "$(git rev-parse HEAD)" = "$start" ]; then
  left=$(git rev-parse "$1")
fi

if [ -n "$(own -1 "$left")" ]; then
  if is_on_base "$left"; then
    try_merge "$left" "Merge the agent's work into $name" || stray=$left
  else  # It was made on top of an unrelated branch, which must not come along.
    own --reverse --no-merges "$left" | git cherry-pick --stdin --keep-redundant-commits >&2 ||
      { git cherry-pick --abort; stray=$left; }
  fi
  [ -z "$stray" ] || { git update-ref "refs/ghb/kept/$stray" "$stray"; echo "stray $stray"; }
  [ -n "$stray" ] || echo "taken $left"
fi

echo "tip $(git rev-parse HEAD)"
"""


class Gathered(NamedTuple):
    tip: str
    stray: str | None  # Commits that the agent made off the branch, and that conflict with it.


def onto_branch(workspace: Workspace, base: str) -> Gathered:
    state = workspace.state
    done = workspace.shell(_GATHER, state.local, base, state.start, " ".join(state.other_branches), *state.aside)
    found = dict(line.partition(" ")[::2] for line in done.checked("gather the agent's work").splitlines())
    if "taken" in found:
        with workspace.editing() as state:
            state.aside = [*state.aside, found["taken"]]
    return Gathered(found["tip"], found.get("stray"))
