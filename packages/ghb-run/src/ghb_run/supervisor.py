"""Run one command in the workspace until it ends or must be ended. None of its processes outlives it."""

import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import IO, NamedTuple, Self

from ghb_core.base import clock, paths, times
from ghb_core.host import processes, sandbox
from ghb_core.host.claim import Claim
from ghb_core.host.workspace import Workspace

from .lines import Lines
from .redaction import redacted

POLL = 0.2
GRACE = 10  # Seconds between SIGTERM and SIGKILL, unless the lease is too short for that.
# Under the home directory. The sandbox has one private copy of each for every repository.
CACHES = (
    *(".cache", ".npm", ".yarn/berry", ".local/share/pnpm/store", ".bun/install/cache", ".cargo/registry"),
    *(".cargo/git", ".nuget/packages", ".gradle", ".m2/repository", ".ivy2", "go/pkg", ".pub-cache"),
)
_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)


class Cut(NamedTuple):
    """Why ghb ended a command."""

    status: str
    reason: str


class Ended(NamedTuple):
    exit_code: int
    cut: Cut | None


class Supervisor:
    def __init__(self, workspace: Workspace, claim: Claim) -> None:
        self.workspace, self.claim, self.config = workspace, claim, workspace.config
        self._signalled = False

    def __enter__(self) -> Self:
        self._handlers = [signal.signal(number, self._note_signal) for number in _SIGNALS]
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in zip(_SIGNALS, self._handlers, strict=True):
            signal.signal(number, handler)

    def _note_signal(self, *_: object) -> None:
        self._signalled = True

    def stop_request(self) -> Cut | None:
        reason = "ghb was told to stop" if self._signalled else self.claim.reason_to_stop()
        return Cut("stopped", reason) if reason else None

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
    ) -> Ended:
        """`check` gets the seconds since the last output, and may ask for the end."""
        # Whether the holder lives is left to the first poll: loading the lock library would delay every start.
        if self._signalled or self.claim.read().get("stop") or clock.uptime() > self.claim.read().get("deadline", 0):
            output.touch()
            return Ended(-1, self.stop_request())
        mounts = [*self._caches(), *mounts]
        argv, allowed = self.workspace.command(argv, env=env, mounts=[*mounts, *redacted(self.workspace, mounts)])
        self.workspace.note(running=True)
        with (
            (stdin or Path(os.devnull)).open("rb") as given,
            (stderr or Path(os.devnull)).open("wb") as errors,
            output.open("wb", buffering=0) as log,
            subprocess.Popen(
                argv,
                env=allowed,
                cwd=self.workspace.path,
                stdin=given,
                stdout=subprocess.PIPE,
                stderr=errors if stderr else subprocess.STDOUT,
                start_new_session=True,
            ) as process,
        ):
            assert process.stdout
            lines = Lines(process.stdout, log, on_line, hidden=_credentials(allowed))
            try:
                cut = self._follow(process, lines, errors, check)
            finally:
                self._end(process)
            while lines.pump(0):
                pass
            lines.finish()
        self.workspace.note(running=False)
        return Ended(process.returncode, cut)

    def _follow(
        self, process: subprocess.Popen[bytes], lines: Lines, errors: IO[bytes], check: Callable[[float], Cut | None]
    ) -> Cut | None:
        started = heard = polled = time.monotonic()
        error_bytes = 0
        while process.poll() is None:
            if lines.pump(POLL) or error_bytes != (error_bytes := os.fstat(errors.fileno()).st_size):
                heard = time.monotonic()
            now = time.monotonic()
            if cut := check(now - heard):
                return cut
            if now - started > self.config.timeout:
                return Cut("timeout", f"it ran for the whole `timeout` of {times.spoken(self.config.timeout)}")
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

    def _caches(self) -> list[sandbox.Mount]:
        if self.config.sandbox.mode == "none" or self.workspace.facts.get("read_only"):
            return []
        root = paths.BUILD_CACHES.of(self.workspace.repo)
        mounts = [sandbox.Mount(Path.home() / name, root / name.replace("/", "-"), True) for name in CACHES]
        for mount in mounts:
            assert mount.source
            mount.source.mkdir(parents=True, exist_ok=True)
        return mounts


def _credentials(env: Mapping[str, str]) -> list[bytes]:
    return [os.fsencode(value) for name, value in env.items() if name.endswith(("TOKEN", "KEY")) and len(value) > 7]
