"""What must not leave the machine: secrets, files that GitHub would refuse, and content that a push would lose."""

import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from enum import StrEnum
from typing import NamedTuple

from ghb_core.base.errors import NeedsPersonError
from ghb_core.base.text import one_line
from ghb_core.host.secret_formats import Secret
from ghb_core.host.secrets import Secrets
from ghb_core.host.store import Store
from ghb_core.host.workspace import Workspace

from .file_secrets import secrets_in
from .unpacking import parts

MAX_FILE_BYTES = 100 * 1024 * 1024
MAX_NAMED = 5
_REMEDY = "Resume the item to have the agent remove it from its commits, or do that by hand"
_LFS_REMEDY = "Push it by hand from the workspace, or remove that change from its commits"


class Code(StrEnum):
    SECRET = "secret"
    TOO_LARGE = "too-large"
    NESTED_REPOSITORY = "nested-repository"
    LFS = "lfs"


class Hit(NamedTuple):
    path: str  # Empty for a commit's message or a file's name. A secret in it is redacted.
    what: str  # The rest of a sentence that begins with the path.
    code: Code

    def __str__(self) -> str:
        place = f"`{one_line(self.path)}`" if self.path else "a commit's text"
        return f"{place} {self.what}"


class _Change(NamedTuple):
    mode: str
    blob: str
    path: str


class _Object(NamedTuple):
    name: str
    kind: str
    data: bytes | None  # None if it is over GitHub's limit.


def require_publishable(workspace: Workspace, commit: str, published: list[str], base: str) -> None:
    found = hits(workspace, commit, published, base)
    if not found:
        return
    named = [str(hit) for hit in found[:MAX_NAMED]]
    if len(found) > MAX_NAMED:
        named.append(f"and {len(found) - MAX_NAMED} more")
    remedy = _LFS_REMEDY if all(hit.code == Code.LFS for hit in found) else _REMEDY
    raise NeedsPersonError(f"{'; '.join(named)}. Nothing was pushed. {remedy}")


def hits(workspace: Workspace, commit: str, published: list[str], base: str) -> list[Hit]:
    """Every new commit counts, not just the last: a secret that was added and removed is still pushed."""
    store, secrets = workspace.store, Secrets(workspace.config)
    listed = store.git("rev-list", "--objects", commit, "--not", *published).checked("list the new commits")
    names = dict(line.partition(" ")[::2] for line in listed.split("\n") if line)
    changes = _changes(store, commit, published)
    paths_of_blob = defaultdict(set)
    for change in changes:
        paths_of_blob[change.blob].add(change.path)

    found = {*_nested_repositories(store, commit, changes), *_lfs_files(workspace, changes)}
    suspects: set[tuple[str, Secret]] = set()
    for name, kind, data in _read(workspace, names):
        for path in paths_of_blob[name] or {names[name] if kind == "blob" else ""}:
            if data is None:
                found.add(Hit(path, "is over GitHub's limit of 100 MB", Code.TOO_LARGE))
            else:
                suspects |= {(path, secret) for secret in secrets_in(path, data, secrets)}

    old = _held_by_base(workspace, base, suspects)
    new = [(path, secret) for path, secret in suspects if secret not in old]
    found |= {Hit(path, f"holds what looks like {secret.kind}", Code.SECRET) for path, secret in new}
    return sorted(hit._replace(path=secrets.redact(hit.path)) for hit in found)


def _changes(store: Store, commit: str, published: list[str]) -> list[_Change]:
    """The files that the new commits add or change."""
    options = ["-z", "--raw", "--no-abbrev", "--no-renames", "--diff-filter=d", "--format="]
    raw = store.git("log", *options, commit, "--not", *published).out.split("\0")
    return [_Change(entry.split()[1], entry.split()[3], path) for entry, path in zip(raw[::2], raw[1::2], strict=False)]


def _read(workspace: Workspace, names: Iterable[str]) -> Iterator[_Object]:
    with tempfile.TemporaryFile(dir=workspace.directory) as objects:
        wanted = "".join(f"{name}\n" for name in names)
        workspace.store.git("cat-file", "--batch", stdin=wanted, stdout=objects).checked("scan")
        objects.seek(0)
        while header := objects.readline().decode().split():
            name, kind, size = header
            end = objects.tell() + int(size) + 1
            yield _Object(name, kind, objects.read(int(size)) if int(size) <= MAX_FILE_BYTES else None)
            objects.seek(end)


def _held_by_base(workspace: Workspace, base: str, suspects: set[tuple[str, Secret]]) -> set[Secret]:
    """The secrets that the repository has already. One line finds the files to read, but only the whole counts."""
    if not suspects:
        return set()
    store, wanted = workspace.store, {secret for _, secret in suspects}
    lines = "\n".join(max(secret.text.decode(errors="replace").splitlines(), key=len) for secret in wanted)
    matching = store.git("grep", "-lzF", "-f", "-", base, stdin=lines).out.split("\0")
    # A file's earlier version is read in any case, since it may hold the secret in a packed form.
    paths = {name.removeprefix(f"{base}:") for name in matching} | {path for path, _ in suspects}
    entries = (entry.partition("\t") for entry in store.git("ls-tree", "-rz", base).out.split("\0"))
    blobs = {about.split()[2] for about, _, path in entries if path in paths and " blob " in about}
    held = set()
    for blob in _read(workspace, blobs):
        for part in parts(blob.data or b""):
            content = _without_spaces(part.data)
            held |= {secret for secret in wanted if _without_spaces(secret.text) in content}
    return held


def _without_spaces(data: bytes) -> bytes:
    return data.translate(None, b" \t\r\n")


def _nested_repositories(store: Store, commit: str, changes: list[_Change]) -> list[Hit]:
    """For one of these, git would push a pointer to content that exists only here."""
    links = {change.path for change in changes if change.mode == "160000"}
    if not links:
        return []
    declared = store.git("config", "-z", "--blob", f"{commit}:.gitmodules", "--get-regexp", r"\.path$").out
    nested = links - {entry.partition("\n")[2] for entry in declared.split("\0")}
    return [Hit(path, "is a nested git repository, not a submodule", Code.NESTED_REPOSITORY) for path in nested]


def _lfs_files(workspace: Workspace, changes: list[_Change]) -> list[Hit]:
    if not changes:
        return []
    paths = "".join(f"{change.path}\0" for change in changes)
    found = workspace.shell("git check-attr -z --stdin filter", stdin=paths).checked("read attributes").split("\0")
    in_lfs = [path for path, value in zip(found[::3], found[2::3], strict=False) if value == "lfs"]
    return [Hit(path, "is a Git LFS file, which ghb cannot push", Code.LFS) for path in in_lfs]
