"""One item's failure never stops the others, and one cause is told once."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from ghb_core import Json
from ghb_core.base import log
from ghb_core.base.errors import GhbError, UsageError
from ghb_core.tool import records


class Problems:
    def __init__(self) -> None:
        self.code = 0
        self._told: set[str] = set()

    def note(self, code: int) -> None:
        self.code = max(self.code, code)

    @contextmanager
    def of(self, record: Json) -> Iterator[None]:
        try:
            yield
        except BrokenPipeError:
            raise
        except (GhbError, OSError) as caught:
            error = GhbError.of(caught)
            self.note(error.exit_code)
            if "claim" not in record:
                with suppress(GhbError, OSError):
                    records.emit(record | {"error": error.in_record("claim")})
            if str(error) not in self._told:
                self._told.add(str(error))
                log.warn(str(error) if isinstance(error, UsageError) else f"{records.name(record)}: {error}")
