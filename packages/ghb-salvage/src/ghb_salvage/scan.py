"""What must not leave the machine: secrets, files that GitHub would refuse, and content that a push would lose."""

import re
import tempfile
from typing import NamedTuple

from ghb_core.base.errors import NeedsPersonError
from ghb_core.base.text import one_line
from ghb_core.host.secrets import Secrets
from ghb_core.host.store import Store
from ghb_core.host.workspace import Workspace

MAX_FILE_BYTES = 100 * 1024 * 1024
_FIXTURE = r"(?i)(^|[/_.-])(tests?|testing|testdata|specs?|fixtures?|examples?|samples?|mocks?)([/_.-]|$)"
_REMEDY = "Nothing was pushed. Resume the item to have the agent remove it from its commits, or do that by hand"


class Change(NamedTuple):
    mode: str
    blob: str
    path: str


def require_publishable(workspace: Workspace, commit: str, published: list[str], base: str) -> None:
    """Every new commit counts, not just the last: a secret that was added and removed is still pushed."""
    store, secrets = workspace.store, Secrets(workspace.config)
    listed = store.git("rev-list", "--objects", commit, "--not", *published).checked("list the new commits")
    names = dict(line.partition(" ")[::2] for line in listed.split("\n") if line)
    changes = _changes(store, commit, published)

    def place(kind: str, path: str) -> str:
        return f"`{one_line(secrets.redact(path))}`" if kind == "blob" else f"a {kind}'s text"

    with tempfile.TemporaryFile(dir=workspace.directory) as objects:
        store.git("cat-file", "--batch", stdin="".join(f"{name}\n" for name in names), stdout=objects).checked("scan")
        objects.seek(0)
        while header := objects.readline().decode().split():
            name, kind, size = header
            if int(size) > MAX_FILE_BYTES:
                raise NeedsPersonError(f"{place(kind, names[name])} is over GitHub's limit of 100 MB. {_REMEDY}")
            for what, secret in secrets.find(objects.read(int(size) + 1)):
                for path in [change.path for change in changes if change.blob == name] or [names[name]]:
                    if not _is_harmless(store, base, path, what, secret):
                        raise NeedsPersonError(f"{place(kind, path)} holds what looks like {what}. {_REMEDY}")
    _require_whole(workspace, commit, changes)


def _changes(store: Store, commit: str, published: list[str]) -> list[Change]:
    """The files that the new commits add or change."""
    options = ["-z", "--raw", "--no-abbrev", "--no-renames", "--diff-filter=d", "--format="]
    raw = store.git("log", *options, commit, "--not", *published).out.split("\0")
    return [Change(entry.split()[1], entry.split()[3], path) for entry, path in zip(raw[::2], raw[1::2], strict=False)]


def _is_harmless(store: Store, base: str, path: str, what: str, secret: bytes) -> bool:
    if what == "a private key" and re.search(_FIXTURE, path):
        return True
    longest = max(secret.decode(errors="replace").splitlines(), key=len)
    return store.git("grep", "-qF", "-f", "-", base, stdin=longest).ok  # The repository has it already.


def _require_whole(workspace: Workspace, commit: str, changes: list[Change]) -> None:
    """For an LFS file or a nested repository, git would push a pointer to content that exists only here."""
    store = workspace.store
    if links := {change.path for change in changes if change.mode == "160000"}:
        declared = store.git("config", "-z", "--blob", f"{commit}:.gitmodules", "--get-regexp", r"\.path$").out
        if nested := links - {entry.partition("\n")[2] for entry in declared.split("\0")}:
            raise NeedsPersonError(f"`{one_line(min(nested))}` is a nested git repository, not a submodule. {_REMEDY}")
    if changes:
        paths = "".join(f"{change.path}\0" for change in changes)
        found = workspace.shell("git check-attr -z --stdin filter", stdin=paths).checked("read attributes").split("\0")
        for path, value in zip(found[::3], found[2::3], strict=False):
            if value == "lfs":
                raise NeedsPersonError(
                    f"`{one_line(path)}` is a Git LFS file, which ghb cannot push. Nothing was pushed; "
                    "push it by hand from the workspace, or remove that change from its commits"
                )
