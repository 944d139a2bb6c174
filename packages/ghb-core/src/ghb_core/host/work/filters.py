"""Find the files whose content must pass a git filter on its way into a commit, such as git-crypt or Git LFS."""

import re
from collections.abc import Collection, Sequence

from ghb_core.base.command import run_command
from ghb_core.base.text import one_line
from ghb_core.host.workspace import Workspace
from ghb_core.model.findings import Finding, Flaw

# A filter with such a name hides or moves content. An agent could define it to do nothing, so it never counts as run.
_NEVER_RUNS_HERE = r"(?i)lfs|crypt|secret|sops|vault|gpg|age\b|annex|fat\b"


def unfiltered(workspace: Workspace, paths: Collection[str], commits: Sequence[str]) -> list[Finding]:
    """The attributes are read from each of the `commits`, since the agent may have removed one."""
    filters: dict[str, str] = {}
    for commit in commits if paths else ():
        filters |= _filters_at(workspace, commit, paths)
    missing = {name for name in set(filters.values()) if not _can_run(workspace, name)}
    return [
        Finding(code=Flaw.UNFILTERED, subject=path, detail=f"({'Git LFS' if name == 'lfs' else one_line(name, 40)})")
        for path, name in sorted(filters.items())
        if name in missing
    ]


def _filters_at(workspace: Workspace, commit: str, paths: Collection[str]) -> dict[str, str]:
    store = workspace.store
    if not store.git("grep", "-qF", "filter=", commit, "--", ":(glob)**/.gitattributes").ok:
        return {}
    # Git reads attributes from an index, so the commit is loaded into one of its own.
    index = workspace.directory / "attributes.index"
    git, env = ["git", f"--git-dir={store.path}"], store.environment() | {"GIT_INDEX_FILE": str(index)}
    run_command([*git, "read-tree", commit], env).checked("read attributes")
    asked = "".join(f"{path}\0" for path in paths)
    answer = run_command([*git, "check-attr", "--cached", "-z", "--stdin", "filter"], env, stdin=asked)
    index.unlink()
    fields = answer.checked("read attributes").split("\0")
    named = zip(fields[::3], fields[2::3], strict=False)
    return {path: name for path, name in named if name not in ("unspecified", "unset", "set", "")}


def _can_run(workspace: Workspace, name: str) -> bool:
    script = 'git config "filter.$1.clean" || git config "filter.$1.process"'
    return not re.search(_NEVER_RUNS_HERE, name) and workspace.shell(script, name).ok
