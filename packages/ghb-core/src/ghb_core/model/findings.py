"""What the inspection can find in an agent's work, what follows from each finding, and how it is worded."""

from collections.abc import Iterable, Sequence
from enum import Enum, StrEnum, auto
from typing import NamedTuple

from ghb_core.base import ids
from ghb_core.base.text import one_line
from ghb_core.base.typed import Typed

MAX_NAMED = 10  # Subjects in one sentence.


class Flaw(StrEnum):
    NO_DIFFERENCE = "no-difference"
    NO_CHANGE = "no-change"
    CONFLICT_MARKERS = "conflict-markers"
    SUBMODULE_BACKWARDS = "submodule-backwards"
    UNCOMMITTED = "uncommitted"
    IGNORED_SOURCE = "ignored-source"
    HIDDEN_EDIT = "hidden-edit"
    WORKTREE = "worktree"
    STASH = "stash"
    OTHER_BRANCH = "other-branch"
    NESTED_REPOSITORY = "nested-repository"
    SUBMODULE_EDIT = "submodule-edit"
    UNFINISHED = "unfinished"
    WORKFLOW = "workflow"
    SECRET = "secret"
    UNFILTERED = "unfiltered"
    UNPUSHABLE = "unpushable"
    COMMITTED_BY_GHB = "committed-by-ghb"
    LEFT_OUT = "left-out"
    COMMITTED_LITTER = "committed-litter"
    TESTS_DELETED = "tests-deleted"
    CHECK_CHANGED = "check-changed"
    SKIPS_CI = "skips-ci"


class Effect(Enum):
    NOTE = auto()  # It is named in the comment and in the pull request.
    PARK = auto()  # The pull request stays a draft, and the item is parked.
    HOLD = auto()  # Nothing is pushed, and the item is parked.


class Rule(NamedTuple):
    effect: Effect
    sentence: str  # For the owner and the agent. The subjects go in the braces.
    mend: str = ""  # What the agent is asked to do. Without this, the finding does not go back to it.
    acceptable: bool = True  # Whether resuming the item accepts it.
    is_local_work: bool = False  # It names work that only the workspace has, which must then be kept.


def _local_work(sentence: str, mend: str) -> Rule:
    return Rule(Effect.PARK, sentence, mend, is_local_work=True)


_TAKE_OUT = "Take that out of every commit that has it. You may rewrite commits that are not pushed."

RULES = {
    Flaw.NO_DIFFERENCE: Rule(Effect.PARK, "The branch does not differ from its base.", acceptable=False),
    Flaw.NO_CHANGE: Rule(
        Effect.PARK, "The agent said that it was done, but it changed nothing and gave no answer.", acceptable=False
    ),
    Flaw.CONFLICT_MARKERS: Rule(Effect.PARK, "There are conflict markers in {}.", "Resolve them, and commit."),
    Flaw.SUBMODULE_BACKWARDS: Rule(
        Effect.PARK,
        "The branch takes a submodule back to an earlier commit: {}.",
        "Unless that was asked for, commit the pointer that the base branch has.",
    ),
    Flaw.UNCOMMITTED: _local_work(
        "ghb did not commit these, as too many, too large, taken out of git, or refused by a hook or by git: {}.",
        "Commit what belongs to the change, and delete the rest.",
    ),
    Flaw.IGNORED_SOURCE: _local_work(
        "An ignore rule hides these new source files, so they are not pushed: {}.",
        "Commit those that belong to the change with `git add -f`, and delete the rest.",
    ),
    Flaw.HIDDEN_EDIT: _local_work(
        "Git was told to overlook the changes to {}, so they are not pushed.",
        "Clear the flag with `git update-index`, then commit or undo them.",
    ),
    Flaw.WORKTREE: _local_work(
        "Work in a linked worktree is not pushed: {}.", "Bring it onto your branch, or remove the worktree."
    ),
    Flaw.STASH: _local_work("What the agent stashed is not pushed: {}.", "Apply and commit it, or drop it."),
    Flaw.OTHER_BRANCH: _local_work("Work on {} is not pushed.", "Merge it into your branch, or delete it."),
    Flaw.NESTED_REPOSITORY: _local_work(
        "A nested git repository is not pushed: {}.", "Delete it, or delete its `.git` and commit its files."
    ),
    Flaw.SUBMODULE_EDIT: _local_work(
        "A change inside a submodule is not pushed: {}.", "Undo it, or say in your summary why it is needed."
    ),
    Flaw.UNFINISHED: Rule(
        Effect.HOLD,
        "Nothing is pushed, since git is in the middle of something: {}.",
        "Finish it or abort it. `git status` says how.",
        is_local_work=True,
    ),
    Flaw.WORKFLOW: Rule(
        Effect.HOLD,
        "CI files changed, and no trusted text speaks of CI: {}. A push would run them with the repository's secrets.",
        "Undo that change, unless the task needs it.",
    ),
    Flaw.SECRET: Rule(Effect.HOLD, "A secret would be published: {}.", _TAKE_OUT, acceptable=False),
    Flaw.UNFILTERED: Rule(
        Effect.HOLD,
        "These would be pushed without their git filter, which cannot run here: {}. Add them from your own clone.",
        "Take them out of your commits and of the working directory, and say so in your summary.",
        acceptable=False,
    ),
    Flaw.UNPUSHABLE: Rule(Effect.HOLD, "A push would fail or would lose content: {}.", _TAKE_OUT, acceptable=False),
    Flaw.COMMITTED_BY_GHB: Rule(Effect.NOTE, "ghb committed what the agent had left uncommitted: {}."),
    Flaw.LEFT_OUT: Rule(Effect.NOTE, "Left out, as ignored, generated or named like credentials: {}."),
    Flaw.COMMITTED_LITTER: Rule(Effect.NOTE, "The commits hold what is usually generated: {}."),
    Flaw.TESTS_DELETED: Rule(Effect.NOTE, "Tests are deleted: {}."),
    Flaw.CHECK_CHANGED: Rule(Effect.NOTE, "Files that the check itself runs are changed: {}."),
    Flaw.SKIPS_CI: Rule(Effect.NOTE, "A commit message switches CI off: {}."),
}


class Finding(Typed):
    code: Flaw
    subject: str = ""  # A path, a branch or a stash.
    detail: str = ""  # A few words that follow the subject.
    version: str = ""  # What the subject holds, such as a commit or blob. Accepting one version accepts no other.

    @property
    def rule(self) -> Rule:
        return RULES[self.code]

    @property
    def key(self) -> str:
        """What a summary's hidden line records, once the owner has been shown this finding."""
        return ids.digest(self.code, self.version or self.subject)[:8]

    def phrase(self) -> str:
        name = one_line(self.subject, 120).replace("`", "'")
        return f"`{name}` {self.detail}".strip() if name else self.detail


def with_effect(found: Iterable[Finding], *effects: Effect) -> list[Finding]:
    return [finding for finding in found if finding.rule.effect in effects]


def sentences(found: Sequence[Finding], *, with_mend: bool = False) -> list[str]:
    """One sentence for each kind of finding."""
    result = []
    for code in dict.fromkeys(finding.code for finding in found):
        phrases = [finding.phrase() for finding in found if finding.code == code]
        more = f" and {len(phrases) - MAX_NAMED:,} more" if len(phrases) > MAX_NAMED else ""
        sentence = RULES[code].sentence.format(", ".join(phrases[:MAX_NAMED]) + more)
        result.append(f"{sentence} {RULES[code].mend}" if with_mend else sentence)
    return result
