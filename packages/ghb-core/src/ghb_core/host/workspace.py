"""An item's own clone. The agent controls all that is in it, so ghb only ever touches it from inside the sandbox."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from ghb_core.base import git, hosts, ids, paths, stored
from ghb_core.base.command import LONG, Done, run_command
from ghb_core.base.errors import UsageError
from ghb_core.base.files import delete_tree
from ghb_core.config.schema import Config
from ghb_core.host import disarming, processes, sandbox, view
from ghb_core.host.conversations import KeptConversations
from ghb_core.host.network.outlet import Outlet
from ghb_core.host.store import Store
from ghb_core.model.record import Record
from ghb_core.model.state import Scratch, WorkspaceState

# Shell functions for the scripts that run in a workspace.
_LIBRARY = """
set -e
# Print --signoff if the branch's own commits, or those of $1, are signed off. With none, go by the base's last five.
sign_off() (
  signers() { git log --no-merges --format='%(trailers:key=Signed-off-by,separator=%x20)' "$@" -- 2>/dev/null; }
  if [ -n "$(git rev-list -1 --no-merges HEAD "$@" --not "$GHB_BASE" -- 2>/dev/null)" ]; then
    if signers HEAD "$@" --not "$GHB_BASE" | grep -q .; then echo --signoff; fi
  elif ! signers -5 HEAD | grep -q '^$'; then
    echo --signoff
  fi
)
try_merge() {
  git merge -q --no-edit --no-verify $(sign_off "$1") -m "$2" "$1" >&2 || { git merge --abort 2>/dev/null; false; }
}
# After a person has rewritten the branch from $1 to $2, keep only the commits made since $1.
try_rebase() { git rebase -q --onto "$2" "$1" >&2 || { git rebase --abort 2>/dev/null; false; }; }
# Make a commit of HEAD's tree, and print it. $1 is its subject, its body lists the commits after $2, and the rest are
# the options that name its parents.
commit_as_one() (
  subject=$1 after=$2; shift 2
  {
    echo "$subject"; echo
    git log --reverse --no-merges --format='- %s' HEAD --not "$after" "$GHB_BASE" --
    [ -z "$(sign_off "$after")" ] || { echo; echo "Signed-off-by: $GIT_COMMITTER_NAME <$GIT_COMMITTER_EMAIL>"; }
  } | git stripspace | git commit-tree "$@" 'HEAD^{tree}'
)
# Print each submodule's path. A pointer with no entry in .gitmodules is left out, since `git submodule` fails on it.
submodules() {
  [ ! -f .gitmodules ] || git ls-files -s | grep '^160000' | cut -f2- | while IFS= read -r path; do
    if git config -f .gitmodules --fixed-value --get-regexp '[.]path$' "$path" >/dev/null; then
      printf '%s\\n' "$path"
    fi
  done
}
# Run the script $1 in each submodule that is checked out, at any depth, with its path from the top in $displaypath.
in_submodules() {
  submodules | while IFS= read -r path; do
    [ ! -e "$path/.git" ] || (
      cd "./$path"
      export displaypath="${displaypath:+$displaypath/}$path"
      (eval "$1") </dev/null
      in_submodules "$1"
    )
  done
}
"""
_MEND = """
find .git -name '*.lock' -type f -exec rm -f {} +
git ls-files >/dev/null 2>&1 || { rm -f .git/index; git read-tree HEAD; }
"""
# These two work on a copy of the index, so that staged changes and an unfinished merge stay as they are.
_ON_SPARE_INDEX = """
cp -p .git/index .git/ghb-index
export GIT_INDEX_FILE=.git/ghb-index
trap 'rm -f .git/ghb-index' EXIT
git add --update
"""
_NOTE_TREE = f"{_ON_SPARE_INDEX} git rev-parse HEAD; git write-tree"
# Arguments: the commit and the tree that were noted, and "keep" to accept commits made since.
_RESTORE_TREE = f"""
tree=$2
if [ "$(git rev-parse HEAD)" != "$1" ]; then
  if [ "$3" = keep ]; then tree=HEAD; else git reset -q "$1"; fi
fi
({_ON_SPARE_INDEX} git read-tree --reset -u "$tree")
# What the set-up staged is no longer among the files, and leaves the index too.
git diff -z --name-only --no-renames --diff-filter=A --cached "$tree" |
  xargs -0 -r git --literal-pathspecs rm -q --cached -f --
