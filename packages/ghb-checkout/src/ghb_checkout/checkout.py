"""Bring the store up to date, choose the branch, and make or refresh the clone."""

from contextlib import ExitStack

from ghb_core import Json
from ghb_core.base import clock, files
from ghb_core.base.errors import GhbError, NeedsPersonError
from ghb_core.config.schema import Config
from ghb_core.github import thread
from ghb_core.host import sandbox
from ghb_core.host.claim import Claim
from ghb_core.host.store import Store
from ghb_core.host.workspace import Workspace
from ghb_core.tool import records

from . import branch, clone, reading, submodules


def checkout(record: Json, config: Config, *, dry_run: bool) -> Json:
    with ExitStack() as stack:
        if "claim" in record:
            claim = Claim.of(record)
            item, began = claim.thread(), claim.read().get("began")
        else:
            item, began = _read_unclaimed(record, config), clock.uptime()
            claim = Claim(record["repo"], item["key"])
            if not dry_run:
                sandbox.require(config)
                if not (busy := files.try_lock(claim.busy_lock)):
                    raise GhbError("a run on this host is using its workspace; wait for that to end")
                stack.enter_context(busy)
        store = Store(record["repo"])
        if records.is_read_only(record):
            workspace = Workspace.for_branch(config, record["repo"], f"r{item['number']}", "")
            if not dry_run:
                reading.prepare(workspace, item, _fetch(store, item, began) if config.is_home(store.repo) else None)
            return {"workspace": {"path": str(workspace.path), "branch": ""}}
        refs = {f"refs/heads/{name}": commit for name, commit in item["heads"].items()}
        refs = refs if dry_run else _fetch(store, item, began)
        remote = [ref.removeprefix("refs/heads/") for ref in refs if ref.startswith("refs/heads/")]
        known = [each.facts for each in Workspace.existing(config, record["repo"], claim.key)]
        local = {facts.get("branch", ""): bool(facts.get("pushed")) for facts in known}
        name = branch.choose(item, remote, local)
        workspace = Workspace.for_branch(config, record["repo"], claim.key, name)
        if not dry_run:
            _prepare(workspace, item, name, refs)
    return {"workspace": {"path": str(workspace.path), "branch": name}}


def _read_unclaimed(record: Json, config: Config) -> Json:

    item = thread.require(config, record)
    if not item["description"]:
        raise NeedsPersonError(item["text_doubt"])
    return item


def _upstream(item: Json, name: str) -> str:
    """A fork's branch may have the name of one of ours, so it is known only by its pull request."""
    pull = item["pull"]
    return f"refs/pull/{pull['number']}/head" if pull and pull["fork"] else f"refs/heads/{name}"


def _fetch(store: Store, item: Json, began: float | None) -> dict[str, str]:
    pull = item["pull"]
    expected = {f"refs/heads/{name}": commit for name, commit in item["heads"].items()}
    if pull:
        expected[_upstream(item, pull["head"])] = pull["commit"]
    extra = [ref for ref in expected if ref.startswith("refs/pull/")]
    store.fetch(*extra, unless_since=began)
    refs = store.refs()
    if not expected.items() <= refs.items():  # The shared fetch began before the lease was ours.
        store.fetch(*extra)
        refs = store.refs()
    return refs


def _prepare(workspace: Workspace, item: Json, name: str, refs: dict[str, str]) -> None:
    pull, upstream = item["pull"], _upstream(item, name)
    default = f"refs/heads/{item['default_branch']}"
    base = f"refs/heads/{pull['base']}" if pull else default
    if base not in refs or (pull and upstream not in refs):
        raise GhbError(f"the branch {(upstream if base in refs else base).removeprefix('refs/heads/')} is gone")
    workspace.recover()
    pushed_before = workspace.facts.get("pushed")
    workspace.note(
        number=item["number"],
        branch=name,
        local=f"pr-{pull['number']}" if pull and pull["fork"] else name,
        upstream=upstream,
        base=base,
        fork=pull and pull["fork"] and pull["fork"]["repo"],
        foreign=bool(pull and not pull["accepted"]),
        pushed=refs.get(upstream),
    )
    if workspace.path.exists():
        clone.refresh(workspace, pushed_before)
    else:
        clone.create(workspace, default, refs.get(upstream) or refs[base])
    submodules.initialise(workspace, default)
