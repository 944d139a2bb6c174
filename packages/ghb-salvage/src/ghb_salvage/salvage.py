"""Get a run's work onto its branch on GitHub, or keep it and say why not."""

import re

from ghb_core.base import log
from ghb_core.base.errors import GhbError, LeaseLostError, Retry, UnavailableError
from ghb_core.config.schema import Config
from ghb_core.host import history
from ghb_core.host.claim import Claim
from ghb_core.host.history import Event
from ghb_core.host.store import Store
from ghb_core.host.workspace import Workspace
from ghb_core.model.item import Item
from ghb_core.model.record import FailureKind, Record, RunStatus, SalvageSection, Stage
from ghb_core.model.references import CLOSING, references
from ghb_core.model.state import Untold

from . import gather
from .publish import Publisher
from .untold import RoundNotes

MAX_DOCUMENTS = 20
_DOCUMENT = r"(?i)(^|/)(specs?|plans?)/.*\.md$|(^|[/_.-])(spec|specification|plan|tasks)([_.-][^/]*)?\.md$"


_ENDINGS = {
    RunStatus.SUCCESS: "the agent finished",
    RunStatus.TIMEOUT: "timeout",
    RunStatus.MAX_TURNS: "the turn limit",
    RunStatus.STOPPED: "a stop request",
    RunStatus.STALLED: "a stall",
}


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
        log.warn(f"would commit and push:\n{workspace.unpushed()}")
        return
    try:
        record.salvage = _save(record, workspace, claim)
    except LeaseLostError as error:
        _tell_of_kept_work(record, workspace, error)
        record.salvage = SalvageSection(pushed=False, lost=True)
    except GhbError as error:
        _tell_of_kept_work(record, workspace, error)
        # Unlike other outages this one uses an attempt, so that work which cannot be pushed comes before a person.
        if isinstance(error, UnavailableError):
            raise GhbError(str(error)) from None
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


def _save(record: Record, workspace: Workspace, claim: Claim) -> SalvageSection:
    workspace.recover()
    item = claim.item()
    notes = RoundNotes(workspace, item)
    publisher = Publisher(workspace, claim, notes)
    found = gather.onto_branch(workspace, _commit_message(record), publisher.base)
    if found.was_unmerged:
        notes.add_concern("The agent left a merge unfinished, so the last commit may hold conflict markers.")
    tip = publisher.publish(found.tip)
    if found.stray:
        publisher.set_aside(found.stray, "the agent left its branch, and its commits conflict with it")
    with workspace.editing() as state:
        state.unsaved, state.refused = False, None
        if found.taken:
            state.aside = [*state.aside, found.taken]

    base, store, untold = publisher.base, workspace.store, notes.read()
    result = SalvageSection(
        branch=state.branch,
        pushed=publisher.pushed,
        commit=tip,
        commits=int(store.git("rev-list", "--count", f"{base}..{tip}").checked("count commits")) if tip else 0,
        new_commits=publisher.pushed and found.tip != state.start,
        changed=bool(untold.pushed_onto),
        concerns=[*untold.concerns, *found.kept],
    )
    if tip and result.commits:
        changed = store.git("diff", "-z", "--name-only", "--diff-filter=d", f"{base}...{tip}").out.split("\0")
        result.documents = [path for path in changed if re.search(_DOCUMENT, path)][:MAX_DOCUMENTS]
        result.closes = _closed_by_new_commits(store, item, tip, base, untold)
    return result


def _closed_by_new_commits(store: Store, item: Item, tip: str, base: str, untold: Untold) -> list[str]:
    """The issues that a merge would close through commit messages that nobody has been told of."""
    # In the first round of ghb's own branch every commit is new, even one from another host's attempt.
    # Otherwise only this round's are: earlier rounds were reported, and a pull request's author knows their own.
    is_all_new = not item.round and (not item.pull or item.pull.by_ghb)
    told = [] if is_all_new else untold.pushed_onto[:1] or [tip]
    messages = store.git("log", "--format=%B", tip, "--not", base, *told).checked("read commit messages")
    return [f"{repo}#{number}" for repo, number in references(messages, item.repo, after=CLOSING)][:100]


def _commit_message(record: Record) -> str:
    cause = _ENDINGS.get(record.run.status) if record.run else None
    if record.failure_kind == FailureKind.LIMIT:
        cause = "session limit"
    return f"chore: salvage uncommitted work after {cause or 'a failed run'}"
