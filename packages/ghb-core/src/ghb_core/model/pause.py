"""Why, and until when, a provider may start no run."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from enum import StrEnum
from typing import NamedTuple

from ghb_core.base import times
from ghb_core.base.times import Timestamp
from ghb_core.base.typed import Typed
from ghb_core.model.record import FailureKind, Window
from ghb_core.model.refusal import Refusal, Skip

_LATEST_RESET = 10**11  # In seconds since 1970. A larger number is in another unit.


class Failure(NamedTuple):
    kind: FailureKind
    message: str = ""
    reset: datetime | None = None
    is_exact: bool = False  # False for a printed time, which has lost its seconds.


class PauseKind(StrEnum):
    LIMIT = "limit"
    AUTH = "auth"
    TRANSIENT = "transient"
    OUTDATED = "outdated"
    FAILING = "failing"  # Several items in a row failed in the same way.
    RESERVE = "reserve"

    @property
    def needs_person(self) -> bool:
        """Waiting does not mend these. When such a pause is over, one item tries before the rest."""
        return self in (PauseKind.AUTH, PauseKind.OUTDATED, PauseKind.FAILING)


class Pause(NamedTuple):
    provider: str
    kind: PauseKind
    until: Timestamp
    reason: str

    @property
    def remedy(self) -> str:
        """What a person must do, if the pause needs one."""
        cure = "log in again" if self.kind == PauseKind.AUTH else "mend that"
        return f"{cure}, then run `ghb-limit --clear {self.provider}`"

    def refusal(self) -> Refusal:
        return Refusal(Skip.PAUSED, f"{self.provider} is paused until {self.until}: {self.reason}")


class ProviderState(Typed):
    """What a host stores about one provider: its last pause, and what ghb-limit counts between runs."""

    kind: PauseKind | None = None
    until: Timestamp | None = None
    reason: str = ""
    windows: Mapping[str, Window] = {}
    asked_at: Timestamp | None = None  # When the CLI was last asked for those windows, outside a run.
    run: str | None = None  # The last failed run, so that it is not counted twice.
    signature: str | None = None  # A digest of that failure's wording.
    items: Sequence[str] = ()  # Those that have failed with that wording, the most recent last.
    transients: int = 0  # Transient failures in a row.

    def is_paused(self, now: datetime) -> bool:
        return self.until is not None and self.until > times.iso(now)


def with_windows(known: Mapping[str, Window], told: Mapping[str, Window]) -> dict[str, Window]:
    """Every tick reads the stored windows, so one in an unknown form is left out."""
    usable = {
        name: new for name, new in told.items() if new.used is not None and 0 < (new.resets_at or 0) < _LATEST_RESET
    }
    return {**known, **usable}


def pause_of(provider: str, state: ProviderState, reserve: float, now: datetime) -> Pause | None:
    """The longest pause that holds now. `reserve` is the share of each window that the owner keeps."""
    found = [Pause(provider, state.kind or PauseKind.LIMIT, state.until, state.reason)] if state.until else []
    for window in state.windows.values():
        left = max(0, round(1 - (window.used or 0), 6))
        if window.resets_at and left < reserve:
            until = times.iso(datetime.fromtimestamp(window.resets_at, UTC))
            reason = f"{left:.0%} of its allowance is left, and `reserve` keeps {reserve:.0%}"
            found.append(Pause(provider, PauseKind.RESERVE, until, reason))
    holding = [pause for pause in found if pause.until > times.iso(now)]
    return max(holding, key=lambda pause: pause.until, default=None)
