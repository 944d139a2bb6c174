"""Ask git what a workspace holds beside its branch."""

from collections import defaultdict
from collections.abc import Sequence

from ghb_core.base.errors import GhbError
from ghb_core.host.work import leftovers
from ghb_core.host.work.leftovers import STATUS
from ghb_core.host.workspace import Workspace
from ghb_core.model import file_kinds, findings, inspection
from ghb_core.model.findings import Effect, Finding, Flaw
from ghb_core.model.inspection import Surroundings

# The arguments are commits that are safe although they are not on the branch.
# Each part of the output begins with its name behind a slash, as no path does.
_LOOK = f"""
set -f
part() {{ printf '/%s\\0' "$1"; }}
found() {{ printf '%s %s %s\\0' "$1" "$2" "$3"; }}
nothing=$(git hash-object -t tree /dev/null)
# Whether going from $2 to $1 changes something that the branch lacks. If not, $1 is only a backup.
adds_work() {{
  ! git diff-tree -r --quiet "$2" "$1" &&
    ! git diff-tree -p --binary "$2" "$1" | git apply --cached --reverse --check 2>/dev/null &&
    ! git log -1000 --format=%T HEAD | grep -q "$(git rev-parse "$1^{{tree}}")"
}}
has_own_work() {{ echo "$own" | grep -q "$1" && adds_work "$1" "$(git merge-base HEAD "$1" || echo "$nothing")"; }}

part status; {STATUS}
part ignored; git ls-files -z --others --ignored --exclude-standard --directory --no-empty-directory
part unpushed; git rev-list -1 HEAD --not --remotes "$@" | tr '\\n' '\\0'

worktrees=$(git worktree list --porcelain | sed -n -e 's/^worktree //p' -e 's/^HEAD //p' | tail -n +3)
part worktrees; echo "$worktrees" | sed -n "s|^$(pwd -P)/||p" | tr '\\n' '\\0'

part found
tips="--branches --tags --glob=refs/ghb/kept $(echo "$worktrees" | grep -v -e '^/' -e '^0*$' || :)"
own=$(git rev-list $tips --not HEAD --remotes "$@")
if [ -n "$own" ]; then
  own=$(git ls-remote --tags origin | sed 's/^/^/; s/\t.*//' | git rev-list --stdin $tips --not HEAD --remotes "$@")
fi
[ -z "$own" ] || git for-each-ref --format='%(refname:short) %(*objectname) %(objectname)' \
  refs/heads refs/tags refs/ghb/kept | while read -r name commit _; do
  # A branch that has not moved since it was copied from GitHub holds nothing of the agent's.
  last_move=$(git reflog -1 --format=%gs "$name" -- 2>/dev/null) || :
  case $last_move in clone:* | "branch: Created from "*origin/*) continue ;; esac
  ! has_own_work "$commit" || found other-branch "$commit" "$name"
done
[ -z "$worktrees" ] || echo "$worktrees" | while read -r path && read -r commit; do
  is_detached() {{ [ -z "$(git branch --points-at "$commit" --format='%(refname)' | grep ^refs/)" ]; }}
  if [ -n "$(git -C "$path" status --porcelain 2>/dev/null)" ] || {{ is_detached && has_own_work "$commit"; }}; then
    found worktree "$commit" "${{path#"$(pwd -P)/"}}"
  fi
done
[ ! -e .git/logs/refs/stash ] || git stash list --format='%H %gs' | while read -r commit title; do
  new_files=$(git rev-parse -q --verify "$commit^3") || new_files=$nothing
  if adds_work "$commit" "$commit^1" || adds_work "$new_files" "$nothing"; then found stash "$commit" "$title"; fi
done
# Git quotes an odd name in this list, and `--stdin-paths` reads it in that form.
git ls-files -v --stage | sed -n 's/^[a-zS] [0-9]* //p' | while IFS= read -r entry; do
  staged=${{entry%% *}} path=${{entry#*\t}}
  blob=$(printf '%s\\n' "$path" | git hash-object --stdin-paths 2>/dev/null) || continue
  [ "$blob" = "$staged" ] || found hidden-edit "$blob" "$path"
done
in_submodules '
  [ -z "$(git rev-list -1 HEAD --not --remotes --tags)" ] || printf "unpushable - %s\\0" "$displaypath"
  [ -z "$(git status --porcelain)" ] || printf "submodule-edit - %s\\0" "$displaypath"'
"""
_LIST_IGNORED = """
printf '/tracked\\0'; git ls-files -z
printf '/files\\0'; xargs -0 git --literal-pathspecs ls-files -z --others --ignored --exclude-standard --
"""


def look(workspace: Workspace, *also_safe: str) -> Surroundings:
    return _look(workspace, also_safe)[0]


def unpushed_work(workspace: Workspace) -> list[str]:
    """Sentences that name whatever exists only in this workspace. It may be deleted if there are none."""
    if workspace.state.read_only:
        return []
    try:
        surroundings, has_commits = _look(workspace, ())
    except GhbError as error:
        return [str(error)]
    found = [each for each in inspection.beside_the_branch(surroundings) if each.rule.effect != Effect.NOTE]
    return [*(["Its branch has commits that are not pushed."] if has_commits else []), *findings.sentences(found)]


def _look(workspace: Workspace, also_safe: Sequence[str]) -> tuple[Surroundings, bool]:
    """The surroundings, and whether the branch itself has unpushed commits."""
    state = workspace.state
    safe = filter(None, [state.pushed, *state.aside, *also_safe])
    parts = _parts(workspace.shell(_LOOK, *safe).checked("look through the workspace"))
    surroundings = Surroundings(
        leftovers=leftovers.parse_status(workspace, parts["status"]),
        worktrees=parts["worktrees"],
        out_of_sight=list(map(_finding, parts["found"])),
    )
    litter = file_kinds.litter_roots(parts["ignored"])
    ignored = [top for top in parts["ignored"] if top not in litter and top not in state.made]
    if ignored:
        surroundings = _with_ignored(workspace, surroundings, ignored)
    return surroundings, bool(parts["unpushed"])


def _with_ignored(workspace: Workspace, surroundings: Surroundings, tops: list[str]) -> Surroundings:
    listed = _parts(workspace.shell(_LIST_IGNORED, stdin="\0".join(tops)).checked("list the ignored files"))
    tracked = listed["tracked"]
    built = tuple(top for top in tops if top.endswith("/") and file_kinds.is_build_directory(top, tracked))
    ignored_files = [path for path in listed["files"] if not path.startswith(built)]
    return surroundings._replace(ignored=tops, ignored_files=ignored_files, tracked=tracked)


def _parts(output: str) -> dict[str, list[str]]:
    parts: dict[str, list[str]] = defaultdict(list)
    name = ""
    for entry in filter(None, output.split("\0")):
        if entry.startswith("/"):
            name = entry[1:]
        else:
            parts[name].append(entry)
    return parts


def _finding(entry: str) -> Finding:
    code, version, subject = entry.split(" ", 2)
    detail = "has commits that only this copy of the submodule holds" if code == Flaw.UNPUSHABLE else ""
    # A stash is known by its commit, since its place in the list changes.
    identity = version if code == Flaw.STASH else f"{version} {subject}"
    return Finding(code=Flaw(code), subject=subject, detail=detail, version=identity)
