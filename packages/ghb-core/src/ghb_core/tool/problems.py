"""One item's failure never stops the others, and each cause is told once."""

from collections.abc import Iterator
from contextlib import contextmanager

from ghb_core.base import log
from ghb_core.base.errors import GhbError, UsageError
from ghb_core.host import crashes
from ghb_core.model.record import ErrorSection, Record, Stage
from ghb_core.model.refusal import Refusal


class Problems:
    def __init__(self) -> None:
        self.exit_code = 0
        self._told: set[str] = set()

    def count(self, exit_code: int) -> None:
        self.exit_code = max(self.exit_code, exit_code)

    def tell(self, caught: Exception, record: Record | None = None) -> GhbError:
        """Report any exception, and return it as an error for people."""
        error = crashes.explain(caught)
        self.count(error.exit_code)
        # Bad usage or set-up is not about the item that happened to meet it.
        message = f"{record.name}: {error}" if record and not isinstance(error, UsageError) else str(error)
        if str(error) in self._told:
            log.detail(message)
        else:
            self._told.add(str(error))
            log.warn(message)
        return error

    @contextmanager
    def caught(self, record: Record | None = None, stage: Stage | None = None) -> Iterator[None]:
        """Report what fails in the block, and go on. With a `stage`, the failure becomes the record's `error`."""
        try:
            yield
        except BrokenPipeError:
            raise
        except Exception as caught:
            error = self.tell(caught, record)
            if record and stage and not record.error:
                record.error = ErrorSection.of(error, stage)


def tell_skipped(record: Record, refusal: Refusal) -> None:
    """Someone who named an item wants to know why nothing happened. A discovered one is often just left for later."""
    tell = log.info if record.opt_in else log.notice
    tell(f"{record.name}: skipped: {refusal.sentence}")
