"""Failures that ghb expects. Each message names the cause and the remedy."""

from enum import StrEnum


class Retry(StrEnum):
    """What a failure means for its item."""

    COUNTED = "counted"  # It is tried again, and that uses an attempt.
    FREE = "free"  # It is tried again at no cost.
    NEVER = "never"  # It is parked at once.


class Scope(StrEnum):
    """What a failure affects. `model/failures.py` says what follows from each."""

    PASSING = "passing"
    ITEM = "item"
    REPOSITORY = "repository"
    PROVIDER = "provider"
    HOST = "host"


class GhbError(Exception):
    """Something failed. An item is tried again, up to `attempts`."""

    exit_code = 1
    retry = Retry.COUNTED
    scope = Scope.ITEM


class UsageError(GhbError):
    """Bad arguments, config or set-up."""

    exit_code = 2


class UnavailableError(GhbError):
    """GitHub cannot answer now. That is not the item's fault, so it costs no attempt."""

    retry = Retry.FREE
    scope = Scope.PASSING


class RepositoryError(GhbError):
    """Every item of this repository would fail in the same way, so it costs no attempt and the repository is paused."""

    retry = Retry.FREE
    scope = Scope.REPOSITORY


class HostError(GhbError):
    """Nothing can run on this host until a person mends it."""

    retry = Retry.FREE
    scope = Scope.HOST


class NeedsPersonError(GhbError):
    """Trying again cannot help, so the item is parked at once."""

    retry = Retry.NEVER


class LeaseLostError(GhbError):
    """This run no longer holds the item, and must publish nothing."""

    retry = Retry.FREE
    scope = Scope.PASSING
