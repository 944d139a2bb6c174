"""This host's bare copy of a repository. Only it talks to GitHub's git, and workspaces borrow its objects."""

import os
import re
from base64 import b64encode
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import IO
from urllib.parse import urlsplit

from ghb_core.base import certificates, clock, files, git, hosts, ids, paths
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


def _may_get_token(url: str) -> bool:
    """Whether the URL is on the GitHub host that the token is for."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    return parts.scheme == urlsplit(hosts.api_url()).scheme and parts.hostname == hosts.web_host()


class Store:
    def __init__(self, repo: str) -> None:
        self.repo = repo
        self.path = paths.STORES.of(repo, ".git")
        self._url_file = paths.CLONE_URLS.path / ids.digest(hosts.api_url(), repo.lower())
        self._fetched_file = self.path / "ghb-fetched.json"

    @cached_property
    def url(self) -> str:
        remembered = files.read_cache(self._url_file).get("url")
        if isinstance(remembered, str) and _may_get_token(remembered):
            return remembered
        url = self._clone_url_from_api()
        if not _may_get_token(url):
            raise GhbError(f"{self.repo} clones from {url}, which must not get the token; check GH_HOST")
        files.write_cache(self._url_file, {"url": url})
        return url

    def _clone_url_from_api(self) -> str:
        try:
            return str(client().get(f"/repos/{self.repo}")["clone_url"])
        except RefusedError as error:
            if error.status == 404:
                raise missing_repository(self.repo) from None
            raise

    def create(self) -> None:
        """Make the bare repository if there is none, and restore the files without which git would not know it."""
        if not self.path.exists():
            with files.locked(self.path):
                if not self.path.exists():
                    self._initialise()
        for name, text in _SKELETON.items():
            file = self.path / name
            if not file.is_file() or file.stat().st_size == 0:
                files.write_text(file, text)

    def _initialise(self) -> None:
        """Make it under another name and rename it, so that no process sees half a repository."""
        aside = Path(f"{self.path}.new")
        done = run_command(["git", "init", "-q", "--bare", "--template=", str(aside)], self.environment())
        done.checked(f"create {self.path}")
        aside.rename(self.path)

    def environment(self, settings: dict[str, str] | None = None) -> dict[str, str]:
        """The owner's proxy and certificate settings apply; git variables from a calling hook or trace do not."""
        kept = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith("GIT_") or name.startswith(("GIT_SSL", "GIT_EXEC"))
        }
        # Never prune, because workspaces borrow objects that no ref here may name any more.
        defaults = git.HARMLESS | {"gc.pruneExpire": "never"}
        return kept | git.config_variables(defaults | (settings or {}))

    def git(self, *args: str, stdin: str = "", stdout: IO[bytes] | None = None) -> Done:
        return run_command(["git", f"--git-dir={self.path}", *args], self.environment(), stdin=stdin, stdout=stdout)

    def run_with_remote(self, *args: str, timeout: float = SHORT, to: "Store | None" = None) -> Done:
        """Run git with the remote `origin`, which is this repository on GitHub, or the fork `to`."""
        remote = to or self
        url = remote.url
        token = hosts.token(load_config().token_file)
        credentials = b64encode(f"x-access-token:{token}".encode()).decode()
        settings = {
            "remote.origin.url": url,
            # Map the URL to itself. As the longest match, this beats an owner's rewrite to ssh, which fails under cron.
            f"url.{url}.insteadOf": url,
            f"url.{url}.pushInsteadOf": url,
            f"http.{url}.extraHeader": f"Authorization: Basic {credentials}",
            **certificates.git_settings(),
            "http.followRedirects": "false",
            "http.lowSpeedLimit": "1",
            "http.lowSpeedTime": "120",
            "credential.helper": "",
            "push.followTags": "false",
            "push.gpgSign": "false",
            "push.negotiate": "false",
        }
        done = run_command(
            ["git", f"--git-dir={self.path}", *args], self.environment(settings), timeout=timeout, is_remote=True
        )
        if not done.ok and re.search(r"error: 30\d|not found", done.err):
            # Forget the URL, since the repository may have been renamed.
            with suppress(OSError):
                remote._url_file.unlink()
        return done

    def read_remote(self, doing: str, *args: str, timeout: float = SHORT) -> str:
        """Run a git command that only reads from GitHub, with retries. `doing` completes "could not ..." on failure."""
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
        """Delete what git complains of: locks left by a kill, or files emptied by a power cut.

        Nothing is lost, since every ref here can be fetched again.
        """
        doomed: list[Path] = []
        if ".lock': File exists" in complaint:
            doomed += self.path.glob("*.lock")
            doomed += self.path.glob("refs/**/*.lock")
        if re.search(_DAMAGE, complaint):
            doomed.append(self.path / "packed-refs")
            doomed += [path for path in self.path.glob("refs/**/*") if path.is_file()]
            doomed += [path for path in self.path.glob("objects/??/[0-9a-f]*") if path.stat().st_size == 0]
        for path in doomed:
            path.unlink(missing_ok=True)

    def remote_commit(self, ref: str) -> str | None:
        listed = self.read_remote("read a ref of", "ls-remote", "origin", ref)
        for line in listed.splitlines():
            commit, name = line.split("\t")
            if name == ref:  # ls-remote also lists longer names that end in `ref`.
                return commit
        return None

    def was_fetched(self) -> bool:
        return self._fetched_file.exists()

    def fetch(self, *refs: str, unless_since: float | None = None) -> None:
        """Fetch every branch and tag, and `refs`.

        With no `refs`, a fetch begun since the uptime `unless_since` will do, so items that start together share one.
        """

        def is_fresh() -> bool:
            if refs or not unless_since:
                return False
            at = files.read_cache(self._fetched_file).get("at")
            return isinstance(at, int | float) and unless_since <= at <= clock.uptime()

        if is_fresh():
            return
        self.create()
        with files.locked(self._fetched_file):
            started = clock.uptime()
            if is_fresh():
                return
            specs = [f"+{ref}:{ref}" for ref in ("refs/heads/*", "refs/tags/*", *refs)]
            self.read_remote("fetch", "fetch", "-q", "--prune", "--no-write-fetch-head", "origin", *specs, timeout=LONG)
            files.write_cache(self._fetched_file, {"at": started})

    def refs(self) -> dict[str, str]:
        listed = self.git("for-each-ref", "--format=%(refname) %(objectname)", "refs/heads", "refs/pull")
        return dict(line.split(" ") for line in listed.checked("list branches").split("\n") if line)

    def tree_of(self, commit: str) -> str:
        return self.git("rev-parse", "--verify", f"{commit}^{{tree}}").checked("read a commit").strip()

    def contains(self, descendant: str, commit: str) -> bool:
        return commit == descendant or self.git("merge-base", "--is-ancestor", commit, descendant).ok
