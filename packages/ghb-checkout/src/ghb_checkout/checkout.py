"""Bring the store up to date, choose the branch, and make or refresh the clone."""

from contextlib import suppress
from datetime import UTC, datetime
from functools import cache, partial

from ghb_core.base import clock, times
from ghb_core.base.errors import GhbError, NeedsPersonError, Retry
from ghb_core.config.schema import Config
from ghb_core.github import items
from ghb_core.github.client import client
from ghb_core.github.trust import Trust
from ghb_core.host import clone, sandbox, submodules
from ghb_core.host.claim import Claim
from ghb_core.host.holding import Holding
from ghb_core.host.store import Store
from ghb_core.host.work import straighten
from ghb_core.host.workspace import Workspace
from ghb_core.model.item import Item
from ghb_core.model.record import Record, WorkspaceSection

from . import branch, damage, pushes, reading, refresh


def checkout(record: Record, config: Config, *, dry_run: bool) -> None:
    if record.claim:
        claim = Claim.of(record)
        _check_out_despite_damage(record, config, claim.item(), claim.key, claim.read().began, dry_run=dry_run)
        return
    item = items.require(config, record)
    if not item.description:
        raise NeedsPersonError(item.text_doubt)
    with Holding(Claim(record.repo, item.key)) as holding:
        if not dry_run:
            sandbox.require(config)
            if not holding.reserve():
                raise GhbError("a run on this host is using its workspace; wait for that to end")
        _check_out_despite_damage(record, config, item, item.key, clock.uptime(), dry_run=dry_run)


def _check_out_despite_damage(
    record: Record, config: Config, item: Item, key: int | str, began: float | None, *, dry_run: bool
) -> None:
    """If the checkout fails and the store turns out to be damaged, fetch it anew and try once more."""
    try:
        _check_out(record, config, item, key, began, dry_run=dry_run)
    except GhbError as error:
        store = Store(record.repo)
        if dry_run or error.retry != Retry.COUNTED or not store.path.exists():
            raise
        store.repair()
        if store.was_fetched():
            raise
        _check_out(record, config, item, key, began, dry_run=dry_run)


def _clear_damage(config: Config, item: Item, key: int | str, began: float | None) -> None:
    """Set aside the item's damaged workspaces. The store comes first, since its damage shows in them too."""
    store = Store(item.repo)
    for workspace in Workspace.existing(config, item.repo, key):
        if not workspace.path.exists():
            continue
        # Work can be unsaved because of a power cut, or because the store could not take it.
        if workspace.state.unsaved or damage.is_damaged(workspace):
            store.repair()
            _fetch(store, item, began)
            with suppress(GhbError):  # In a damaged repository this fails too.
                workspace.recover(in_any_case=True)
            if damage.is_damaged(workspace):
                damage.put_away(workspace, item.number)


def _check_out(
    record: Record, config: Config, item: Item, key: int | str, began: float | None, *, dry_run: bool
) -> None:
    store = Store(record.repo)
    if record.is_read_only:
        workspace, name = Workspace.for_branch(config, record.repo, f"r{item.number}", ""), ""
        if not dry_run:
            reading.prepare(workspace, item, _fetch(store, item, began) if config.is_home(store.repo) else None)
    else:
        if not dry_run:
            _clear_damage(config, item, key, began)
        refs = _refs_seen(item) if dry_run else _fetch(store, item, began)
        remote = [ref.removeprefix("refs/heads/") for ref in refs if ref.startswith("refs/heads/")]
        earlier = {each.state.branch: each for each in reversed(Workspace.existing(config, record.repo, key))}
        local = {name: bool(each.state.pushed) for name, each in reversed(earlier.items())}
        pushes_of = cache(partial(_pushes_of, Trust(client(), config, item.repo), store, item))
        name = branch.choose(item, remote, local, pushes_of)
        workspace = earlier.get(name) or Workspace.for_branch(config, record.repo, key, name)
        if not dry_run:
            commit = refs.get(_upstream(item, name))
            foreign = commit is not None and _is_foreign(item, pushes_of(name), commit)
            _prepare(workspace, item, name, refs, foreign=foreign)
    record.workspace = WorkspaceSection(path=str(workspace.path), branch=name)


