"""Make a workspace's work into one commit on its branch, and inspect that. ghb-run and ghb-salvage both do this."""

import threading
from collections.abc import Sequence
from contextlib import suppress

from ghb_core.base import clock, files
from ghb_core.base.errors import GhbError, NeedsPersonError
from ghb_core.host.store import Store
from ghb_core.host.work import difference, gather, leftovers, scan, surroundings, unfinished
from ghb_core.host.work.bundle import bring_to_store
from ghb_core.host.work.straighten import base_commit, straighten
from ghb_core.host.workspace import Workspace
from ghb_core.model import check_choice, file_kinds, findings, inspection
from ghb_core.model.findings import Effect, Finding, Flaw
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
    if is_finished:
        head, halfway = unfinished.look(workspace)
        if holding := inspection.unaccepted(halfway, item):
            # The workspace stays as it is, so that the agent can go on from there.
            return Inspected(tip=head, findings=holding, has_local_work=True)
    store = workspace.store
    # The base may have been rewritten during the run. Fetch it while the workspace is being tidied.
    fetching = threading.Thread(target=_fetch_if_possible, args=[store])
    fetching.start()
    left = leftovers.commit(workspace, f"after {ending}", is_finished=is_finished)
    gathered = gather.onto_branch(workspace, base_commit(workspace))
    bring_to_store(workspace, gathered.tip)
    beside = surroundings.look(workspace, *filter(None, [gathered.stray]))
    with workspace.editing() as state:
        others = [each for each in beside.out_of_sight if each.code == Flaw.OTHER_BRANCH]
        state.other_branches = [each.version.partition(" ")[0] for each in others]
    fetching.join()
    tip, base = straighten(workspace, gathered.tip), base_commit(workspace)

    pushed = workspace.state.pushed
    found = difference.of(store, tip, base, pushed, round_start(item, terms))
    if found.changes or pushed:
        credentials = list(filter(file_kinds.is_named_like_credentials, left.never))
        published = [*filter(None, [pushed]), "--branches"]
        found = found._replace(unpublishable=scan.unpublishable(workspace, tip, published, base, credentials))
    return Inspected(
        tip=tip,
        stray=gathered.stray,
        files=len(found.changes),
        changed_in_round=found.changed_in_round,
        findings=inspection.inspect(found, beside, item, _last_word(workspace, item, run)),
        has_local_work=any(each.rule.is_local_work for each in inspection.beside_the_branch(beside)),
    )


def round_start(item: Item, terms: Terms) -> str | None:
    """The commit that the pull request had when this round began, if there was one then."""
    return terms.round_start if terms.round_start and terms.round == item.round else None


def require_publishable(workspace: Workspace, item: Item, commit: str, pushed: str | None, base: str) -> None:
    """Check a commit that was made after the inspection, or beside it: a merge, or a side branch."""
    found = difference.of(workspace.store, commit, base, pushed, None)
    published = [*filter(None, [pushed]), "--branches"]
    found = found._replace(unpublishable=scan.unpublishable(workspace, commit, published, base))
    if holding := findings.with_effect(inspection.inspect(found, Surroundings(), item, LastWord()), Effect.HOLD):
        raise refusal(holding)


def refusal(holding: Sequence[Finding]) -> NeedsPersonError:
    return NeedsPersonError(" ".join(findings.sentences(holding)))


def _fetch_if_possible(store: Store) -> None:
    """In an outage the work must still be committed. The push then fails, and a later tick inspects it again."""
    with suppress(GhbError):
        store.fetch(unless_since=clock.uptime())


def _last_word(workspace: Workspace, item: Item, run: RunSection | None) -> LastWord:
    if not run:
        return LastWord()
    summary = Summary.parse(files.text_or_nothing(run.summary))
    previous = workspace.state.failed_check or item.last_proof()
    check = check_choice.choose(workspace.config.verify, summary.check, previous)
    return LastWord(run.outcome == Outcome.COMPLETE, summary.is_answer, check.command)
