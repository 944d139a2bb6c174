"""The result of one check, and how a terminal shows it."""

from typing import NamedTuple

from ghb_core.base.errors import GhbError
from ghb_core.base.text import one_line

OK, NOTE, WARN, FAIL = "ok", "note", "warn", "fail"
# Codes, for the findings that other checks must recognise.
NOT_INSTALLED = "not-installed"
NOT_ON_CRON_PATH = "not-on-cron-path"
_COLOURS = {OK: "green", NOTE: "dim", WARN: "yellow", FAIL: "bold red"}


class Finding(NamedTuple):
    status: str
    check: str
    message: str  # For a warning or a failure: the cause, then the remedy.
    subject: str | None = None  # A repository or a provider.
    where: str = "shell"  # Or cron.
    code: str | None = None


def failure(check: str, error: GhbError, subject: str | None = None, code: str | None = None) -> Finding:
    return Finding(FAIL, check, str(error), subject, code=code)


def show(found: list[Finding]) -> None:
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    table = Table(
        Column(no_wrap=True), Column(no_wrap=True), Column(overflow="fold"), box=None, show_header=False, pad_edge=False
    )
    for each in found:
        about = f"{each.subject}: " if each.subject else ""
        name = f"cron: {each.check}" if each.where == "cron" and each.check != "cron" else each.check
        table.add_row(Text(each.status, _COLOURS[each.status]), Text(name), Text(one_line(about + each.message, 2000)))
    failed = sum(each.status == FAIL for each in found)
    verdict = f"{failed} to mend. Then run ghb-doctor again." if failed else "Ready. Label an issue, and run a tick."
    console = Console(highlight=False)
    console.print(table)
    console.print(Text(f"\n{verdict}", _COLOURS[FAIL if failed else OK]))
