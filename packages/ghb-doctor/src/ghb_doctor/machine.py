"""This machine: git, the sandbox, the disk and who can read the tokens."""

import os
import re
import shutil
from collections.abc import Iterator

from ghb_core.base import paths
from ghb_core.base.command import run_command
from ghb_core.base.errors import GhbError
from ghb_core.config.schema import Config
from ghb_core.host import sandbox

from . import env_file
from .findings import FAIL, NOTE, OK, WARN, Finding, failure

OLDEST_GIT = (2, 31)  # The first that takes its settings from variables, which is how it gets the token.


def git_version() -> Finding:
    try:
        said = run_command(["git", "--version"], os.environ, timeout=30).checked("run git")
    except GhbError as error:
        return failure("git", error)
    version = tuple(int(number) for number in re.findall(r"\d+", said)[:2])
    if version < OLDEST_GIT:
        return Finding(FAIL, "git", f"{said} is too old; install {'.'.join(map(str, OLDEST_GIT))} or later")
    return Finding(OK, "git", said)


def check(config: Config, repos: list[str]) -> Iterator[Finding]:
    configs = [config.for_repo(repo) for repo in repos] or [config]
    yield from dict.fromkeys(map(_sandbox, configs))  # Equal findings are shown once.
    yield _disk(config)
    for path in (*config.token_files(), env_file.path()):
        if path.exists() and path.stat().st_mode & 0o077:
            yield Finding(WARN, "privacy", f"other users may read {path}; run `chmod 600 {path}`")
    if not config.notify:
        yield Finding(NOTE, "notify", "not set, and GitHub does not tell you of comments made with your own token")


def _sandbox(config: Config) -> Finding:
    if config.sandbox.mode == "none":
        return Finding(WARN, "sandbox", "it is off, so an agent can read your tokens and keys; remove `mode: none`")
    try:
        sandbox.require(config)
    except GhbError as error:
        return failure("sandbox", error)
    return Finding(OK, "sandbox", "bubblewrap starts")


def _disk(config: Config) -> Finding:
    try:
        state = paths.state_dir()
        if not os.access(state, os.W_OK):
            return Finding(FAIL, "disk", f"{state} is not writable; check who owns it")
        cache = paths.cache_dir()
    except OSError as error:
        return Finding(FAIL, "disk", f"{error}; check its permissions, or set XDG_STATE_HOME and XDG_CACHE_HOME")
    free = shutil.disk_usage(state).free
    room = f"{free / 1024**3:,.1f} GB free for {state}"
    if free < config.min_free_space:
        return Finding(FAIL, "disk", f"only {room}, so nothing new starts; make room, or lower `min_free_space`")
    if cache != paths.wanted_cache_dir().resolve():
        problem = f"{paths.wanted_cache_dir()} is not writable, so the cache is in {cache}; check who owns it"
        return Finding(WARN, "disk", problem)
    return Finding(OK, "disk", room)
