"""Take one item: its lease, then a fresh read, then the label."""

import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import IO

from ghb_core import Json
from ghb_core.base import clock, files, log
from ghb_core.base.errors import GhbError, LeaseLostError
from ghb_core.config.loading import load_config
from ghb_core.github import follow_up
from ghb_core.github.client import client
from ghb_core.github.trust import Trust
from ghb_core.host import lease
from ghb_core.host.claim import Claim
from ghb_core.host.lease import Lease, Terms
from ghb_core.host.store import Store
from ghb_core.host.workspace import Workspace
from ghb_core.model import brakes, eligibility, labels
from ghb_core.tool import records

from . import grounds, parking, release


class Acquisition(ExitStack):
    """Holds the item's locks on this host until the `with` block ends."""

    def __init__(
        self, record: Json, *, supervised: bool, on_lease: Callable[[list[IO[bytes]]], object] | None = None
    ) -> None:
        super().__init__()
        self.on_lease = on_lease
        self.record, self.repo = record, record["repo"]
        self.config = load_config().for_repo(self.repo)
        self.locks: list[IO[bytes]] = []  # For the command to hold too.
        self.began = clock.uptime()
        self.terms = Terms(
            item=record["number"],
            provider=record["provider"] or "",
            task=record.get("task", "work"),
            seconds=self.config.lease if supervised else self.config.timeout,
            supervised=supervised,
        )

    def preview(self) -> Json | None:
        item = grounds.read(self.config, self.record)
        found = item and lease.listed(self.config, self.repo).get(item["key"])
        obstacle = item and found and lease.obstacle(self.config, self.repo, item["key"], found)
        reason = obstacle or grounds.refusal(self.config, self.record, item, leased=bool(found))
        return self._skip(reason) if reason else self.record

    def take(self) -> Json | None:
        """The record with its `claim`; with a `report` if it was answered already; None if it is not ours to run."""
        key = self.record.get("lease", {}).get("number")
        if isinstance(key, int):
            return self._take(key)
        if self.record.get("opt_in") and self.record.get("kind") == "issue" and not records.is_read_only(self.record):
            return self._take(self.record["number"])
        item = grounds.read(self.config, self.record)  # A pull request's lease has its issue's number.
        reason = grounds.refusal(self.config, self.record, item, leased=True)
        if reason or not item:
            return self._skip(reason)
        self.record["kind"] = item["kind"]
        return self._take_locally(item) if records.is_read_only(self.record) else self._take(item["key"])

    def _lock(self, claim: Claim) -> bool:
        if busy := files.try_lock(claim.busy_lock):
            self.locks.append(self.enter_context(busy))
        return bool(busy)

    def _hold(self, claim: Claim) -> None:
        claim.update(began=self.began)
        if self.terms.supervised and (holder := files.try_lock(claim.holder_lock, wait=True)):
            self.enter_context(holder)

    def _take_locally(self, item: Json) -> Json | None:
        """A read-only task needs no lease and no label."""
        claim = Claim(self.repo, f"r{item['number']}")
        if not self._lock(claim):
            return self._skip("a run on this host has it")
        claim.take_locally(self.terms)
        self._hold(claim)
        return self._claimed(claim, item)

    def _take(self, key: int, *, may_change_key: bool = True) -> Json | None:
        claim = Claim(self.repo, key)
        if not self._lock(claim):  # Every tick finds the running items again, which is no news.
            return None if "opt_in" in self.record else self._skip("a run on this host has it")
        self.enter_context(claim.guarding())
        try:
            previous = self._win_lease(claim)
        except LeaseLostError as lost:
            return self._skip(str(lost))
        try:
            if self.on_lease and self.record["provider"]:
                self.on_lease(self.locks)
            for workspace in Workspace.existing(self.config, self.repo, key):
                workspace.recover(in_any_case=True)  # ghb's own git calls get killed too.
            item = grounds.read(self.config, self.record)
            if item and previous:
                release.finish_interrupted(item, previous.terms)
            reason = grounds.refusal(self.config, self.record, item, leased=bool(previous), head=claim.terms.head)
        except BaseException:
            release.give_back(claim, fresh=not previous)
            raise
        if item and not reason and (item["key"] == key or not may_change_key):
            return self._start(claim, item)
        if item and item.get("wait") and previous and previous.terms.state == lease.LIMITED:
            claim.leave(previous.terms)  # It marks a park that is still ours to lift.
            return self._skip(reason)
        release.tidy(self.config, claim, item, owns_labels=bool(previous))
        return self._take(item["key"], may_change_key=False) if item and not reason else self._skip(reason)

    def _win_lease(self, claim: Claim) -> Lease | None:
        is_known = "lease" in self.record
        with ExitStack() as one_at_a_time:
            if self.config.max_open_prs and brakes.needs_budget(self.record):
                one_at_a_time.enter_context(files.locked(lease.local_file(self.repo, "all", "budget")))
                others = {key: each for key, each in lease.listed(self.config, self.repo).items() if key != claim.key}
                if reason := brakes.PullBudget(Trust(client(), self.config, self.repo), others).spend(self.terms.item):
                    raise LeaseLostError(reason)
            # Mostly there is no lease yet, so push without looking.
            previous = claim.take(self.config, self.terms, look_first=is_known, meanwhile=self._get_ahead)
        self._hold(claim)
        return previous

    def _get_ahead(self) -> None:
        """Overlaps with the lease's push. ghb-checkout fetches again if this failed or missed something."""
        threading.Thread(target=client().connect).start()
        store = Store(self.repo)
        with suppress(GhbError, OSError):
            if store.was_fetched() and self.record["provider"]:
                store.fetch(unless_since=self.began)

    def _start(self, claim: Claim, item: Json) -> Json | None:
        if not self.record.get("opt_in") and item["opt_in_doubts"].get(labels.AUTO, "absent") is None:
            self.record["opt_in"] = labels.AUTO
        try:
            if not self.record["provider"]:
                parking.park(self.config, claim, item, self.record["route"]["limited_until"])
                return self._skip("every provider is limited")
            self._label(item)
        except BaseException:
            release.give_back(claim, fresh=False)
            raise
        # The reply to a write cannot be stale, as the read may have been.
        if reason := eligibility.withdrawn(item, self.record.get("opt_in")):
            release.tidy(self.config, claim, item, owns_labels=True)
            return self._skip(reason)
        return self._claimed(claim, item)

    def _label(self, item: Json) -> None:
        provider, unwanted = self.record["provider"], set(item["lifted"])
        shown = [] if provider in item["labels"] or "request" in self.record else [provider]
        present = labels.add(client(), item, labels.IN_PROGRESS, *shown)
        if self.record.get("opt_in") == labels.AUTO:  # Exactly one provider's label shows its choice.
            unwanted |= item["opt_in_doubts"].keys() - {labels.AUTO, provider}
        labels.remove(client(), item, unwanted)
        item["labels"] = [name for name in present if name not in unwanted]

    def _claimed(self, claim: Claim, item: Json) -> Json:
        files.write_json(claim.thread_path, item)
        record = {key: value for key, value in self.record.items() if key != "lease"}
        record |= {key: item[key] for key in ("kind", "title", "url", "labels")}
        record["claim"] = {"file": str(claim.path), "id": claim.terms.id, "attempt": claim.terms.attempts}
        if record.get("task") == "follow-up":
            record["causes"] = [cause["id"] for cause in item.get("causes", [])]
            record["task"] = "follow-up" if record["causes"] else "work"
            if record["causes"] and not claim.terms.head:
                claim.update(terms=claim.terms._replace(head=item["pull"]["commit"])._asdict())
        if problem := item["overflow"] or self._past_a_cap(claim, item):
            record["error"] = {"stage": "claim", "message": problem, "retry": "never"}
        self.record["claim"] = record["claim"]
        log.info(f"{records.name(record)}: claimed for {record['provider']}")
        return record

    def _past_a_cap(self, claim: Claim, item: Json) -> str | None:
        if item.get("is_follow_up") and follow_up.rounds(item) >= self.config.follow_up_rounds:
            kinds = ", ".join(sorted({cause["kind"] for cause in item["causes"]}))
            return f"its pull request needs another follow-up ({kinds}), but has had all of its `follow_up_rounds`"
        # Runs that die never report, so the next claim has to. A finished run still gets its chance to publish.
        finished = any(each.result_path.exists() for each in Workspace.existing(self.config, self.repo, claim.key))
        if claim.terms.attempts <= self.config.attempts + finished:
            return None
        return f"{claim.terms.attempts - 1} runs in a row failed or were killed; check the host's memory and ghb's log"

    def _skip(self, reason: str | None) -> Json | None:
        if reason == grounds.ANSWERED:
            return self.record | {"report": {"outcome": "handled", "pr": None}}
        log.skipped(self.record, str(reason))
        return None
