"""Run one command in the workspace until it ends or must be ended. None of its processes outlives it."""

import os
import subprocess
import time
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import IO, NamedTuple

from ghb_core.base import log, paths, times
from ghb_core.base.paths import Place
from ghb_core.host import processes, sandbox
from ghb_core.host.claim import TOLD_TO_STOP, Claim
from ghb_core.host.network import outlet
from ghb_core.host.workspace import Workspace
from ghb_core.model.record import RunStatus

from .lines import Lines
from .reach import Reach

POLL = 0.2
GRACE = 10  # Seconds between SIGTERM and SIGKILL, unless the lease is too short for that.
# Under the home directory. The sandbox has one private copy of each for every repository.
CACHES = (
    *(".cache", ".npm", ".yarn/berry", ".local/share/pnpm/store", ".bun/install/cache", ".cargo/registry"),
    *(".cargo/git", ".nuget/packages", ".gradle", ".m2/repository", ".ivy2", "go/pkg", ".pub-cache"),
)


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
    def __init__(self, workspace: Workspace, claim: Claim, reach: Reach) -> None:
        self.reach = reach
        self.workspace, self.claim, self.config = workspace, claim, workspace.config
        self._signalled = False

    def ask_to_stop(self) -> None:
        self._signalled = True

    def stop_request(self, *, check_holder: bool = True) -> Cut | None:
        reason = TOLD_TO_STOP if self._signalled else self.claim.reason_to_stop(check_holder=check_holder)
        return Cut(RunStatus.STOPPED, reason) if reason else None

    def run(
        self,
        argv: list[str],
        output: Path,
        *,
        env: Mapping[str, str],
        mounts: Iterable[sandbox.Mount] = (),
        stdin: Path | None = None,
        stderr: Path | None = None,
        on_line: Callable[[bytes], None] = lambda line: None,
        check: Callable[[float], Cut | None] = lambda silence: None,
        is_base_setup: bool = False,
    ) -> Ended:
        """`check` gets the seconds since the last output, and may ask for the end."""
        # Whether the holder lives is left to the first poll: loading the lock library would delay every start.
        if cut := self.stop_request(check_holder=False):
            output.touch()
            return Ended(-1, cut)
        with self.workspace.editing() as state:
            state.running = True
            state.untouched = state.untouched and is_base_setup
        gate = self.reach.for_base_setup() if is_base_setup else self.reach.for_agents_code()
        mounts = [*self._caches(paths.SETUP_CACHES if is_base_setup else paths.BUILD_CACHES), *mounts]
        with (
            outlet.opened(gate) as way_out,
            (stdin or Path(os.devnull)).open("rb") as given,
            (stderr or Path(os.devnull)).open("wb") as errors,
            output.open("wb", buffering=0) as log,
        ):
            argv, variables = self.workspace.command(argv, env=env, mounts=mounts, way_out=way_out)
            with subprocess.Popen(
                argv,
                env=variables,
                pass_fds=[way_out.descriptor],
                cwd=self.workspace.path,
                stdin=given,
                stdout=subprocess.PIPE,
                stderr=errors if stderr else subprocess.STDOUT,
                start_new_session=True,
            ) as process:
                assert process.stdout
                lines = Lines(process.stdout, log, on_line, hidden=_credentials(variables))
                try:
                    cut = self._follow(process, lines, errors, check)
                finally:
                    self._end(process)
                while lines.pump(0):
                    pass
                lines.finish()
        self.workspace.disarm()
        with self.workspace.editing() as state:
            state.running = False
        return Ended(process.returncode, cut)

    def _follow(
        self, process: subprocess.Popen[bytes], lines: Lines, errors: IO[bytes], check: Callable[[float], Cut | None]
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
            if now - started > self.config.timeout:
                return Cut(RunStatus.TIMEOUT, f"it ran for the whole `timeout` of {times.spoken(self.config.timeout)}")
            if now - polled >= POLL:
                polled = now
                if cut := self.stop_request():
                    return cut
        return None

    def _end(self, process: subprocess.Popen[bytes]) -> None:
        alive = process.poll() is None
        if alive or self.config.sandbox.mode == "none":  # A sandbox takes its processes with it.
            grace = min(GRACE, self.claim.terms.seconds / 10) if alive else 1
            processes.end(self.workspace.path, process.pid if alive else None, grace=grace)

    def _caches(self, place: Place) -> list[sandbox.Mount]:
        if self.config.sandbox.mode == "none" or self.workspace.state.read_only:
            return []
        root = place.of(self.workspace.repo)
        mounts = [sandbox.Mount(Path.home() / name, root / name.replace("/", "-"), True) for name in CACHES]
        try:
            for mount in mounts:
                assert mount.source
                mount.source.mkdir(parents=True, exist_ok=True)
            root.touch()  # The sweep goes by this time.
        except OSError as error:
            log.info(f"builds go without their caches: {error}")
            return []
        return mounts


def _credentials(env: Mapping[str, str]) -> list[bytes]:
    return [os.fsencode(value) for name, value in env.items() if name.endswith(("TOKEN", "KEY")) and len(value) > 7]
