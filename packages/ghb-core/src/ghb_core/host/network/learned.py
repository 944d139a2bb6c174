"""The hosts that a repository's `setup` has reached on its base branch. Its agents may reach them too."""

from collections.abc import Sequence
from pathlib import Path

from ghb_core.base import files, paths, stored
from ghb_core.base.typed import Typed


class _Learned(Typed):
    hosts: Sequence[str] = ()


def hosts_of(repo: str) -> Sequence[str]:
    return stored.read(_Learned, _path(repo)).hosts


def begin(repo: str) -> None:
    """Prepare to learn. A first `setup` gets empty caches, since a warm one would hide the hosts that filled it."""
    with stored.editing(_Learned, _path(repo)) as learned:
        if not learned.has("hosts"):
            files.delete_tree(paths.SETUP_CACHES.of(repo))
            learned.hosts = []


def add(repo: str, host: str) -> None:
    if host not in hosts_of(repo):
        with stored.editing(_Learned, _path(repo)) as learned:
            learned.hosts = sorted({*learned.hosts, host})


def _path(repo: str) -> Path:
    return paths.SETUP_HOSTS.of(repo, ".json")
