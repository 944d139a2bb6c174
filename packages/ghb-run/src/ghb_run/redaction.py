"""Settings that the sandbox shows may hold a GitHub token. Those are covered by a copy without it."""

import os
from collections.abc import Iterator
from pathlib import Path

from ghb_core.base import files, ids
from ghb_core.host import secrets
from ghb_core.host.sandbox import Mount
from ghb_core.host.workspace import Workspace

MAX_SETTINGS_BYTES = 1_000_000


def redacted(workspace: Workspace, mounts: list[Mount]) -> Iterator[Mount]:
    if workspace.config.sandbox.mode == "none":
        return
    shared = [Path("/etc/environment"), *Path("/etc/profile.d").glob("*"), *Path.home().glob(".config/mise/**/*")]
    for path in (*(mount.target for mount in mounts if mount.source and not mount.writable), *shared):
        if os.access(path, os.R_OK) and path.is_file() and path.stat().st_size < MAX_SETTINGS_BYTES:
            original = path.read_text(encoding="utf-8", errors="replace")
            if (text := secrets.without_github_tokens(workspace.config, original)) != original:
                copy = workspace.directory / "redacted" / ids.digest(path)
                files.write_text(copy, text)
                copy.chmod(path.stat().st_mode & 0o777)
                yield Mount(path.resolve() if path.is_symlink() else path, copy)
