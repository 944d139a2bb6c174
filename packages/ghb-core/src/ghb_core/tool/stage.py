"""The loop of a pipeline stage: one record in, the same record out with this stage's key."""

import sys
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from select import select

from ghb_core import Json
from ghb_core.base import log
from ghb_core.base.errors import GhbError, UsageError
from ghb_core.config.loading import load_config
from ghb_core.config.schema import Config
from ghb_core.tool import records

AGENT_STARTS_IN = 2  # Seconds.


def load_meanwhile(*modules: str, after: float = AGENT_STARTS_IN) -> None:
    """Load code and config while the stages before this one work, once they have had the CPU for `after` seconds."""
    if not sys.stdin.isatty() and not select([sys.stdin], [], [], after)[0]:
        for name in modules:
            import_module(name)
        with suppress(UsageError):  # It is raised again when there is a record.
            load_config()


def each_record(stage: str, handle: Callable[[Json, Config], Json | None], *, after_errors: bool = False) -> int:
    """`handle` returns the keys to add. Its failure becomes the record's `error`, and never stops the next record."""
    reader, code = records.Reader(), 0
    for record in reader:
        settings = load_config().for_repo(record["repo"])
        if record.get("error", {}).get("stage") == stage:  # Repeating a stage gives it another chance.
            del record["error"]
        try:
            if "skipped" not in record and (after_errors or "error" not in record):
                record |= handle(record, settings) or {}
        except (GhbError, OSError) as caught:
            error = GhbError.of(caught)
            log.warn(f"{records.name(record)}: {error}")
            record.setdefault("error", error.in_record(stage))
            code = max(code, error.exit_code)
        records.emit(record)
    return max(code, int(reader.failed))


def needs(record: Json, key: str, tool: str) -> Json:
    if key not in record:
        raise UsageError(f"the record has no `{key}`; pipe it through {tool} first")
    return dict(record[key])
