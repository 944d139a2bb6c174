"""Run a set-up's commands in a workspace, and leave the work there as it was."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ghb_core.base import files, hosts
from ghb_core.config.schema import Config
from ghb_core.host import sandbox, toolchains
from ghb_core.host.builds.caches import Caches
from ghb_core.host.builds.plan import Plan, is_missing
from ghb_core.host.builds.supervisor import Cut, Supervisor, login_variables, shell_argv
from ghb_core.host.workspace import Workspace
from ghb_core.model import setup_output
from ghb_core.model.ecosystems import Step

MAX_VARIABLES_BYTES = 100_000
_RESERVED_PREFIXES = ("GHB_", "ANTHROPIC_", "CLAUDE_", "OPENAI_", "CODEX_", "CURSOR_")


class Installed(NamedTuple):
    variables: Mapping[str, str] = {}
    failure: str | None = None
    stop: Cut | None = None


def install(supervisor: Supervisor, workspace: Workspace, plan: Plan, log: Path, caches: Caches | None) -> Installed:
    """A step that fails leaves no files, and the others still run. The log ends with the failures' output."""
    handover, step_log = workspace.directory / "setup.env", workspace.directory / "setup-step.log"
    files.write_text(handover, "")
    with workspace.editing() as state:
        state.set_up, state.variables, state.python_environment = None, {}, None
    failures, passed_output, failed_output = [], "", ""
    for step in plan.steps:
        if is_missing(step):
            failures.append(f"`{step.tool}` is not installed, or is not on PATH")
            continue
        result = _run_step(supervisor, workspace, step, handover, step_log, caches)
        if result.stop:
            return result
        output = files.text_or_nothing(str(step_log))
        if result.failure:
            failures.append(result.failure)
            failed_output += output
        else:
            passed_output += output
    handed = setup_output.variables(files.tail(handover, MAX_VARIABLES_BYTES))
    refused = [name for name in handed if _is_reserved(workspace.config, name)]
    notes = "".join(f"ghb: $GHB_ENV cannot set {name}\n" for name in refused)
    files.write_text(log, notes + passed_output + failed_output)
    return Installed(
        {name: value for name, value in handed.items() if name not in refused}, "; ".join(failures) or None
    )


def _run_step(
    supervisor: Supervisor, workspace: Workspace, step: Step, handover: Path, log: Path, caches: Caches | None
) -> Installed:
    before = workspace.begin_scratch()
    env = supervisor.owners_variables(with_logins=False) | {"GHB_ENV": str(handover)}
    mounts = sandbox.shown([handover], writable=True)
    ended = supervisor.run(workspace, shell_argv(step.command), log, env=env, mounts=mounts, caches=caches)
    if ended.cut or ended.exit_code:
        workspace.drop_scratch()
        if ended.was_stopped:
            return Installed(stop=ended.cut)
        return Installed(failure=ended.cut.reason if ended.cut else f"exit status {ended.exit_code}")
    _ignore_new_files(workspace, set(before))
    workspace.drop_scratch(keep_directories=True)
    return Installed()


def _ignore_new_files(workspace: Workspace, before: set[str]) -> None:
    """What setup made must stay for the agent, and stay out of every commit."""
    made = [path for path in workspace.untracked() if path not in before]
    if not made:
        return
    directories = set(workspace.untracked("--directory")) - before
    tracked = workspace.shell("git ls-files -z").checked("list the files").split("\0")
    patterns = setup_output.ignore_patterns(made, directories, [*tracked, *before])
    rules = "".join(f"{pattern}\n" for pattern in patterns)
    workspace.shell("mkdir -p .git/info; cat >>.git/info/exclude", stdin=rules).checked("ignore what setup made")


def _is_reserved(config: Config, name: str) -> bool:
    """Tokens, proxies, and whatever decides a CLI's login or where it sends that."""
    is_listed = name in ("HOME", *hosts.TOKEN_VARIABLES, *toolchains.PROXY_VARIABLES)
    return is_listed or name.startswith((*_RESERVED_PREFIXES, *login_variables(config)))


def python_environment(workspace: Workspace, made: Sequence[str]) -> str | None:
    found = [top.rstrip("/") for top in made if os.path.lexists(workspace.path / top / "pyvenv.cfg")]
    return min(found, key=lambda top: top.count("/"), default=None)
