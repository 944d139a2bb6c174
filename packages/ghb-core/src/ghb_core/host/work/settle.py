"""Make a workspace's work into one commit on its branch, and inspect that. ghb-run and ghb-salvage both do this."""

from collections.abc import Sequence

from ghb_core.base import files
from ghb_core.base.errors import NeedsPersonError
from ghb_core.config.schema import Config
from ghb_core.host.work import difference, gather, leftovers, scan, surroundings
from ghb_core.host.work.straighten import base_commit, straighten
from ghb_core.host.workspace import Workspace
from ghb_core.model import file_kinds, findings, inspection
from ghb_core.model.findings import Effect, Finding
from ghb_core.model.inspection import LastWord, Surroundings
from ghb_core.model.item import Item
from ghb_core.model.record import Outcome, RunSection, RunStatus
from ghb_core.model.state import Inspected
from ghb_core.model.summary import Summary
from ghb_core.model.terms import Terms

_ENDINGS = {
    RunStatus.SUCCESS: "the agent finished",
    RunStatus.TIMEOUT: "timeout",
    RunStatus.MAX_TURNS: "the turn limit",
    RunStatus.STOPPED: "a stop request",
    RunStatus.STALLED: "a stall",
}


def settle_and_inspect(
    workspace: Workspace, item: Item, terms: Terms, run: RunSection | None, *, after_limit: bool = False
) -> Inspected:
    """`run` is how the agent's last turn ended, if that is known."""
    ending = "session limit" if after_limit else _ENDINGS.get(run.status if run else RunStatus.FAILED, "a failed run")
    is_finished = run is not None and run.status == RunStatus.SUCCESS
    left = leftovers.commit(workspace, f"after {ending}", is_finished=is_finished)

    store, base = workspace.store, base_commit(workspace)
    gathered = gather.onto_branch(workspace, base)
    tip = straighten(workspace, gathered.tip)

    pushed = workspace.state.pushed
    round_start = terms.round_start if terms.round == item.round else None
    found = difference.of(store, tip, base, pushed, round_start)
    if found.changes or pushed:
        credentials = list(filter(file_kinds.is_named_like_credentials, left.never))
        published = [*filter(None, [pushed]), "--branches"]
        found = found._replace(unpublishable=scan.unpublishable(workspace, tip, published, base, credentials))
    beside = surroundings.look(workspace, *filter(None, [gathered.stray]))
    return Inspected(
        tip=tip,
        stray=gathered.stray,
        files=len(found.changes),
        changed_in_round=found.changed_in_round,
        findings=inspection.inspect(found, beside, item, _last_word(workspace.config, run)),
        has_local_work=any(each.rule.is_local_work for each in inspection.beside_the_branch(beside)),
    )


def require_publishable(workspace: Workspace, item: Item, commit: str, pushed: str | None, base: str) -> None:
    """Check a commit that was made after the inspection, or beside it: a merge, or a side branch."""
    found = difference.of(workspace.store, commit, base, pushed, None)
    published = [*filter(None, [pushed]), "--branches"]
    found = found._replace(unpublishable=scan.unpublishable(workspace, commit, published, base))
    if holding := findings.with_effect(inspection.inspect(found, Surroundings(), item, LastWord()), Effect.HOLD):
        raise refusal(holding)


def refusal(holding: Sequence[Finding]) -> NeedsPersonError:
    return NeedsPersonError(" ".join(findings.sentences(holding)))


def _last_word(config: Config, run: RunSection | None) -> LastWord:
    if not run:
        return LastWord()
    summary = Summary.parse(files.text_or_nothing(run.summary))
    return LastWord(run.outcome == Outcome.COMPLETE, summary.is_answer, config.verify)
