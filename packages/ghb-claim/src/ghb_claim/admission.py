"""What must hold on this host before anything is claimed, and the slots that all of its ticks share."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO

from ghb_core.agents import pauses, providers
from ghb_core.base import clock, files, paths
from ghb_core.base.errors import GhbError, UsageError
from ghb_core.config.loading import load_config
from ghb_core.github import items
from ghb_core.host import allowance, crashes, troubles
from ghb_core.model import brakes, labels
from ghb_core.model.record import ErrorSection, Record, Stage, Task
from ghb_core.model.refusal import Refusal
from ghb_core.tool import records
from ghb_core.tool.problems import Problems

from . import host_check

PARKING_SLOTS = 2  # Parking needs no agent, but its pushes should not all go at once.


@contextmanager
def guarding(record: Record, problems: Problems) -> Iterator[None]:
    """Report what fails for this record. If it was never claimed, no stage will print it, so print it here."""
    try:
        yield
    except BrokenPipeError:
        raise
    except Exception as caught:
        error = problems.tell(caught, record)
        if not record.claim:
            record.error = ErrorSection.of(error, Stage.CLAIM)
            with suppress(GhbError, OSError):
                records.emit(record)


def admit(record: Record) -> None:
    """Make a record ready to wait for a slot: with a provider, and without an earlier run's results."""
    record.drop("claim", "workspace", "run", "limit", "salvage", "report", "error")
    if not record.provider and record.route and record.route.limited_until:
        record.provider = None  # It is only to be parked.
        return
    config = load_config()
    if not record.provider:
        items.fill_in_labels(record)
        installed = providers.installed(config)
        named = (name for name in (*installed, *config.provider_names()) if name in record.label_names)
        record.provider = next(named, installed[0])
    provider = providers.get(config, record.provider)
    if not provider.program():
        raise provider.missing()
    if record.is_read_only and not provider.can_be_read_only:
        remedy = "use claude for `notifications.provider`"
        raise UsageError(f"{provider.name} cannot be held to reading a checkout; {remedy}")


def brake(record: Record, *, dry_run: bool = False) -> Refusal | None:
    """What holds the record back now. It is asked just before each claim, since a tick can last for hours.

    A dry run goes by the allowance that is stored, and leaves this host's troubles as they are.
    """
    config = load_config().for_repo(record.repo)
    # A finished run needs no agent, so it is published whatever the brakes say.
    if not record.unreported:
        if dry_run:
            host_check.preview_fit(config)
        else:
            host_check.require_fit(config)
        if record.is_attached:  # The brakes are for unattended work.
            return None
        if record.provider and not dry_run and not brakes.outside_hours(config, clock.now()):
            allowance.refresh(config, record.provider)
        pause = pauses.active(config).get(record.provider or "")
        if refusal := pause.refusal() if pause else brakes.outside_hours(config, clock.now()):
            return refusal
    # Someone who names an item wants it tried now.
    return troubles.refusal(record, dry_run=dry_run) if record.is_discovered else None


@contextmanager
def counting_failures(record: Record) -> Iterator[None]:
    """Count what fails while an item is claimed or released, since no stage can report that on the item."""
    try:
        yield
    except BrokenPipeError:
        raise
    except Exception as caught:
        error = crashes.explain(caught)
        troubles.note_error(record, Stage.CLAIM, error)
        raise error from None


def is_taken_meanwhile(record: Record) -> bool:
    """Whether a fresh item was closed or taken while it waited. One read spares the two pushes of a lease."""
    if not record.opt_in or record.lease or record.commands or record.task != Task.WORK:
        return False
    standing = items.listed_standing(items.listed(record.repo, record.number))
    return standing.closed or any(name in standing.labels for name in labels.STATUSES)


def take_slots(name: str | None) -> list[IO[bytes]]:
    """One of the host's slots and one of the provider's, or none at all."""
    if not name:
        slot = _take("parking", PARKING_SLOTS)
        return [slot] if slot else []
    config = load_config()
    provider, last_pause = providers.get(config, name), pauses.state_of(name).kind
    most = providers.jobs(config, provider.name)
    providers_slot = _take(f"provider-{name}", 1 if last_pause and last_pause.needs_person else most)
    if not providers_slot:
        return []
    hosts_slot = _take("host", config.jobs)
    if not hosts_slot:
        providers_slot.close()
        return []
    return [providers_slot, hosts_slot]


def _take(pool: str, size: int) -> IO[bytes] | None:
    locks = (files.try_lock(paths.SLOTS.path / f"{pool}.{index}") for index in range(size))
    return next(filter(None, locks), None)
