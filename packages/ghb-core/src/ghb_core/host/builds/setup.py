"""Give a workspace what its build needs."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from ghb_core.host.builds.caches import Caches
from ghb_core.host.builds.supervisor import Cut, Supervisor, shell_argv
from ghb_core.host.work import leftovers
from ghb_core.host.workspace import Workspace


class SetUp(NamedTuple):
    command: str = ""  # Empty if there is nothing to set up.
    is_detected: bool = False
    is_reused: bool = False  # It came from the kept copy.
    variables: Mapping[str, str] = {}  # The supervisor gives these to every later command in the workspace.
    failure: str | None = None  # Why it failed, such as "exit status 1". The log has its output.
    stop: Cut | None = None  # The run was told to stop, which says nothing about the set-up.


def set_up(supervisor: Supervisor, workspace: Workspace, log: Path) -> SetUp:
    command = workspace.config.setup
    if not command or workspace.state.set_up == command:
        return SetUp(command)
    nested = leftovers.commit(workspace, "before setup").nested
    workspace.begin_scratch(nested)
    is_base = workspace.state.untouched and not workspace.is_temporary
    env = supervisor.owners_variables(with_logins=not is_base)
    ended = supervisor.run(workspace, shell_argv(command), log, env=env, caches=Caches.BASE_SETUP if is_base else None)
    if ended.cut or ended.exit_code:
        workspace.drop_scratch()
        if ended.was_stopped:
            return SetUp(command, stop=ended.cut)
        return SetUp(command, failure=ended.cut.reason if ended.cut else f"exit status {ended.exit_code}")
    made = [path for path in workspace.untracked() if path not in nested]
    patterns = "".join("/" + re.sub(r"[\\*?\[ ]", r"\\\g<0>", path) + "\n" for path in made if "\n" not in path)
    workspace.shell("mkdir -p .git/info; cat >> .git/info/exclude", stdin=patterns).checked("ignore what setup made")
    workspace.drop_scratch(keep_directories=True)
    ignored = workspace.untracked("--ignored", "--directory", "--no-empty-directory")
    with workspace.editing() as state:
        state.set_up, state.made = command, ignored[:1000]
    return SetUp(command)
