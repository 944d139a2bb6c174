"""Ask the store what difference a pull request would have."""

import re

from ghb_core.base.git import SUBMODULE_MODE
from ghb_core.host.store import Store
from ghb_core.host.work.leftovers import SALVAGE_SUBJECT
from ghb_core.model.inspection import Change, Difference

_MARKER = "^(<{7}|>{7})( |\r?$)"


def of(store: Store, tip: str, base: str, pushed: str | None, round_start: str | None) -> Difference:
    """`pushed` is the branch's commit on GitHub, and `round_start` the one that it had when this round began."""
    fork_point = store.git("merge-base", base, tip).out.strip() or base
    changes = changes_between(store, fork_point, tip, "--find-renames")
    if not changes:
        return Difference(is_on_github=bool(pushed))
    since_push = {change.path for change in changes_between(store, pushed, tip)} if pushed else None
    messages = store.git("log", "-z", "--format=%B", tip, "--not", base).checked("read commit messages").split("\0")
    has_ghbs_commits = any(message.startswith(SALVAGE_SUBJECT) for message in messages)
    return Difference(
        changes=changes,
        unpushed=[change for change in changes if since_push is None or change.path in since_push],
        is_on_github=bool(pushed),
        changed_in_round=not round_start or _has_changed(store, round_start, tip, fork_point),
        with_markers=_with_new_markers(store, fork_point, tip),
        rewound_submodules=[change.path for change in changes if _is_rewound(store, change, base)],
        messages=messages,
        committed_by_ghb=_committed_by_ghb(store, tip, base) if has_ghbs_commits else (),
    )


def changes_between(store: Store, old: str, new: str, *options: str) -> list[Change]:
    raw = store.git("diff-tree", "-r", "-z", "--raw", "--no-abbrev", *options, old, new).checked("compare two commits")
    fields = iter(raw.split("\0")[:-1])
    found = []
    for header in fields:
        _, mode, _, blob, status = header.split()
        moved_from = next(fields) if status.startswith("R") else ""
        found.append(Change(next(fields), status[0], mode, blob, moved_from))
    return found


def _has_changed(store: Store, old: str, new: str, fork_point: str) -> bool:
    """Merging the base counts even if no file changes, as when every conflict is resolved for the branch's side."""
    return not store.git("diff-tree", "-r", "--quiet", old, new).ok or not store.contains(old, fork_point)


def _with_new_markers(store: Store, old: str, new: str) -> list[str]:
    """A file that had such lines already, as a fixture or a manual may, counts only if it gains more."""
    touched = changes_between(store, old, new, "--find-renames", "--diff-filter=d", f"-G{_MARKER}")

    def count(commit: str, path: str) -> int:
        text = store.git("cat-file", "blob", f"{commit}:{path}").out
        return len(re.findall(_MARKER, text, re.MULTILINE))

    return [each.path for each in touched if count(new, each.path) > count(old, each.moved_from or each.path)]


def _is_rewound(store: Store, change: Change, base: str) -> bool:
    """Whether a submodule points to a commit that the base had before, and has moved on from."""
    if change.mode != SUBMODULE_MODE or change.status != "M":
        return False
    if store.git("rev-parse", f"{base}:{change.path}").out.strip() == change.blob:
        return False
    search = ["log", "-1", "-m", "--format=%h", f"--find-object={change.blob}", base, "--", change.path]
    return bool(store.git("--literal-pathspecs", *search).out)


def _committed_by_ghb(store: Store, tip: str, base: str) -> list[str]:
    options = ["-z", "--format=", "--name-only", "--no-renames", f"--grep=^{SALVAGE_SUBJECT}"]
    return list(filter(None, store.git("log", *options, tip, "--not", base).out.split("\0")))
