"""Failures that ghb expects. Each message names the cause and the remedy."""


class GhbError(Exception):
    """Something failed. An item is tried again, up to `attempts`."""

    exit_code = 1
    retry = "counted"

    @staticmethod
    def of(caught: "GhbError | OSError") -> "GhbError":
        if isinstance(caught, GhbError):
            return caught
        return GhbError(f"{caught}; check that it exists, its permissions and the free disk space")

    def in_record(self, stage: str) -> dict[str, str]:
        return {"stage": stage, "message": str(self), "retry": self.retry}


class UsageError(GhbError):
    """Bad arguments, config or set-up."""

    exit_code = 2


class UnavailableError(GhbError):
    """GitHub cannot answer now. That is not the item's fault, so it costs no attempt."""

    retry = "free"


class NeedsPersonError(GhbError):
    """Trying again cannot help, so the item is parked at once."""

    retry = "never"


class LeaseLostError(GhbError):
    """This run no longer holds the item, and must publish nothing."""

    retry = "free"
