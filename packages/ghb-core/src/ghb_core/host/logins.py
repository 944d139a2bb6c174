"""Lend a CLI's login to a sandbox.

A refresh token works only once, so a copy that renewed itself would sign everyone else out. The sandbox gets only the
access token, and the official CLI renews the login out here, under a lock. Cursor's login cannot be split like that,
so it is lent whole, and what comes back is checked.
"""

import json
import os
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ghb_core import Json
from ghb_core.agents.interface import Errand, Login, Provider
from ghb_core.base import files, log, paths
from ghb_core.base.command import run_command
from ghb_core.host import toolchains

RENEW_BEFORE = 240  # Seconds before the expiry. The CLIs themselves renew in a token's last five minutes.
RENEWAL_SECONDS = 60


def lend(provider: Provider) -> Json:
    """What the sandbox's login file holds, which is nothing if the CLI needs none."""
    path = provider.login_file()
    if not path:
        return {}
    login = provider.split_login(files.read_json(path))
    if _is_expiring(login):
        replace(provider, login.lent)
        login = provider.split_login(files.read_json(path))
    return login.lent


def is_due_for_renewal(provider: Provider) -> bool:
    """Whether lending the login would renew it."""
    path = provider.login_file()
    return path is not None and _is_expiring(provider.split_login(files.read_json(path)))


def _is_expiring(login: Login) -> bool:
    return bool(login.is_renewable and login.expires_at and login.expires_at < time.time() + RENEW_BEFORE)


def replace(provider: Provider, spent: Json) -> bool:
    """Renew a login that was lent, unless someone else has already. Returns whether there is a newer one."""
    path = provider.login_file()
    if not path:
        return False
    with files.locked(paths.LOGINS.path / provider.name):
        login = provider.split_login(files.read_json(path))
        if login.lent == spent and login.is_renewable:
            with _scratch_home() as home:
                _run(provider, provider.renewal(login, home), home)
            login = provider.split_login(files.read_json(path))
    if login.lent == spent:
        log.info(f"{provider.name} did not renew its login")
    return bool(login.lent) and login.lent != spent


def ask_allowance(provider: Provider) -> dict[str, Json]:
    """The plan's windows, if the CLI can tell them. It may renew the login on the way, so this takes the same lock."""
    path = provider.login_file()
    if not path:
        return {}
    with files.locked(paths.LOGINS.path / provider.name), _scratch_home() as home:
        login = provider.split_login(files.read_json(path))
        errand = provider.allowance_errand(login, home) if login.lent else None
        return provider.read_allowance(json.loads(_run(provider, errand, home))) if errand else {}


def ask_version(provider: Provider) -> str:
    program = provider.program()
    if not program:
        return ""
    return run_command([*program, "--version"], _variables(provider), cwd=Path("/"), timeout=RENEWAL_SECONDS).out


def take_back(provider: Provider, lent: Json, returned: Json) -> None:
    """Keep a whole login that was renewed in the sandbox, if the CLI accepts it."""
    path = provider.login_file()
    if not path:
        return
    with files.locked(paths.LOGINS.path / provider.name), _scratch_home() as home:
        if files.read_json(path) != lent:  # The owner has logged in or out meanwhile.
            return
        files.write_json(home / path.parent.name / path.name, returned)
        env = _variables(provider) | {"HOME": str(home), "XDG_CONFIG_HOME": str(home)}
        done = run_command([*(provider.program() or []), *provider.login_check], env, cwd=home, timeout=RENEWAL_SECONDS)
        if done.ok and "not logged in" not in (done.out + done.err).lower():
            _store(path, json.dumps(returned))


@contextmanager
def _scratch_home() -> Iterator[Path]:
    """A directory in which the CLI finds no hook, plugin or conversation, and leaves its logs."""
    with tempfile.TemporaryDirectory(dir=paths.LOGINS.path, ignore_cleanup_errors=True) as directory:
        yield Path(directory)


def _variables(provider: Provider) -> dict[str, str]:
    usual = {name: os.environ[name] for name in toolchains.VARIABLES if name in os.environ}
    return usual | provider.environment()


def _run(provider: Provider, errand: Errand, home: Path) -> bytes:
    """Returns the answer. The CLI works on the owner's own login file and locks, through links."""
    path = provider.login_file()
    assert path
    for name in (path.name, *errand.locks):
        (home / name).symlink_to(path.with_name(name))
    answer = _ask([*(provider.program() or []), *errand.arguments], _variables(provider) | errand.env, errand, home)
    written = home / path.name
    if written.is_file() and not written.is_symlink():  # Some versions save by putting a file in the link's place.
        _store(path, written.read_text(encoding="utf-8"))
    return answer


def _ask(command: list[str], env: dict[str, str], errand: Errand, home: Path) -> bytes:
    """Keep stdin open until the answer has come, since Codex drops its work at the end of input."""
    answer = b""
    # It has its own session, so that a Ctrl-C cannot come between spending the old token and saving the new one.
    with (
        suppress(BrokenPipeError),
        subprocess.Popen(
            command,
            env=env,
            cwd=home,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        ) as process,
    ):
        assert process.stdin
        assert process.stdout
        deadline = threading.Timer(RENEWAL_SECONDS, _kill_group, [process.pid])
        deadline.start()
        try:
            process.stdin.write("".join(json.dumps(request) + "\n" for request in errand.requests).encode())
            process.stdin.flush()
            for line in process.stdout:
                if errand.request_id.encode() in line:
                    answer = line
                    break
            process.communicate()
        finally:
            deadline.cancel()
    return answer


def _kill_group(pid: int) -> None:
    with suppress(ProcessLookupError):
        os.killpg(pid, signal.SIGKILL)


def _store(path: Path, text: str) -> None:
    """Replace the login in one step, with a file that only the owner can ever read."""
    real = path.resolve()
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=real.parent, delete=False) as aside:
        aside.write(text)
    Path(aside.name).replace(real)
