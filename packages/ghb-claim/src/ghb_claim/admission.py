"""What must hold on this host before anything is claimed, and the slots that all of its ticks share."""

import shutil
from functools import cache
from typing import IO

from ghb_core import Json
from ghb_core.agents import pauses, providers
from ghb_core.base import clock, files, log, paths
from ghb_core.base.errors import GhbError, UsageError
from ghb_core.config.loading import load_config
from ghb_core.github.client import client
from ghb_core.host import sandbox
from ghb_core.model import brakes, labels
from ghb_core.tool import records

STAGE_KEYS = ("claim", "workspace", "run", "limit", "salvage", "report", "error")


def admit(record: Json) -> None:
    """Make a record ready to wait for a slot: with a provider, and without an earlier run's results."""
    for key in STAGE_KEYS:
        record.pop(key, None)
    if not record.get("provider") and record.get("route", {}).get("limited_until"):
        record["provider"] = None  # It is only to be parked.
        return
    settings = load_config()
    if not record.get("provider"):
        present, here = providers.labels_of(record), providers.installed(settings)
        record["provider"] = next((name for name in (*here, *settings.provider_names()) if name in present), here[0])
    provider = providers.get(settings, record["provider"])
    if not provider.program():
        raise provider.missing()
    if records.is_read_only(record) and not provider.can_be_read_only:
        raise UsageError(
            f"{provider.name} cannot be held to reading a checkout; use claude for `notifications.provider`"
        )
    _require_sandbox(record["repo"].lower())


@cache
def _require_sandbox(repo: str) -> None:
    sandbox.require(load_config().for_repo(repo))


def held_back(record: Json) -> bool:
    """Asked just before each claim, since a tick can last for hours."""
    free, floor = shutil.disk_usage(paths.state_dir()).free, load_config().min_free_space
    if free < floor:
        raise GhbError(
            f"nothing new starts while the disk of {paths.state_dir()} has under {floor >> 20:,} MB free; "
            "make room, or lower `min_free_space`"
        )
    pause = pauses.active(load_config()).get(record["provider"])
    reason = pause and pauses.describe(record["provider"], pause)
    if reason := reason or brakes.outside_hours(load_config().for_repo(record["repo"]), clock.now()):
        log.skipped(record, reason)
    return bool(reason)


def is_taken(record: Json) -> bool:
    """One read spares the two pushes that it would take to learn this under a lease."""
    if "opt_in" not in record or "lease" in record or "task" in record:
        return False
    issue = client().get(f"/repos/{record['repo']}/issues/{record['number']}")
    return issue["state"] != "open" or not set(labels.STATUSES).isdisjoint(labels.names(issue["labels"]))


def take_slots(name: str | None) -> list[IO[bytes]] | None:
    """One of the host's slots and one of the provider's, or neither."""
    settings = load_config()
    if not name:  # Parking needs no agent, but its pushes should not all go at once.
        return [slot] if (slot := _take("parking", 2)) else None
    provider = providers.get(settings, name)
    most = 1 if pauses.is_on_trial(name) else provider.config.jobs or provider.default_jobs or settings.jobs
    own = _take(f"provider-{name}", most)
    shared = own and _take("host", settings.jobs)
    if own and not shared:
        own.close()
    return [own, shared] if own and shared else None


def _take(pool: str, size: int) -> IO[bytes] | None:
    locks = (files.try_lock(paths.SLOTS.path / f"{pool}.{index}") for index in range(size))
    return next(filter(None, locks), None)
