"""Whether a pull request's tree passed a check on a clean checkout, and how that is worded. See docs/proof.md."""

import re
from enum import StrEnum

from ghb_core.base.text import one_line
from ghb_core.base.typed import Typed

MAX_COMMAND = 2000  # Characters. A hidden line holds the command, so that later rounds can run it.
AGENTS_CHECK_MINUTES = 30


class Chooser(StrEnum):
    OWNER = "owner"
    AGENT = "agent"


class Unchecked(StrEnum):
    """Why a tree has neither passed nor failed."""

    OFF = "off"
    NONE_NAMED = "none-named"
    TRIVIAL = "trivial"
    TIMED_OUT = "timed-out"
    NOT_RUN = "not-run"
    NOT_PUSHED = "not-pushed"
    CHANGED_SINCE = "changed-since"


class Step(StrEnum):
    """The commands of a proof, in their order."""

    SETUP = "setup"
    SERVICES = "services"
    CHECK = "check"


class Proof(Typed):
    """What is known of one tree. It is `run.verify` in a record, and `proof` in a hidden line."""

    passed: bool
    unchecked: Unchecked | None = None
    command: str = ""
    chosen_by: Chooser | None = None
    replaced: str = ""  # The command that was the check before this one.
    commit: str = ""
    tree: str = ""
    failed_step: Step = Step.CHECK
    fails_on_base: bool = False
    # These two stay on the host.
    runs: int = 1
    log: str | None = None

    @property
    def failed(self) -> bool:
        return not self.passed and not self.unchecked

    def verifies(self, commit: str) -> bool:
        """Whether a pull request with this commit at its head is verified."""
        return self.passed and self.commit == commit


def at_head(made: Proof | None, earlier: Proof | None, commit: str, tree: str) -> Proof:
    """What is true of the commit at a branch's head. `made` is this run's proof, and `earlier` the last one posted."""
    latest = made or earlier
    if not latest:
        return Proof(passed=False, unchecked=Unchecked.NOT_RUN, commit=commit, tree=tree)
    # A failure stands until a check passes, whatever has been pushed since.
    if latest.failed and latest.tree != tree:
        return latest
    result = latest.copy()
    result.commit, result.tree = commit, tree
    if latest.tree != tree and latest.passed:
        result.passed, result.unchecked = False, Unchecked.CHANGED_SINCE
    elif latest.tree != tree and not made:
        result.unchecked = Unchecked.NOT_RUN
    return result


_REASONS = {
    Unchecked.OFF: "`verify` is off for this repository.",
    Unchecked.NONE_NAMED: "`verify` is not set, and the agent named no check.",
    Unchecked.TRIVIAL: "the agent named {command}, which would pass whatever the code does.",
    Unchecked.TIMED_OUT: "{command}, chosen by the agent, ran out of time.",
    Unchecked.NOT_RUN: "no check has run on commit {commit}. ghb checks work when the agent says that it is complete.",
    Unchecked.NOT_PUSHED: "this run's work is not pushed.",
    Unchecked.CHANGED_SINCE: "the branch has changed since {command} passed.",
}
_FAILURES = {
    Step.SETUP: "`setup` failed on a clean checkout of {commit}, before {command}, chosen by {chooser}.",
    Step.SERVICES: "`services` failed on a clean checkout of {commit}, before {command}, chosen by {chooser}.",
    Step.CHECK: "{command}, chosen by {chooser}, failed on a clean checkout of {commit}.",
}


def describe(proof: Proof) -> str:
    """One paragraph that starts with "Verified" or "Not verified"."""
    if proof.passed:
        template = "**Verified**: {command}, chosen by {chooser}, passed on a clean checkout of {commit}."
    elif proof.unchecked:
        template = f"**Not verified**: {_REASONS[proof.unchecked]}"
    else:
        template = f"**Not verified**: {_FAILURES[proof.failed_step]}"
    chooser = "the agent" if proof.chosen_by == Chooser.AGENT else "the owner (`verify`)"
    parts = [template.format(command=_as_code(proof.command), chooser=chooser, commit=proof.commit[:12] or "the work")]
    if proof.fails_on_base:
        parts.append("It fails on the base branch too.")
    if proof.replaced:
        parts.append(f"The check was {_as_code(proof.replaced)} before.")
    return " ".join(parts)


def _as_code(command: str) -> str:
    """A code span that no backtick in the command can end."""
    line = one_line(command.replace("\n", " ⏎ "), MAX_COMMAND) or "the check"
    longest = max(map(len, re.findall("`+", line)), default=0)
    ticks = "`" * (longest + 1)
    return f"{ticks} {line} {ticks}" if longest else f"`{line}`"
