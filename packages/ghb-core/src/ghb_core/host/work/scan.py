"""What must not leave the machine: secrets, files that GitHub would refuse, and content that a push would lose."""

import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ghb_core.base.git import SUBMODULE_MODE
from ghb_core.host.secret_formats import Secret
from ghb_core.host.secrets import Secrets
from ghb_core.host.store import Store
from ghb_core.host.work import filters
from ghb_core.host.work.file_secrets import secrets_in
from ghb_core.host.work.unpacking import parts
from ghb_core.host.workspace import Workspace
from ghb_core.model.findings import Finding, Flaw

MAX_FILE_BYTES = 100 * 1024 * 1024
_DELETED_MODE = "000000"


class _Change(NamedTuple):
    mode: str
    blob: str
    path: str


class _Object(NamedTuple):
    name: str
    kind: str
    data: bytes | None  # None if it is over GitHub's limit.


def unpublishable(
    workspace: Workspace, commit: str, published: Sequence[str], base: str, left_out: Sequence[str] = ()
) -> list[Finding]:
    """Every new commit counts, not just the last: a secret that was added and removed is still pushed.

    `left_out` are uncommitted files that are named like credentials. Under a filter, they were meant to be committed.
    """
    store, secrets = workspace.store, Secrets(workspace.config)
    listed = store.git("rev-list", "--objects", commit, "--not", *published).checked("list the new commits")
    names = dict(line.partition(" ")[::2] for line in listed.split("\n") if line)
    changes = _changes(store, commit, published)
    paths_of_blob = defaultdict(set)
    for change in changes:
        paths_of_blob[change.blob].add(change.path)

    new_paths = [change.path for change in changes if change.blob in names]
    found = filters.unfiltered(workspace, {*new_paths, *left_out}, [commit, base])
    found += _nested_repositories(store, commit, changes)
    suspects: set[tuple[str, Secret]] = set()
    for name, kind, data in _read(workspace, names):
        for path in paths_of_blob[name] or {names[name] if kind == "blob" else ""}:
            if data is None:
                found.append(Finding(code=Flaw.UNPUSHABLE, subject=path, detail="is over GitHub's limit of 100 MB"))
            else:
                suspects |= {(path, secret) for secret in secrets_in(path, data, secrets)}

    old = _held_by_base(workspace, base, suspects)
    for path, kind in sorted({(path, secret.kind) for path, secret in suspects if secret not in old}):
        detail = f"holds what looks like {kind}" if path else f"a commit's text holds what looks like {kind}"
        found.append(Finding(code=Flaw.SECRET, subject=secrets.redact(path), detail=detail))
    return found


def _changes(store: Store, commit: str, published: Sequence[str]) -> list[_Change]:
    """The files that the new commits add or change. For a merge, those that differ from all of its parents."""
    options = ["-z", "--raw", "-c", "--no-abbrev", "--no-renames", "--format="]
    raw = store.git("log", *options, commit, "--not", *published).checked("list the changed files")
    fields = list(filter(None, raw.split("\0")))
    changes = []
    for header, path in zip(fields[::2], fields[1::2], strict=True):
        # A header has a colon for each parent. Then come the modes and the blobs, each with the commit's own last.
        parents, words = header.count(":"), header.split()
        changes.append(_Change(mode=words[parents], blob=words[-2], path=path))
    return [change for change in changes if change.mode != _DELETED_MODE]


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


def _nested_repositories(store: Store, commit: str, changes: list[_Change]) -> list[Finding]:
    """For one of these, git would push a pointer to content that exists only here."""
    links = {change.path for change in changes if change.mode == SUBMODULE_MODE}
    if not links:
        return []
    declared = store.git("config", "-z", "--blob", f"{commit}:.gitmodules", "--get-regexp", r"\.path$").out
    nested = links - {entry.partition("\n")[2] for entry in declared.split("\0")}
    detail = "is a nested git repository, not a submodule"
    return [Finding(code=Flaw.UNPUSHABLE, subject=path, detail=detail) for path in sorted(nested)]
