"""How long each kind of failure pauses a provider. docs/providers.md has the same as a table."""

import re
from datetime import datetime, timedelta

from ghb_core.base import ids, times
from ghb_core.base.text import one_line
from ghb_core.model.pause import Failure, PauseKind, ProviderState, with_windows
from ghb_core.model.record import FailureKind, RunSection, RunStatus

FIRST_TRANSIENT_PAUSE = 60  # Seconds, like the next two.
PRINTED_TIME_MARGIN = 60
AFTER_PAST_RESET = 300
ITEMS_IN_A_ROW = 3
MAX_ITEMS = 200


def after_run(
    before: ProviderState, name: str, run: RunSection, failure: Failure | None, backoff: float, now: datetime
) -> ProviderState:
    """The provider's state after this run of the item `name`. `backoff` is the config's `limit_backoff`."""
    if failure and not (failure.kind == FailureKind.NONE and run.status == RunStatus.TIMEOUT):
        after = _after_failure(before, name, run, failure, backoff, now)
    elif before.is_paused(now) or run.status == RunStatus.STOPPED or run.status.is_before_agent:
        # A run that began before a pause says nothing about it, and one that was stopped says nothing at all.
        after = before.copy()
    else:
        after = ProviderState()
    after.windows, after.asked_at = with_windows(before.windows, run.windows), before.asked_at
    return after


def _after_failure(
    before: ProviderState, name: str, run: RunSection, failure: Failure, backoff: float, now: datetime
) -> ProviderState:
    # Words with digits are left out, so that ids and times do not make one failure look like many.
    signature = ids.digest(run.status, re.sub(r"\S*\d\S*", "", failure.message[-300:]))
    alike = [other for other in before.items if other != name] if before.signature == signature else []
    after = ProviderState(
        run=run.id,
        signature=signature,
        items=[*alike, name][-MAX_ITEMS:],
        transients=before.transients + 1 if failure.kind == FailureKind.TRANSIENT else 0,
    )
    kind = _pause_kind(failure, len(after.items))
    until = times.iso(now + timedelta(seconds=_pause_seconds(failure, after.transients, backoff, now) + 1))
    if before.is_paused(now) and (not kind or until < (before.until or "")):
        after.kind, after.until, after.reason = before.kind, before.until, before.reason
    elif kind:
        said = one_line(failure.message[-400:], 400) or "no message"
        after.kind, after.until = kind, until
        after.reason = f"{ITEMS_IN_A_ROW} items in a row failed alike ({said})" if kind == PauseKind.FAILING else said
    return after


def _pause_kind(failure: Failure, items_alike: int) -> PauseKind | None:
    if failure.kind in (FailureKind.NONE, FailureKind.TRANSIENT) and items_alike >= ITEMS_IN_A_ROW:
        return PauseKind.FAILING
    return None if failure.kind == FailureKind.NONE else PauseKind(failure.kind)


def _pause_seconds(failure: Failure, transients: int, backoff: float, now: datetime) -> float:
    if failure.kind == FailureKind.TRANSIENT:
        return min(FIRST_TRANSIENT_PAUSE * 2.0 ** min(transients - 1, 10), backoff)
    if failure.kind == FailureKind.LIMIT and failure.reset:
        left = (failure.reset - now).total_seconds() + (1 if failure.is_exact else PRINTED_TIME_MARGIN)
        return left if left > 0 else min(AFTER_PAST_RESET, backoff)
    return backoff


def is_news(before: ProviderState, kind: PauseKind, now: datetime) -> bool:
    """Whether the owner has yet to hear of this pause. One that needs a person lasts until a run succeeds."""
    if before.kind != kind:
        return True
    return not kind.needs_person and not before.is_paused(now)