"""


class Workspace:
    """Its directory holds the clone in `work`, the state in `facts.json`, and any unreported run in `result.json`."""

    def __init__(self, config: Config, repo: str, directory: Path, *, is_temporary: bool = False) -> None:
        self.config, self.repo, self.directory = config, repo, directory
        self.is_temporary = is_temporary  # It is a clean checkout, which no agent and no person works in.
        self.path = directory / "work"
        self.state_path = directory / "facts.json"
        self.result_path = directory / "result.json"
        self._disarmed_path = directory / "disarmed.json"
        self.store = Store(repo)

    @staticmethod
    def root(repo: str) -> Path:
        return paths.WORKSPACES.of(repo)

    @classmethod
    def for_branch(cls, config: Config, repo: str, key: int | str, branch: str) -> "Workspace":
        return cls(config, repo, cls.root(repo) / f"{key}-{ids.digest(branch)[:6]}")

    @classmethod
    def of(cls, record: Record, config: Config) -> "Workspace":
        if not record.workspace:
            raise UsageError("the record has no `workspace`; pipe it through ghb-checkout first")
        return cls(config, record.repo, cls.root(record.repo) / Path(record.workspace.path).parent.name)

    @classmethod
    def existing(cls, config: Config, repo: str, key: int | str) -> list["Workspace"]:
        """An item's workspaces, the last used first."""
        found = sorted(cls.root(repo).glob(f"{key}-*/facts.json"), key=lambda path: -path.stat().st_mtime)
        return [cls(config, repo, path.parent) for path in found]

    @classmethod
    def every(cls, config: Config) -> Iterator["Workspace"]:
        for directory in sorted((paths.WORKSPACES.path / hosts.web_host()).glob("*/*/*/")):
            repo = "/".join(directory.parts[-3:-1])
            yield cls(config.for_repo(repo), repo, directory)

    @property
    def key(self) -> str:
        return self.directory.name.partition("-")[0]

    @property
    def state(self) -> WorkspaceState:
        return stored.read(WorkspaceState, self.state_path)

    @contextmanager
    def editing(self) -> Iterator[WorkspaceState]:
        """Change the state. That needs no lock, since only the item's one run writes it."""
        state = self.state
        yield state
        stored.write(self.state_path, state)

    @property
    def is_at_fixed_path(self) -> bool:
        return self.state.is_movable and view.is_fixed_path_free(self.config)

    @property
    def seen_path(self) -> Path:
        """The clone's path for the commands that run in it."""
        return view.FIXED_PATH if self.is_at_fixed_path else self.path

    def handed_variables(self) -> dict[str, str]:
        """What the set-up handed on to later commands."""
        state = self.state
        variables = dict(state.variables)
        if state.python_environment:
            environment = self.seen_path / state.python_environment
            search_path = variables.get("PATH") or os.environ.get("PATH", os.defpath)
            variables |= {"VIRTUAL_ENV": str(environment), "PATH": f"{environment}/bin:{search_path}"}
        return variables

    def has_unpublished_work(self) -> bool:
        return self.result_path.exists() or self.state.unsaved

    def forget_conversations(self, pull: int | None = None) -> None:
        """The next run starts afresh. They are kept for ghb-attach, at most until the pull request `pull` closes."""
        sessions = self.state.sessions
        if not sessions or self.state.read_only:
            return
        KeptConversations(self.repo, self.key).take(self.directory, sessions, pull)
        with self.editing() as state:
            state.sessions = {}

    def command(
        self,
        argv: Sequence[str],
        *,
        env: Mapping[str, str],
        mounts: Iterable[sandbox.Mount] = (),
        way_out: Outlet | None = None,
        record_secrets: bool = True,
    ) -> tuple[list[str], dict[str, str]]:
        """The command line and environment that run `argv` here. Call `disarm` when the command has ended."""
        disarming.restore(self.path, self._disarmed_path)
        state = self.state
        stores = [Store(repo).path for repo in (self.repo, *state.stores)]
        return view.command(
            self.config,
            argv,
            self.path,
            env={**env, processes.MARK: str(self.path), "GIT_LFS_SKIP_SMUDGE": "1", "GIT_TERMINAL_PROMPT": "0"},
            mounts=[*sandbox.shown(filter(Path.exists, stores)), *mounts],
            seen_at=self.seen_path,
            writable=not state.read_only,
            way_out=way_out,
            record_secrets=record_secrets,
        )

    def disarm(self) -> None:
        """Make git safe for the owner to run here, until the next command. Without a sandbox, nothing is safe."""
        if self.config.sandbox.mode != "none" and not self.is_temporary and self.path.exists():
            disarming.disarm(self.path, self._disarmed_path)

    def shell(
        self,
        script: str,
        *args: str,
        stdin: str = "",
        stdout: IO[bytes] | None = None,
        mounts: Iterable[sandbox.Mount] = (),
        way_out: Outlet | None = None,
        timeout: float = LONG,
    ) -> Done:
        """Run ghb's own git commands, with no hooks. Commits carry the same identity as the agent's."""
        settings = git.HARMLESS | {"commit.gpgSign": "false", "gc.auto": "0", "maintenance.auto": "false"}
        env = git.config_variables(settings | {"protocol.file.allow": "always", "core.quotePath": "false"})
        env |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        env |= {"GIT_CEILING_DIRECTORIES": str(self.seen_path.parent)}
        state = self.state
        env |= {"GHB_BASE": f"refs/remotes/origin/{state.base_branch}"}
        identity = git.IDENTITY | dict(state.identity)
        for role in ("AUTHOR", "COMMITTER"):
            env |= {f"GIT_{role}_NAME": identity["user.name"], f"GIT_{role}_EMAIL": identity["user.email"]}
        argv = ["/bin/sh", "-c", _LIBRARY + script, "sh", *args]
        argv, env = self.command(argv, env=env, mounts=mounts, way_out=way_out, record_secrets=False)
        descriptors = [way_out.descriptor] if way_out else []
        done = run_command(argv, env, stdin=stdin, stdout=stdout, cwd=self.path, pass_fds=descriptors, timeout=timeout)
        self.disarm()
        return done

    def recover(self, *, in_any_case: bool = False) -> None:
        """Clear away what an interrupted run left behind, apart from its work."""
        if (in_any_case and self.path.exists()) or self.state.running:
            processes.end(self.path, grace=2)
            self.shell(_MEND)
            with self.editing() as state:
                state.running = False
        self.drop_scratch(keep_commits=True)  # After a crash, they may be the owner's.

    def untracked(self, *options: str) -> list[str]:
        """Files that git does not ignore, and nested repositories."""
        listed = self.shell('git ls-files -z -o --exclude-standard "$@"', *options).checked("list new files")
        return listed.split("\0")[:-1]

    def begin_scratch(self) -> list[str]:
        """Note how the workspace is, with its uncommitted work, before a set-up. Returns the untracked paths."""
        commit, tree = self.shell(_NOTE_TREE).checked("note the state of the files").split()
        before = [*self.untracked(), *self.untracked("--directory")]
        with self.editing() as state:
            state.scratch = Scratch(commit=commit, tree=tree, before=before)
        return before

    def drop_scratch(self, *, keep_commits: bool = False, keep_directories: bool = False) -> None:
        """Undo what a set-up wrote. Plain `git clean` would also take the empty directories that were there."""
        scratch = self.state.scratch
        if not scratch:
            return
        doing = "clean up after a set-up"
        tree = scratch.tree or scratch.commit
        self.shell(_RESTORE_TREE, scratch.commit, tree, "keep" if keep_commits else "").checked(doing)
        before = set(scratch.before)
        if made := [path for path in self.untracked() if path not in before]:
            self.shell("xargs -0 rm -rf --", stdin="\0".join(made)).checked(doing)
        directories = [] if keep_directories else self.untracked("--directory")
        if made := [path for path in directories if path not in before]:
            self.shell("xargs -0 git --literal-pathspecs clean -qfd --", stdin="\0".join(made)).checked(doing)
        with self.editing() as state:
            state.scratch = None

    def remove(self) -> None:
        """Renamed first, so that a crash cannot leave half a clone that looks like the agent's deletions."""
        self.forget_conversations()
        doomed = paths.TRASH.path / ids.new_id()
        doomed.parent.mkdir(exist_ok=True)
        self.directory.rename(doomed)
        delete_tree(doomed)
