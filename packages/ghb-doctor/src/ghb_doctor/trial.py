"""Start an agent's CLI as a run would: in the sandbox, with its copied settings and its variables."""

import copy
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

from ghb_core.agents.interface import Provider
from ghb_core.base import files, ids, paths
from ghb_core.base.command import Done, run_command
from ghb_core.base.errors import GhbError
from ghb_core.config.schema import Config, SandboxConfig
from ghb_core.host import extensions, sandbox
from ghb_core.host.cli_home import CliHome
from ghb_core.host.extensions import Unusable
from ghb_core.host.sandbox import Mount
from ghb_core.host.workspace import Workspace

ANSWER_SECONDS = 30


class Trial(NamedTuple):
    provider: Provider
    workspace: Workspace
    mounts: list[Mount]
    unusable: list[Unusable]

    @property
    def is_sandboxed(self) -> bool:
        return self.workspace.config.sandbox.mode != "none"

    def run(self, *arguments: str) -> Done:
        command = [*(self.provider.program() or []), *arguments]
        try:
            argv, env = self.workspace.command(command, env=self.provider.environment(), mounts=self.mounts)
            return run_command(argv, env, cwd=self.workspace.path, timeout=ANSWER_SECONDS)
        except (GhbError, OSError) as error:
            return Done(False, "", str(error))


@contextmanager
def prepared(config: Config, provider: Provider) -> Iterator[Trial]:
    """The workspace is empty, so no checkout's settings load. Without a working sandbox, the CLI runs outside."""
    try:
        sandbox.require(config)
    except GhbError:  # Another check reports that.
        config = copy.copy(config)
        config.sandbox = SandboxConfig()
        config.sandbox.mode = "none"
    workspace = Workspace(config, "ghb/doctor", paths.CHECKOUTS.path / ids.new_id(), is_temporary=True)
    workspace.path.mkdir(parents=True)
    with ExitStack() as stack:
        stack.callback(files.delete_tree, workspace.directory)
        if config.sandbox.mode == "none":
            yield Trial(provider, workspace, [], [])
            return
        home = stack.enter_context(CliHome(config, provider, workspace.directory).filled())
        scripts, unusable = extensions.prepare(workspace, provider.extensions(), provider.environment(), home)
        yield Trial(provider, workspace, [*home, *scripts], unusable)
