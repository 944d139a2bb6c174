"""This host's bare copy of a repository. Only it talks to GitHub's git, and workspaces borrow its objects."""

import os
import re
from base64 import b64encode
from functools import cached_property
from pathlib import Path
from typing import IO
from urllib.parse import urlsplit

from ghb_core.base import clock, files, git, hosts, ids, paths
from ghb_core.base.command import LONG, Done, run_command
from ghb_core.base.errors import GhbError, UnavailableError, UsageError
from ghb_core.base.text import one_line
from ghb_core.config.loading import load_config
from ghb_core.github.client import RefusedError, client
from ghb_core.github.queries import missing_repository

TRIES = 5
SHORT = 60  # Seconds, for calls that move only a ref.
_SKELETON = {"HEAD": "ref: refs/heads/main\n", "config": "[core]\nbare = true\n"}
_DAMAGE = "bad object|broken ref|reference broken|object file .* is empty|line in .*packed-refs"


class Store:
    def __init__(self, repo: str) -> None:
        self.repo = repo
        self.path = paths.STORES.of(repo, ".git")
        self._remote = paths.CLONE_URLS.path / ids.digest(hosts.api_url(), repo.lower())
        self._fetched = self.path / "ghb-fetched.json"

    @cached_property
    def url(self) -> str:
        url = str(files.read_json(self._remote).get("url") or self._ask_for_url())
        if (urlsplit(url).scheme, urlsplit(url).hostname) != (urlsplit(hosts.api_url()).scheme, hosts.web_host()):
            raise GhbError(f"{self.repo} clones from {url}, which must not get the token; check GH_HOST")
        return url

    def _ask_for_url(self) -> str:

        try:
            url = str(client().get(f"/repos/{self.repo}")["clone_url"])
        except RefusedError as error:
            raise missing_repository(self.repo) if error.status == 404 else error from None
        files.write_json(self._remote, {"url": url})
        return url

    def create(self) -> None:
        if not self.path.exists():
            with files.locked(self.path):
                if not self.path.exists():
                    aside = f"{self.path}.new"
                    run_command(["git", "init", "-q", "--bare", "--template=", aside], self.environment()).checked(
                        f"create {self.path}"
                    )
                    os.rename(aside, self.path)  # noqa: PTH104
        for name, text in _SKELETON.items():
            if not (self.path / name).is_file() or not (self.path / name).stat().st_size:
                files.write_text(self.path / name, text)

    def environment(self, settings: dict[str, str] | None = None) -> dict[str, str]:
        """The owner's proxy and certificate settings apply; git variables from a calling hook or trace do not."""
        kept = {
            k: v for k, v in os.environ.items() if not k.startswith("GIT_") or k.startswith(("GIT_SSL", "GIT_EXEC"))
        }
        # Workspaces borrow objects that no ref here may name any more.
        return kept | git.config_variables(git.HARMLESS | {"gc.pruneExpire": "never"} | (settings or {}))

    def git(self, *args: str, stdin: str = "", stdout: IO[bytes] | None = None) -> Done:
        return run_command(["git", f"--git-dir={self.path}", *args], self.environment(), stdin=stdin, stdout=stdout)

    def run_with_remote(self, *args: str, timeout: float = SHORT, to: "Store | None" = None) -> Done:
        """Run git with the remote `origin`, which is this repository on GitHub, or the fork `to`."""
        url, token = (to or self).url, hosts.token(load_config().token_file)
        settings = {
            "remote.origin.url": url,
            f"url.{url}.insteadOf": url,  # The longest match wins over an owner's rewrite to ssh, which cron lacks.
            f"url.{url}.pushInsteadOf": url,
            f"http.{url}.extraHeader": "Authorization: Basic " + b64encode(f"x-access-token:{token}".encode()).decode(),
            "http.followRedirects": "false",
            "http.lowSpeedLimit": "1",
            "http.lowSpeedTime": "120",
            "credential.helper": "",
            "push.followTags": "false",
            "push.gpgSign": "false",
            "push.negotiate": "false",
        }
        done = run_command(["git", f"--git-dir={self.path}", *args], self.environment(settings), timeout=timeout)
        if not done.ok and re.search(r"error: 30\d|not found", done.err):  # It may have been renamed.
            (to or self)._remote.unlink(missing_ok=True)
        return done

    def read_remote(self, doing: str, *args: str, timeout: float = SHORT) -> str:
        """A read from GitHub, tried again if it fails."""
        for tries in range(TRIES):
            done = self.run_with_remote(*args, timeout=timeout)
            if done.ok:
                return done.out
            if re.search("could not read Username|Authentication failed", done.err):
                raise UsageError(f"GitHub rejected the token for {self.repo}; it is wrong or has expired: renew it")
            if "unable to access" not in done.err and tries > 1:
                self.mend(done.err)
            clock.back_off(tries - 1)
        raise UnavailableError(f"could not {doing} {self.repo}: {one_line(done.err, 400)}; the next tick tries again")

    def mend(self, complaint: str) -> None:
        """A kill leaves locks, and a power cut empty files. Every ref here can be fetched again."""
        doomed = (
            [*self.path.glob("*.lock"), *self.path.glob("refs/**/*.lock")] if ".lock': File exists" in complaint else []
        )
        if re.search(_DAMAGE, complaint):
            doomed += [self.path / "packed-refs", *filter(Path.is_file, self.path.glob("refs/**/*"))]
            doomed += [path for path in self.path.glob("objects/??/[0-9a-f]*") if not path.stat().st_size]
        for path in doomed:
            path.unlink(missing_ok=True)

    def remote_commit(self, ref: str) -> str | None:
        lines = [
            line.split("\t") for line in self.read_remote("read a ref of", "ls-remote", "origin", ref).splitlines()
        ]
        return next((commit for commit, name in lines if name == ref), None)  # A pattern also matches name tails.

    def was_fetched(self) -> bool:
        return self._fetched.exists()

    def fetch(self, *refs: str, unless_since: float | None = None) -> None:
        """Fetch every branch, and `refs`. Items that start together share one fetch, through `unless_since`."""

        def is_fresh() -> bool:
            at = files.read_json(self._fetched).get("at", 0)
            return bool(unless_since and not refs and unless_since <= at <= clock.uptime())

        if is_fresh():
            return
        self.create()
        with files.locked(self._fetched):
            started = clock.uptime()
            if is_fresh():
                return
            specs = [f"+{ref}:{ref}" for ref in ("refs/heads/*", "refs/tags/*", *refs)]
            self.read_remote("fetch", "fetch", "-q", "--prune", "--no-write-fetch-head", "origin", *specs, timeout=LONG)
            files.write_json(self._fetched, {"at": started})

    def refs(self) -> dict[str, str]:
        listed = self.git("for-each-ref", "--format=%(refname) %(objectname)", "refs/heads", "refs/pull")
        return dict(line.split(" ") for line in listed.checked("list branches").split("\n") if line)

    def contains(self, descendant: str, commit: str) -> bool:
        return commit == descendant or self.git("merge-base", "--is-ancestor", commit, descendant).ok
