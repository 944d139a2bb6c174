"""The loop of a pipeline stage: one record in, the same record out with this stage's section."""

import sys
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from select import select
from typing import TypeVar

from ghb_core.base.errors import UsageError
from ghb_core.config.loading import load_config
from ghb_core.config.schema import Config
from ghb_core.model.record import Record, Stage
from ghb_core.tool import records
from ghb_core.tool.problems import Problems

AGENT_STARTS_IN = 2  # Seconds.

Section = TypeVar("Section")


def load_meanwhile(*modules: str, after: float = AGENT_STARTS_IN) -> None:
    """Load code and config while the stages before this one work, once they have had the CPU for `after` seconds."""
    if sys.stdin.isatty():
        return
    has_input, _, _ = select([sys.stdin], [], [], after)
    if not has_input:
        for name in modules:
            import_module(name)
        with suppress(UsageError):  # It is raised again when there is a record.
            load_config()


def each_record(stage: Stage, handle: Callable[[Record, Config], int | None], *, after_errors: bool = False) -> int:
    """`handle` adds its section, and may return an exit code. Its failure becomes the record's `error`."""
    problems = Problems()
    for record in records.read(problems):
        config = load_config().for_repo(record.repo)
        if record.error and record.error.stage == stage:  # Repeating a stage gives it another chance.
            record.drop("error")
        if not record.is_skipped and (after_errors or not record.error):
            with problems.caught(record, stage):
                problems.count(handle(record, config) or 0)
        with problems.caught(record):
            records.emit(record)
    return problems.exit_code


def needs(section: Section | None, stage: Stage) -> Section:
    """The section that an earlier stage must have added."""
    if section is None:
        raise UsageError(f"the record has no `{stage}`; pipe it through ghb-{stage} first")
    return section
