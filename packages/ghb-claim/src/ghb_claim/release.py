"""The ways in which a claim ends."""

from contextlib import suppress

from ghb_core import Json
from ghb_core.base import files, log
from ghb_core.base.errors import GhbError, LeaseLostError
from ghb_core.config.loading import load_config
from ghb_core.config.schema import Config
from ghb_core.github import thread
from ghb_core.github.client import client
from ghb_core.host import lease
from ghb_core.host.claim import Claim
from ghb_core.host.lease import FREE, LeaseRef, Terms
from ghb_core.host.store import Store
from ghb_core.host.workspace import Workspace
from ghb_core.model import eligibility, labels
from ghb_core.tool import records

from . import parking


def after_command(settings: Config, claim: Claim, *, failed: bool) -> None:
    """Leave behind what ghb-report asked for. Without its word, a failed command counts as a failed attempt."""
    state, terms = claim.read(), claim.terms
    if "next" in state:
        left = state["next"] and Terms.parse(state["next"])
    else:
        left = terms._replace(state=FREE) if failed else None
    workspaces = Workspace.existing(settings, claim.repo, claim.key)
    if left and any(each.result_path.exists() or each.facts.get("unsaved") for each in workspaces):
        left = left._replace(reserved=True)
    for workspace in workspaces:
        workspace.recover()
    if state.get("local"):
        claim.leave(None)
        return
    try:
        try:
            with claim.guarding():
                labels.remove(client(), {"repo": claim.repo, "number": terms.item}, [labels.IN_PROGRESS])
        except GhbError:
            claim.leave(left or terms._replace(state=FREE))  # The lease marks the label as ours to clear.
            raise
        claim.leave(left)
    except LeaseLostError as lost:
        log.warn(f"{claim.repo}#{terms.item}: {lost}; this run leaves its labels alone")


def give_back(claim: Claim, *, fresh: bool) -> None:
    """Undo a claim that never reached its command, at no cost in attempts."""
    terms = claim.terms._replace(state=FREE, attempts=claim.terms.attempts - 1, reserved=True)
    claim.update(next=terms._asdict())
    with suppress(GhbError):  # Failing that, the next tick finds a dead holder.
        claim.leave(None if fresh else terms)


def finish_interrupted(item: Json, previous: Terms) -> None:
    """Complete what the last holder of this lease left half done."""
    if previous.item not in (0, item["number"]):  # It was on the issue and we are on its pull request, or the reverse.
        labels.remove(client(), {"repo": item["repo"], "number": previous.item}, [labels.IN_PROGRESS])
    for note in item["notes"]:
        outcome = f"ai-{note.get('outcome')}"
        if note.get("round") == item["round"] and outcome in labels.OUTCOMES:
            labels.conclude(client(), item, outcome)
            item["labels"].append(outcome)
            item["round"] += 1
            return
    is_unfinished = set(labels.OUTCOMES).isdisjoint(item["labels"]) or parking.is_parked(item)
    if previous.task == "follow-up" and not item["pull"] and is_unfinished:
        labels.conclude(client(), item, labels.COMPLETE)  # Its pull request was closed, and must not be replaced.
        item["labels"].append(labels.COMPLETE)


def tidy(settings: Config, claim: Claim, item: Json | None, *, owns_labels: bool) -> None:
    """End a claim on an item that is not to run."""
    try:
        if item and owns_labels:
            labels.remove(client(), item, {labels.IN_PROGRESS, *labels.STAGES} & set(item["labels"]))
    except GhbError:
        give_back(claim, fresh=False)
        raise
    if item and labels.COMPLETE in item["labels"]:
        for workspace in Workspace.existing(settings, claim.repo, claim.key):
            if not workspace.unpushed():
                workspace.remove()
    for number in (None, claim.terms.item):  # Discovery was wrong about it, or soon will be.
        eligibility.cache_path(claim.repo, number).unlink(missing_ok=True)
    claim.leave(None)


def by_hand(record: Json, *, force: bool, dry_run: bool) -> Json:
    repo, settings = record["repo"], load_config().for_repo(record["repo"])
    if records.is_read_only(record):
        if "claim" in record and not dry_run:
            Claim.of(record).leave(None)
        return {name: value for name, value in record.items() if name != "claim"}
    key = _key(settings, record)
    claim, ref = Claim(repo, key), LeaseRef(Store(repo), f"{settings.lease_prefix}/{key}")
    found = ref.read()
    released = {name: value for name, value in record.items() if name not in ("claim", "lease")}
    is_stale = found and "claim" in record and record["claim"]["id"] != found.terms.id
    if not found or (not force and (is_stale or found.terms.state != lease.HELD)):
        log.info(f"{records.name(record)}: it is released already")
        return released
    if found.terms.host != lease.host_id() and not force:
        raise GhbError("another host holds its lease; if that host is gone, add --force")
    if not (busy := files.try_lock(claim.busy_lock)):
        raise GhbError("a run on this host holds it; remove its opt-in label, or stop that tick")
    with busy:
        if not dry_run:
            if claim.terms.id != found.terms.id:
                files.write_json(claim.path, {"terms": found.terms._replace(item=found.terms.item or key)._asdict()})
            claim.update(ref=ref.ref, commit=found.commit, lost=False)
            after_command(settings, claim, failed=False)
    return released


def _key(settings: Config, record: Json) -> int:
    if "claim" in record:
        return int(record["claim"]["file"].rpartition("/")[2].removesuffix(".json"))
    item = thread.read(settings, record["repo"], record["number"])
    return int(item["key"] if item else record["number"])
