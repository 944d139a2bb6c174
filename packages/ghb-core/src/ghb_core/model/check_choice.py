"""Whether a run's work needs a check, and which command that is."""

from typing import Literal, NamedTuple

from ghb_core.model.item import Item
from ghb_core.model.proof import MAX_COMMAND, Chooser, Proof, Unchecked
from ghb_core.model.record import Outcome
from ghb_core.model.state import Inspected
from ghb_core.model.trivial import checks_nothing


class Choice(NamedTuple):
    command: str = ""
    chosen_by: Chooser | None = None
    unchecked: Unchecked | None = None  # Why there is nothing to run.


def needs_check(item: Item, inspected: Inspected, tree: str) -> bool:
    """A round that changed nothing needs none, unless it would complete work that has not passed yet."""
    if not inspected.files:
        return False
    if inspected.changed_in_round:
        return True
    earlier = item.last_proof()
    if earlier and earlier.passed and earlier.tree == tree:
        return False
    would_become_ready = not item.pull or (item.pull.by_ghb and item.pull.draft)
    summary = item.last_summary()
    was_parked = summary is not None and summary.outcome == Outcome.NEED_ATTENTION
    return would_become_ready or (earlier is not None and (earlier.failed or was_parked))


def choose(configured: str | Literal[False], named: str, previous: Proof | None) -> Choice:
    """`configured` is the `verify` setting, and `named` the agent's `ghb-verify:` line.

    If the agent names nothing that can fail, its previous check stays. So it cannot drop one that has failed.
    """
    if configured is False:
        return Choice(unchecked=Unchecked.OFF)
    if configured:
        return Choice(configured, Chooser.OWNER)
    kept = previous.command if previous and previous.chosen_by == Chooser.AGENT else ""
    for command in (named, kept):
        if command and not checks_nothing(command):
            return Choice(command, Chooser.AGENT)
    if named:
        return Choice(named, Chooser.AGENT, Unchecked.TRIVIAL)
    return Choice(unchecked=Unchecked.NONE_NAMED)


def replaced_command(choice: Choice, previous: Proof | None) -> str:
    """The check that was in force before this choice, if it was another."""
    if not previous or previous.unchecked == Unchecked.TRIVIAL or not choice.command:
        return ""
    return "" if previous.command[:MAX_COMMAND] == choice.command[:MAX_COMMAND] else previous.command
