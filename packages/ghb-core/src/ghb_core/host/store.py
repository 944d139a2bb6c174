"""This host's bare copy of a repository. Only it talks to GitHub's git, and workspaces borrow its objects."""

import os
import re
from base64 import b64encode
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import IO
from urllib.parse import urlsplit

from ghb_core.base import certificates, clock, files, git, hosts, ids, paths
from ghb_core.base.command import LONG, Done, run_command
from ghb_core.base.errors import GhbError
from ghb_core.base.times import HOUR
from ghb_core.config.loading import load_config
from ghb_core.github.client import RefusedError, client
from ghb_core.github.queries import missing_repository
from ghb_core.host import git_failures, set_aside, store_files

TRIES = 5
SHORT = 60  # Seconds, for calls that move only a ref.
_SKELETON = {"HEAD": "ref: refs/heads/main\n", "config": "[core]\nbare = true\n"}
# The owner's `init` settings must not choose formats that GitHub or the repairs here cannot use.
_FORMATS = {"GIT_DEFAULT_HASH": "sha1", "GIT_DEFAULT_REF_FORMAT": "files"}
_REPAIRED = "its store had damaged objects, which were set aside to be fetched again; you may delete them"


def _may_get_token(url: str) -> bool:
    """Whether the URL is on the GitHub host that the token is for."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    return parts.scheme == urlsplit(hosts.api_url()).scheme and parts.hostname == hosts.web_host()


def _is_usable(file: Path) -> bool:
    """A power cut leaves a file empty or full of zeros. Release 0.1.0 could make a store that GitHub cannot talk to."""
    content = file.read_bytes() if file.is_file() else b""
    return bool(content) and b"\0" not in content and b"objectformat = sha256" not in content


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
            if not _is_usable(file):
                files.write_text(file, text)
        for name in ("objects", "refs"):
            (self.path / name).mkdir(exist_ok=True)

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
        return kept | _FORMATS | git.config_variables(defaults | (settings or {}))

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
            vars(remote).pop("url", None)
        return done

    def read_remote(
        self, doing: str, *args: str, timeout: float = SHORT, after_failure: Callable[[str, int], None] | None = None
    ) -> str:
        """Run a git command that only reads from GitHub, with retries. `doing` completes "could not ..." on failure."""
        for tries in range(TRIES):
            done = self.run_with_remote(*args, timeout=timeout)
            if done.ok:
                return done.out
            if after_failure:
                after_failure(done.err, tries)
            if git_failures.rejects_token(done.err):
                break
            clock.back_off(tries - 1)
        raise git_failures.read_error(doing, self.repo, done.err)

    def _tidy_after_fetch(self, complaint: str, tries: int) -> None:
        store_files.delete_partial_packs(self.path, idle_for=0)
        if ".lock': File exists" in complaint and tries > 1:  # A lock that lasts this long was left by a kill.
            store_files.delete_locks(self.path)
        if git_failures.suggests_damage(complaint):
            self._repair()

    def mend(self, complaint: str) -> None:
        """Repair the store if git's complaint may be about damage."""
        if git_failures.suggests_damage(complaint):
            self.repair()

    def repair(self) -> None:
        """Check every object. If any is damaged or missing, the next fetch makes the store anew."""
        self.create()
        with files.locked(self._fetched_file):
            self._repair()

    def _repair(self) -> None:
        """Sound objects stay where they are, because workspaces borrow them and GitHub may no longer have them all."""
        damaged = store_files.damaged_objects(self.path)
        if not damaged and self._is_complete():
            return
        self._fetched_file.unlink(missing_ok=True)
        store_files.delete_refs(self.path)
        if damaged:
            directory = set_aside.move(paths.DAMAGED_OBJECTS, damaged, set_aside.Note(repo=self.repo, reason=_REPAIRED))
            for pack in directory.glob("*.pack"):
                # Take back whatever can still be read.
                script = 'git --git-dir="$1" unpack-objects -q -r <"$2"'
                run_command(["/bin/sh", "-c", script, "sh", str(self.path), str(pack)], self.environment())

    def _is_complete(self) -> bool:
        walked = self.git("rev-list", "--objects", "--all", "--quiet")
        return walked.ok and not walked.err

    def unbundle(self, bundle: str) -> Done:
        """Take in a bundle's objects. The lock keeps a failed fetch from deleting them as its own litter."""
        with files.locked(self._fetched_file):
            return self.git("bundle", "unbundle", bundle)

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
            store_files.delete_partial_packs(self.path, idle_for=HOUR)
            command = ["fetch", "-q", "--prune", "--no-write-fetch-head", "origin", *specs]
            self.read_remote("fetch", *command, timeout=LONG, after_failure=self._tidy_after_fetch)
            files.write_cache(self._fetched_file, {"at": started})

    def refs(self) -> dict[str, str]:
        listed = self.git("for-each-ref", "--format=%(refname) %(objectname)", "refs/heads", "refs/pull")
        return dict(line.split(" ") for line in listed.checked("list branches").split("\n") if line)

    def tree_of(self, commit: str) -> str:
        return self.git("rev-parse", "--verify", f"{commit}^{{tree}}").checked("read a commit").strip()

    def contains(self, descendant: str, commit: str) -> bool:
        return commit == descendant or self.git("merge-base", "--is-ancestor", commit, descendant).ok
