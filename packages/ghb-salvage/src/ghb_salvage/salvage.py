"""Get a run's work onto its branch on GitHub, or keep it and say why not."""

import re
from pathlib import Path

from ghb_core.base import log, stored
from ghb_core.base.errors import GhbError, LeaseLostError, Retry
from ghb_core.config.schema import Config
from ghb_core.host import history
from ghb_core.host.claim import Claim
from ghb_core.host.history import Event
from ghb_core.host.store import Store
from ghb_core.host.work import settle, surroundings
from ghb_core.host.workspace import Workspace
from ghb_core.model import findings
from ghb_core.model.findings import Effect
from ghb_core.model.item import Item
from ghb_core.model.record import FailureKind, Record, SalvageSection, Stage
from ghb_core.model.references import CLOSING, references
from ghb_core.model.state import Inspected

from .publish import Publisher
from .untold import RoundNotes

MAX_DOCUMENTS = 20
_DOCUMENT = r"(?i)(^|/)(specs?|plans?)/.*\.md$|(^|[/_.-])(spec|specification|plan|tasks)([_.-][^/]*)?\.md$"


def salvage(record: Record, config: Config, *, dry_run: bool) -> None:
    if record.error and not record.claim:
        return
    if record.is_read_only:
        record.salvage = SalvageSection(pushed=False)
        return
    claim = None if dry_run else Claim.of(record)
    workspace = _workspace(record, config, claim)
    if not workspace or not workspace.path.exists():
        return
    if not claim:
        unpushed = surroundings.unpushed_work(workspace) or ["Everything is pushed."]
        log.notice(f"{record.name}: would commit, inspect and push. {' '.join(unpushed)}")
        return
    try:
        _save(record, workspace, claim)
    except LeaseLostError as error:
        _tell_of_kept_work(record, workspace, error)
        record.salvage = SalvageSection(pushed=False, lost=True)
    except GhbError as error:
        _tell_of_kept_work(record, workspace, error)

        raise


def _tell_of_kept_work(record: Record, workspace: Workspace, error: GhbError) -> None:
    log.warn(f"{record.name}: its work is kept in {workspace.path}")
    history.add(Event.KEPT, repo=record.repo, number=record.number, path=str(workspace.path), reason=str(error))
    if error.retry == Retry.NEVER:
        with workspace.editing() as state:
            state.refused = str(error)  # The next run is told, and may mend it.


def _workspace(record: Record, config: Config, claim: Claim | None) -> Workspace | None:
    if record.workspace or not record.error:
        return Workspace.of(record, config)
    if claim and record.error.stage == Stage.CLAIM:
        # The claim has given up on runs that were killed. Those saved nothing, so save the last one's work now.
        return next(iter(Workspace.existing(config, record.repo, claim.key)), None)
    return None


def _save(record: Record, workspace: Workspace, claim: Claim) -> None:
    workspace.recover()
    item = _item_as_given(record, claim)
    inspected = _inspect(record, workspace, claim, item)
    blocking = findings.with_effect(inspected.findings, Effect.PARK) if record.has_succeeded() else []
    if holding := findings.with_effect(inspected.findings, Effect.HOLD):
        # Only what the owner is shown goes into the record, since a summary records all of that as shown.
        record.salvage = SalvageSection(
            pushed=False, findings=[*holding, *blocking], concerns=findings.sentences(blocking)
        )
        raise settle.refusal(holding)

    notes = RoundNotes(workspace, item)
    publisher = Publisher(workspace, claim, notes, item, inspected=inspected.tip)
    # Commits that add up to no difference get no branch.
    is_empty = not inspected.files and not workspace.state.pushed
    tip = None if is_empty else publisher.publish(inspected.tip)
    if inspected.stray:
        publisher.set_aside(inspected.stray, "the agent left its branch, and its commits conflict with it")
    with workspace.editing() as state:
        state.unsaved, state.refused, state.has_local_work = False, None, inspected.has_local_work
        if is_empty and inspected.tip != state.start:
            state.aside = [*state.aside, inspected.tip]

    base, store, untold = publisher.base, workspace.store, notes.read()
    result = record.salvage = SalvageSection(
        branch=state.branch,
        pushed=publisher.pushed,
        commit=tip,
        commits=int(store.git("rev-list", "--count", f"{base}..{tip}").checked("count commits")) if tip else 0,
        new_commits=publisher.pushed and inspected.tip != state.start,
        changed=inspected.changed_in_round,
        concerns=[*untold.concerns, *findings.sentences(blocking)],
        findings=[*blocking, *findings.with_effect(inspected.findings, Effect.NOTE)],
    )
    if tip and result.commits:
        changed = store.git("diff", "-z", "--name-only", "--diff-filter=d", f"{base}...{tip}").out.split("\0")
        result.documents = [path for path in changed if re.search(_DOCUMENT, path)][:MAX_DOCUMENTS]
        result.closes = _closed_by_new_commits(store, item, tip, base, settle.round_start(item, claim.terms))


def _item_as_given(record: Record, claim: Claim) -> Item:
    given = stored.read(Item, Path(record.run.thread)) if record.run and record.run.thread else Item()
    return given if given.number else claim.item()


def _inspect(record: Record, workspace: Workspace, claim: Claim, item: Item) -> Inspected:
    """Use ghb-run's inspection if the workspace has not changed since. A user's own stage may have changed it."""
    with workspace.editing() as state:
        earlier, state.inspected = state.inspected, None
    is_this_runs = record.run is not None and not record.run.replayed
    if earlier and is_this_runs and workspace.shell("git rev-parse HEAD; git status -s").out.strip() == earlier.tip:
        return earlier
    after_limit = record.failure_kind == FailureKind.LIMIT
    return settle.settle_and_inspect(workspace, item, claim.terms, record.run, after_limit=after_limit)


def _closed_by_new_commits(store: Store, item: Item, tip: str, base: str, round_start: str | None) -> list[str]:
    """The issues that a merge would close through commit messages that nobody has been told of."""
    # In the first round of ghb's own branch every commit is new, even one from another host's attempt.
    # Otherwise only this round's are: earlier rounds were reported, and a pull request's author knows their own.
    is_all_new = not item.round and (not item.pull or item.pull.by_ghb)
    told = [round_start] if round_start and not is_all_new else []
    listed = store.git("log", "--ignore-missing", "--format=%B", tip, "--not", base, *told)
    messages = listed.checked("read commit messages")
    return [f"{repo}#{number}" for repo, number in references(messages, item.repo, after=CLOSING)][:100]
