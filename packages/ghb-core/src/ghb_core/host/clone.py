"""Make a workspace's clone."""

import os
from pathlib import Path

from ghb_core.base import files, git, paths
from ghb_core.base.command import run_command
from ghb_core.base.files import delete_tree
from ghb_core.host.workspace import Workspace

_CREATE = """
set -e
git clone -q --shared --no-checkout --template= -c remote.origin.pushurl=/ghb-does-the-pushing \
  -c "user.name=$5" -c "user.email=$6" -c commit.gpgSign=false -c "core.symlinks=$8" -- "$1" "$2"
cd "$2"
git update-ref "refs/heads/$3" "$4"
git symbolic-ref HEAD "refs/heads/$3"
git config "branch.$3.remote" origin
git config "branch.$3.merge" "$7"
# A file committed with other line ends than its attributes ask for would look changed without anyone touching it.
git read-tree HEAD
mkdir -p .git/info
git -c core.quotePath=false grep --cached -lI "$(printf '\\r')" -- ':(attr:text)' ':(attr:eol=crlf)' ':(attr:eol=lf)' |
  sed 's/[][ *\\\\"]/?/g; s|.*|/& -text|' >.git/info/attributes
git reset -q --hard
"""


def create(workspace: Workspace, default: str, commit: str) -> None:
    """No agent has touched the clone yet, so this needs no sandbox. It appears only once it is whole."""
    store, aside = workspace.store, workspace.directory / "new"
    delete_tree(aside)
    files.write_text(store.path / "HEAD", f"ref: {default}\n")
    state = workspace.state
    owner = {} if state.read_only else _owner_settings(workspace)
    identity = owner if owner.keys() >= git.IDENTITY.keys() else git.IDENTITY
    # Without the owner's config no filter runs, so LFS files stay pointers.
    env = store.environment() | {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    env |= {"HOME": os.devnull, "XDG_CONFIG_HOME": os.devnull}  # Git 2.31 does not know GIT_CONFIG_GLOBAL.
    symlinks = "false" if state.read_only else "true"  # A stranger's link could lead anywhere.
    args = [str(store.path), str(aside), state.local, commit, identity["user.name"], identity["user.email"]]
    args += [state.upstream, symlinks]
    done = run_command(["/bin/sh", "-c", _CREATE, "sh", *args], env)
    if not done.ok:
        store.mend(done.err)  # For the next attempt.
    done.checked("make the workspace")
    ignored = Path(owner.get("core.excludesfile") or paths.config_dir().with_name("git") / "ignore").expanduser()
    has_rules = ignored.is_file() and not workspace.is_temporary
    files.write_text(aside / ".git/info/exclude", ignored.read_text(errors="replace") + "\n" if has_rules else "")
    with workspace.editing() as state:
        state.identity = {key: identity[key] for key in git.IDENTITY}
        state.start, state.behind = commit, False
        state.built_on = state.pushed
        state.set_up = state.refused = state.python_environment = None
        state.made, state.variables, state.is_movable = [], {}, True
        state.untouched = not state.foreign and not state.pushed
    aside.rename(workspace.path)


def _owner_settings(workspace: Workspace) -> dict[str, str]:
    """The current clone's own settings count only when it is the repository being served."""
    cwd = workspace.directory if workspace.config.repos else None
    pattern = r"^(user\.name|user\.email|core\.excludesfile)$"
    found = run_command(["git", "config", "-z", "--get-regexp", pattern], os.environ, cwd=cwd).out
    entries = (entry.partition("\n") for entry in found.split("\0"))
    return {key: value for key, _, value in entries if value}
