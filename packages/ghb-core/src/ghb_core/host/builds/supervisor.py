"""Run one command in a workspace until it ends or must be ended. None of its processes outlives it."""

import os
import shutil
import subprocess
import time
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import IO, NamedTuple

from ghb_core.agents import providers
from ghb_core.base import times
from ghb_core.config.schema import Config
from ghb_core.host import processes, sandbox
from ghb_core.host.builds.caches import Caches, cache_mounts, usual_caches
from ghb_core.host.builds.lines import Lines
from ghb_core.host.builds.reach import Reach
from ghb_core.host.builds.size_limit import shorten
from ghb_core.host.claim import TOLD_TO_STOP, Claim
from ghb_core.host.network import outlet
from ghb_core.host.workspace import Workspace
from ghb_core.model.record import RunStatus

POLL = 0.2
GRACE = 10  # Seconds between SIGTERM and SIGKILL, unless the lease is too short for that.


class Cut(NamedTuple):
    """Why ghb ended a command."""

    status: RunStatus
    reason: str


class Ended(NamedTuple):
    exit_code: int
    cut: Cut | None

    @property
    def was_stopped(self) -> bool:
        """Whether a signal, a cancel or a lost lease ended it, which says nothing about the command."""
        return self.cut is not None and self.cut.status == RunStatus.STOPPED


class Supervisor:
    """Runs commands in any workspace of one repository. With a claim, it also ends them when the claim says so."""

    def __init__(self, reach: Reach, claim: Claim | None = None) -> None:
        self.reach, self.claim, self.config = reach, claim, reach.config
        self._signalled = False

    def ask_to_stop(self) -> None:
        self._signalled = True

    def stop_request(self, *, check_holder: bool = True) -> Cut | None:
        if self._signalled:
            return Cut(RunStatus.STOPPED, TOLD_TO_STOP)
        reason = self.claim.reason_to_stop(check_holder=check_holder) if self.claim else None
        return Cut(RunStatus.STOPPED, reason) if reason else None

    def owners_variables(self, *, with_logins: bool = True) -> dict[str, str]:
        """The variables that the config's `env` names."""
        withheld = () if with_logins else login_variables(self.config)
        names = [name for name in self.config.env if name in os.environ and not name.startswith(withheld)]
        return {name: os.environ[name] for name in names}

    def run(
        self,
        workspace: Workspace,
        argv: list[str],
        output: Path,
        *,
        env: Mapping[str, str],
        mounts: Iterable[sandbox.Mount] = (),
        stdin: Path | None = None,
        stderr: Path | None = None,
        on_line: Callable[[bytes], None] = lambda line: None,
        check: Callable[[float], Cut | None] = lambda silence: None,
        caches: Caches | None = None,
        timeout: float | None = None,
        pass_fds: Iterable[int] = (),
    ) -> Ended:
        """`check` gets the seconds since the last output, and may ask for the end.

        By default a clean checkout has throw-away caches, any other workspace has the agents', and the config gives
        the timeout. The command also gets the variables that the workspace's set-up handed on.
        """
        caches = caches or usual_caches(workspace)
        is_base_setup = caches == Caches.BASE_SETUP
        # Whether the holder lives is left to the first poll: loading the lock library would delay every start.
        if cut := self.stop_request(check_holder=False):
            output.touch()
            return Ended(-1, cut)
        with workspace.editing() as state:
            state.running = True
            state.untouched = state.untouched and is_base_setup
        env = {**env, **workspace.handed_variables()}
        gate = self.reach.for_base_setup() if is_base_setup else self.reach.for_agents_code()
        mounts = [*cache_mounts(workspace, caches), *mounts]
        written = [output, stderr] if stderr else [output]
        for path in written:
            path.write_bytes(b"")
        with (
            outlet.opened(gate) as way_out,
            (stdin or Path(os.devnull)).open("rb") as given,
            (stderr or Path(os.devnull)).open("ab") as errors,
            output.open("ab", buffering=0) as log,
        ):
            argv, variables = workspace.command(argv, env=env, mounts=mounts, way_out=way_out)
            with subprocess.Popen(
                argv,
                env=variables,
                pass_fds=[way_out.descriptor, *pass_fds],
                cwd=workspace.path,
                stdin=given,
                stdout=subprocess.PIPE,
                stderr=errors if stderr else subprocess.STDOUT,
                start_new_session=True,
            ) as process:
                assert process.stdout
                lines = Lines(process.stdout, log, on_line, hidden=_credentials(variables))
                try:
                    cut = self._follow(process, lines, errors, written, check, timeout or self.config.timeout)
                finally:
                    self._end(workspace, process)
                while lines.pump(0):
                    pass
                lines.finish()
        for path in written:
            shorten(path)
        workspace.disarm()
        with workspace.editing() as state:
            state.running = False
        return Ended(process.returncode, cut)

    def _follow(
        self,
        process: subprocess.Popen[bytes],
        lines: Lines,
        errors: IO[bytes],
        written: list[Path],
        check: Callable[[float], Cut | None],
        timeout: float,
    ) -> Cut | None:
        started = heard = polled = time.monotonic()
        error_bytes = 0
        while process.poll() is None:
            has_output = lines.pump(POLL)
            earlier_error_bytes, error_bytes = error_bytes, os.fstat(errors.fileno()).st_size
            if has_output or error_bytes != earlier_error_bytes:
                heard = time.monotonic()
            now = time.monotonic()
            if cut := check(now - heard):
                return cut
            if now - started > timeout:
                return Cut(RunStatus.TIMEOUT, f"it ran for the whole `timeout` of {times.spoken(timeout)}")
            if now - polled >= POLL:
                polled = now
                for path in written:
                    shorten(path)
                if cut := self.stop_request():
                    return cut
        return None

    def _end(self, workspace: Workspace, process: subprocess.Popen[bytes]) -> None:
        alive = process.poll() is None
        if alive or self.config.sandbox.mode == "none":  # A sandbox takes its processes with it.
            longest = min(GRACE, self.claim.terms.seconds / 10) if self.claim else GRACE
            grace = longest if alive else 1
            processes.end(workspace.path, process.pid if alive else None, grace=grace)


def shell_argv(command: str) -> list[str]:
    """The command line for a shell command of the owner's, which ends at its first failure."""
    return [shutil.which("bash") or "/bin/sh", "-ec", command]


def login_variables(config: Config) -> tuple[str, ...]:
    """How the names of the variables begin that give any provider its login."""
    every = [providers.get(config, name) for name in config.provider_names()]
    return tuple(name for provider in every for name in (*provider.login_variables, *provider.api_variables))


def _credentials(env: Mapping[str, str]) -> list[bytes]:
    return [os.fsencode(value) for name, value in env.items() if name.endswith(("TOKEN", "KEY")) and len(value) > 7]
