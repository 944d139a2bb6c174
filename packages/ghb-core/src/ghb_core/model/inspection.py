"""The one inspection between an agent's last word and the push. It is a pure function of what git reports."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ghb_core.base import ids
from ghb_core.model import file_kinds, findings, leftover_rules
from ghb_core.model.findings import Finding, Flaw
from ghb_core.model.item import Item
from ghb_core.model.leftover_rules import Leftover
from ghb_core.model.record import Outcome

MAX_OF_A_KIND = 100  # A record and a hidden line have room for no more.
_SPEAKS_OF_CI = r"(?i)\bCI\b|\bworkflows?\b|github actions?|\.github/|continuous integration|circleci|buildkite|jenkins"
_SKIP_CI = r"(?im)\[(?:skip[ -]ci|ci[ -]skip|no ci|skip actions|actions skip)\]|^skip-checks: ?true"
# The files that define what a program runs.
_RUN_BY = {
    r"\bmake\b": r"(GNUm|M|m)akefile",
    r"\b(npm|pnpm|yarn|bun)\b": r"package\.json|(jest|vitest)\.config\.\w+",
    r"\bpytest\b": r"(.*/)?conftest\.py|pytest\.ini",
    r"\bnox\b": r"noxfile\.py",
    r"\btox\b": r"tox\.(ini|toml)",
    r"\bjust\b": r"[Jj]ustfile",
    r"\brake\b": r"Rakefile",
}


class Change(NamedTuple):
    path: str
    status: str  # As git gives it: A, M, D, T, or R for a file that was moved here.
    mode: str = "100644"
    blob: str = ""
    moved_from: str = ""


class Difference(NamedTuple):
    """What the pull request would have. The store reports it, so the agent cannot colour it."""

    changes: Sequence[Change] = ()
    unpushed: Sequence[Change] = ()  # Those of the changes that GitHub does not have yet.
    is_on_github: bool = False  # The branch exists there.
    changed_in_round: bool = False
    with_markers: Sequence[str] = ()  # Paths that gain conflict markers.
    rewound_submodules: Sequence[str] = ()
    messages: Sequence[str] = ()
    committed_by_ghb: Sequence[str] = ()
    unpublishable: Sequence[Finding] = ()  # What the scan found in the new commits.


class Surroundings(NamedTuple):
    """What the workspace holds beside its branch."""

    leftovers: Sequence[Leftover] = ()
    ignored: Sequence[str] = ()  # The tops of the ignored trees, apart from litter and from what `setup` made.
    ignored_files: Sequence[str] = ()  # The files in those of them that are no build's output.
    tracked: Sequence[str] = ()  # Listed only if something is ignored.
    worktrees: Sequence[str] = ()
    out_of_sight: Sequence[Finding] = ()  # Stashes, branches and the like, with work that the branch lacks.


class LastWord(NamedTuple):
    says_complete: bool = False
    is_answer: bool = False
    check: str = ""  # The command that verifies the work.


def inspect(difference: Difference, surroundings: Surroundings, item: Item, word: LastWord) -> list[Finding]:
    """Every finding, apart from those that the owner has accepted by resuming the item."""
    blobs = {change.path: change.blob for change in difference.changes}
    found = [
        *_emptiness(difference, item, word),
        *_each_version(Flaw.CONFLICT_MARKERS, {path: blobs[path] for path in difference.with_markers}),
        *_each_version(Flaw.SUBMODULE_BACKWARDS, {path: blobs[path] for path in difference.rewound_submodules}),
        *_workflows(difference, item),
        *difference.unpublishable[:MAX_OF_A_KIND],
        *beside_the_branch(surroundings),
        *_worth_naming(difference, word.check),
    ]
    return unaccepted(found, item)


def unaccepted(found: Sequence[Finding], item: Item) -> list[Finding]:
    shown = {key for note in item.notes for key in note.findings}
    return [finding for finding in found if not (finding.rule.acceptable and finding.key in shown)]


def beside_the_branch(surroundings: Surroundings) -> list[Finding]:
    left = leftover_rules.sort(surroundings.leftovers, is_finished=True)
    nested = [path for path in left.nested if path.rstrip("/") not in surroundings.worktrees]
    sources = _hidden_sources(surroundings)
    ignored = [top for top in surroundings.ignored if not any(path.startswith(top) for path in sources)]
    return [
        *_each_version(Flaw.UNCOMMITTED, {each.path: str(each.size) for each in (*left.to_commit, *left.for_agent)}),
        *_each(Flaw.NESTED_REPOSITORY, nested),
        *_each_version(Flaw.IGNORED_SOURCE, dict.fromkeys(sources, "")),
        *surroundings.out_of_sight[:MAX_OF_A_KIND],
        *_each(Flaw.LEFT_OUT, [*left.never, *ignored]),
    ]


def _each(code: Flaw, paths: Sequence[str]) -> list[Finding]:
    """A finding for each path. Where there are many, a directory that holds a good part of them stands for those."""
    counts = Counter(posixpath.dirname(path).partition("/")[0] for path in paths)
    crowded = {top: count for top, count in counts.items() if top and count > findings.MAX_NAMED}
    found = [Finding(code=code, subject=f"{top}/", detail=f"({count:,} files)") for top, count in crowded.items()]
    found += [Finding(code=code, subject=path) for path in paths if path.partition("/")[0] not in crowded]
    return found[:MAX_OF_A_KIND]


def _each_version(code: Flaw, versions: Mapping[str, str]) -> list[Finding]:
    """Like `_each`, but a finding is a new one once its paths or their versions change. It must be accepted anew."""
    found = _each(code, list(versions))
    for finding in found:
        is_directory = finding.subject.endswith("/")
        paths = [path for path in versions if path.startswith(finding.subject)] if is_directory else [finding.subject]
        finding.version = ids.digest(*(f"{path} {versions[path]}" for path in sorted(paths)))
    return found


def _emptiness(difference: Difference, item: Item, word: LastWord) -> list[Finding]:
    if not word.says_complete:
        return []
    if not difference.changes and difference.is_on_github:
        return [Finding(code=Flaw.NO_DIFFERENCE)]
    has_done_something = difference.changes and (difference.changed_in_round or _needs_no_new_work(item))
    return [] if has_done_something or word.is_answer else [Finding(code=Flaw.NO_CHANGE)]


def _needs_no_new_work(item: Item) -> bool:
    """Whether the owner resumed a parked item only to accept its findings, or without asking for anything."""
    last = item.last_summary()
    if item.own_pull and item.round and not any(note.outcome and note.round == item.round - 1 for note in item.notes):
        return True  # GitHub refused the last round's summary, so its work is still to be reported.
    if not last or last.outcome != Outcome.NEED_ATTENTION:
        return False
    new_posts = [post for post in item.instructions() if post.at > (last.seen or "")]
    is_asked = item.causes or any(post.text.lower() != "/ghb" for post in new_posts)
    return bool(last.findings) or not is_asked


def _workflows(difference: Difference, item: Item) -> list[Finding]:
    changed = [change for change in difference.unpushed if file_kinds.is_ci(change.path)]
    trusted_text = "\n".join([item.trusted_title, *(post.text for post in item.instructions())])
    if not changed or item.phases_speak_of_ci or speaks_of_ci(trusted_text):
        return []
    return [Finding(code=Flaw.WORKFLOW, subject=each.path, version=each.path + each.blob) for each in changed]


def speaks_of_ci(text: str) -> bool:
    return bool(re.search(_SPEAKS_OF_CI, text))


def _hidden_sources(surroundings: Surroundings) -> list[str]:
    """Ignored files that a person would have written. One that shares its name with a tracked file is compiled."""
    litter = file_kinds.litter_roots(surroundings.ignored_files)
    sources = [path for path in surroundings.ignored_files if file_kinds.is_source(path) and path not in litter]
    endings: dict[str, set[str]] = defaultdict(set)
    for path in filter(file_kinds.is_source, surroundings.tracked if sources else ()):
        stem, ending = posixpath.splitext(posixpath.basename(path))
        endings[stem].add(ending)

    def is_compiled(path: str) -> bool:
        stem, ending = posixpath.splitext(posixpath.basename(path))
        return ending in (".js", ".mjs", ".cjs", ".css", ".c") and bool(endings[stem] - {ending})

    return [path for path in sources if not is_compiled(path)]


def _worth_naming(difference: Difference, check: str) -> list[Finding]:
    present = {change.path for change in difference.changes}
    added = [change.path for change in difference.changes if change.status == "A"]
    deleted = [change.path for change in difference.changes if change.status == "D"]
    moved = [change for change in difference.changes if change.moved_from]
    # A test that is moved to a name which is no test's does not run any more.
    deleted += [change.moved_from for change in moved if not file_kinds.is_test(change.path)]
    altered = [change.path for change in difference.changes if change.status != "A"]
    altered += [change.moved_from for change in moved]
    skipping = [message.partition("\n")[0] for message in difference.messages if re.search(_SKIP_CI, message)]
    return [
        *_each(Flaw.COMMITTED_BY_GHB, [path for path in dict.fromkeys(difference.committed_by_ghb) if path in present]),
        *_each(Flaw.COMMITTED_LITTER, list(dict.fromkeys(file_kinds.litter_roots(added).values()))),
        *_each(Flaw.TESTS_DELETED, list(filter(file_kinds.is_test, deleted))),
        *_each(Flaw.CHECK_CHANGED, _run_by(check, altered, added)),
        *(Finding(code=Flaw.SKIPS_CI, subject=subject) for subject in skipping[:MAX_OF_A_KIND]),
    ]


def _run_by(check: str, altered: Sequence[str], added: Sequence[str]) -> list[str]:
    """The changed files that the check names, or that define what one of its programs runs."""
    named = {posixpath.normpath(word) for word in re.findall(r"[\w./@+-]+", check)}
    patterns = [defining for program, defining in _RUN_BY.items() if re.search(program, check)]
    # A new test that the check names is the usual case, and no news.
    scripts = [*altered, *(path for path in added if not file_kinds.is_test(path))]
    found = [path for path in scripts if path in named]
    found += [path for path in (*altered, *added) if any(re.fullmatch(pattern, path) for pattern in patterns)]
    return list(dict.fromkeys(found))