def _pushes_of(trust: Trust, store: Store, item: Item, name: str) -> pushes.Pushes:
    fork = item.pull.fork if item.pull else None
    found = pushes.read(trust, fork.repo if fork and fork.repo else item.repo, name)
    if found.creator:
        return found
    seconds = store.git("log", "-1", "--format=%ct", _upstream(item, name), "--").out.strip()
    committed = min(int(seconds or 0), clock.now().timestamp())  # A commit can claim a year that no calendar has.
    return found._replace(at=times.iso(datetime.fromtimestamp(committed, UTC)))


def _is_foreign(item: Item, pushed: pushes.Pushes, commit: str) -> bool:
    """Whether someone untrusted may have written part of the branch, which is at `commit` on GitHub."""
    if pushed.untrusted or (item.pull and not item.pull.accepted):
        return True
    # GitHub's record can lag behind the branch, and then the last pusher is unknown.
    return bool(pushed.commits) and commit not in pushed.commits


def _upstream(item: Item, name: str) -> str:
    """The branch's ref in the store. A fork's branch may share a name with one of ours, so it goes by its number."""
    return f"refs/pull/{item.pull.number}/head" if item.pull and item.pull.fork else f"refs/heads/{name}"


def _refs_seen(item: Item) -> dict[str, str]:
    """The refs and commits that GitHub's API showed with the item."""
    refs = {f"refs/heads/{name}": commit for name, commit in item.heads.items()}
    if item.pull:
        refs[_upstream(item, item.pull.head)] = item.pull.commit
    return refs


def _fetch(store: Store, item: Item, began: float | None) -> dict[str, str]:
    expected = _refs_seen(item)
    pull_refs = [ref for ref in expected if ref.startswith("refs/pull/")]
    store.fetch(*pull_refs, unless_since=began)
    refs = store.refs()
    if not expected.items() <= refs.items():  # The shared fetch began before the lease was ours.
        store.fetch(*pull_refs)
        refs = store.refs()
    return refs


def _prepare(workspace: Workspace, item: Item, name: str, refs: dict[str, str], *, foreign: bool) -> None:
    pull, upstream = item.pull, _upstream(item, name)
    default = f"refs/heads/{item.default_branch}"
    base = f"refs/heads/{pull.base}" if pull else default
    for ref in (base, upstream) if pull else (base,):
        if ref not in refs:
            raise GhbError(f"the branch {ref.removeprefix('refs/heads/')} is gone")
    workspace.recover()
    with workspace.editing() as state:
        pushed_before = state.pushed
        state.number = item.number
        state.branch = name
        state.local = f"pr-{pull.number}" if pull and pull.fork else name
        state.upstream = upstream
        if state.base != base:
            state.bases = []
        state.base = base
        state.fork = pull.fork.repo if pull and pull.fork else None
        state.foreign = foreign
        state.pushed = refs.get(upstream)
    if workspace.path.exists():
        refresh.refresh(workspace, pushed_before)
    else:
        clone.create(workspace, default, refs.get(upstream) or refs[base])
        _recall_force_pushes(workspace, item)
        refresh.note_base(workspace)
    straighten.require_clean_remote(workspace)
    submodules.initialise(workspace, default)


def _recall_force_pushes(workspace: Workspace, item: Item) -> None:
    """A new clone of ghb's earlier work cannot know what the base was then, so ask GitHub what has been replaced."""
    state = workspace.state
    if not state.pushed or (item.pull and not item.pull.by_ghb):
        return
    replaced = pushes.replaced_commits(Trust(client(), workspace.config, item.repo), item.repo, state.base_branch)
    with workspace.editing() as state:
        state.bases = replaced
