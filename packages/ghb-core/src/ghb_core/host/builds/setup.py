"""Give a workspace the set-up that its tree calls for: from the kept copy where that fits, or else by running it."""

import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from ghb_core.host.builds import caches, kept
from ghb_core.host.builds.caches import Caches
from ghb_core.host.builds.installing import Installed, install, python_environment
from ghb_core.host.builds.kept import Kept
from ghb_core.host.builds.plan import Plan, plan_for, steps_for
from ghb_core.host.builds.supervisor import Cut, Supervisor
from ghb_core.host.work.bundle import bring_to_store
from ghb_core.host.workspace import Workspace

DEFAULT_BRANCH = "HEAD"  # In the store.
MAX_MADE = 1000


class SetUp(NamedTuple):
    command: str = ""  # Empty if there is nothing to set up.
    is_detected: bool = False
    variables: Mapping[str, str] = {}  # The supervisor gives these to every later command in the workspace.
    failure: str | None = None  # Why it failed, such as "exit status 1". The log has its output.
    stop: Cut | None = None  # The run was told to stop, which says nothing about the set-up.


def set_up(supervisor: Supervisor, workspace: Workspace, log: Path) -> SetUp:
    plan = _plan_of(workspace)
    if not plan:
        return SetUp()
    state = workspace.state
    # Release 0.1.0 recorded no key.
    if state.set_up == plan.command and state.set_up_key in (plan.key, None):
        return SetUp(plan.command, plan.is_detected, variables=workspace.handed_variables())

    ignored_before = set(_ignored_tops(workspace)) - set(state.made)
    installed = _provide(supervisor, workspace, plan, log)
    made = [top for top in _ignored_tops(workspace) if top not in ignored_before]
    with workspace.editing() as state:
        state.set_up = None if installed.failure or installed.stop else plan.command
        state.set_up_key, state.made = plan.key, made[:MAX_MADE]
        state.variables, state.python_environment = installed.variables, python_environment(workspace, made)
    variables = workspace.handed_variables()
    return SetUp(plan.command, plan.is_detected, variables, installed.failure, installed.stop)


def _plan_of(workspace: Workspace) -> Plan | None:
    """A repository that has nothing to set up costs no command in the sandbox."""
    config, store = workspace.config, workspace.store
    start = workspace.state.start
    bring_to_store(workspace, start)  # It may be a commit that was never pushed.
    if not any(steps_for(config, store, revision) for revision in (start, DEFAULT_BRANCH)):
        return None
    head = workspace.shell("git rev-parse HEAD").checked("read HEAD").strip()
    bring_to_store(workspace, head)
    return plan_for(config, store, head)


def _provide(supervisor: Supervisor, workspace: Workspace, plan: Plan, log: Path) -> Installed:
    if workspace.config.sandbox.mode == "none":
        return install(supervisor, workspace, plan, log, None)
    can_copy = plan.is_reusable and workspace.is_at_fixed_path
    if not can_copy and workspace.state.untouched and not workspace.is_temporary:
        installed = install(supervisor, workspace, plan, log, Caches.BASE_SETUP)
        caches.warm(workspace)
        return installed

    # The default branch's set-up always comes first, since only it can teach ghb the hosts that the build needs.
    base = plan_for(workspace.config, workspace.store, DEFAULT_BRANCH)
    found = kept.find_or_build(supervisor, workspace.repo, base, log) if base else None
    if isinstance(found, Installed) and (found.stop or (base and base.commit == plan.commit)):
        return found
    caches.warm(workspace)
    is_same = base is not None and base.key == plan.key
    if can_copy and is_same and isinstance(found, Kept) and found.fits(plan.commit, workspace):
        found.copy_to(workspace)
        shutil.copyfile(found.log, log)
        return Installed(found.contents.variables, found.contents.failure)
    return install(supervisor, workspace, plan, log, None)


def _ignored_tops(workspace: Workspace) -> list[str]:
    return workspace.untracked("--ignored", "--directory", "--no-empty-directory")
