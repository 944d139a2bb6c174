"""The state body, version 1: one grammar for reading it and for checking what is about to be written."""

import re
from collections import deque
from typing import NamedTuple

from ghb_core.base.errors import GhbError

from .model import BLOCKED, EXCLUDED, IN_FLIGHT, NEEDS_HUMAN, READY

OPEN, CLOSE = "<!-- AGENT-QUEUE-STATE v1 -->", "<!-- /AGENT-QUEUE-STATE -->"
OWNERS = "<!-- owners: recommender=full-body, dispatcher=in-flight,rate-limits,slot-usage -->"
TABLE = ["| Rank | Epic | Adapter | Sub-issues | Reason |", "| --- | --- | --- | --- | --- |"]
LIMITS, SLOTS = "limits", "slots"
LIMIT_NAMES = ["claude", "codex", "github"]
NAME, PROGRESS = r"[\w.-]+", r"sub-issue \d+/\d+|running"

_STAMP = r"<!-- generated: (\S+) · run: ([0-9a-f]{8}) · interval: (\d{1,9})m -->"
_IGNORED = r"\s*(<!-- dispatcher-tick:.*-->\s*)?"  # A blank line, or another dispatcher's stamp.
_CELL = r"(?:(?! \| ).)"
_NEEDS = "fork tied|ambiguous criteria|ready for review|complexity pause|awaiting reply|blocking critical path"
_EXCLUDES = "assigned to human|needs-design label|acceptance criteria missing|no open sub-issues|archived|out of scope"


class Section(NamedTuple):
    heading: str
    pattern: str  # Each of its lines must match this.
    form: str  # The pattern as an error message shows it.
    empty: str = ""  # The line that stands in when it has none.


SECTIONS = {
    READY: Section(
        "Ready to dispatch",
        rf"\| \d+ \| (?P<ref>#{NAME})(?: {_CELL}*)? \| {NAME} \| [1-9]\d* \| {_CELL}+ \|",
        "| RANK | #N TITLE | ADAPTER | COUNT | REASON |",
        "| — | _no Epics ready_ | — | — | — |",
    ),
    NEEDS_HUMAN: Section(
        "Needs human input", rf"- \*\*(?P<ref>#\d+) (?P<label>{_NEEDS})\*\* — .+", "- **#N LABEL** — TEXT · LINK"
    ),
    BLOCKED: Section(
        "Blocked",
        rf"- \*\*(?P<ref>#\d+)\*\* waiting on (?P<label>(?:{NAME}/{NAME})?#\d+|`[^`]+`)(?: \(.*\))? · .+",
        "- **#N** waiting on BLOCKER · TEXT",
    ),
    IN_FLIGHT: Section(
        "In-flight",
        rf"- \*\*(?P<ref>#{NAME})\*\* · {NAME} · (?:{PROGRESS}) · last heartbeat .+ · \[tmux: .+\]",
        "- **#N** · ADAPTER · PROGRESS · last heartbeat TIME · [tmux: SESSION]",
        "- _no agents in flight_",
    ),
    EXCLUDED: Section("Excluded", rf"- \*\*(?P<ref>#\d+)\*\* (?P<label>{_EXCLUDES}) — .+", "- **#N** CATEGORY — TEXT"),
    LIMITS: Section("Rate limits", rf"- {NAME}: .+", "- NAME: STATE"),
    SLOTS: Section("Slot usage", rf"- {NAME}: \d+/\d+", "- NAME: USED/MAX"),
}


class MalformedError(GhbError):
    pass


class State(NamedTuple):
    generated: str
    run: str
    minutes: int
    lines: dict[str, list[str]]  # For each section, without the table's header and the marks for "empty".
    before: str = ""  # The owner's text above the opening marker.
    after: str = ""  # The owner's text below the closing marker.

    def places(self) -> dict[str, tuple[str, str]]:
        """Each listed unit's category and label, in the body's order."""
        places = {}
        for key, section in SECTIONS.items():
            for line in self.lines[key]:
                found = re.fullmatch(section.pattern, line)
                fields = found.groupdict() if found else {}
                if "ref" in fields:
                    places[fields["ref"]] = (key, fields.get("label", ""))
        return places


def _table_header(key: str) -> list[str]:
    return TABLE if key == READY else []


def render(state: State) -> str:
    stamp = f"<!-- generated: {state.generated} · run: {state.run} · interval: {state.minutes}m -->"
    blocks = [f"{OPEN}\n{stamp}\n{OWNERS}"]
    for key, section in SECTIONS.items():
        lines = _table_header(key) + (state.lines[key] or [section.empty])
        blocks += filter(None, [f"## {section.heading}", "\n".join(lines)])
    return state.before + "\n\n".join([*blocks, CLOSE]) + state.after


class _Reader:
    """Hands out the lines after the opening marker, up to and including the closing one."""

    def __init__(self, text: str, start: int, end: int) -> None:
        first_number = text.count("\n", 0, start) + 1
        closing_number = text.count("\n", 0, end) + 1
        numbered = enumerate(text[start:end].split("\n"), first_number)
        self._lines = deque((number, line.strip()) for number, line in numbered if not re.fullmatch(_IGNORED, line))
        self._lines.popleft()
        self._lines.append((closing_number, CLOSE))

    def take(self, pattern: str, expected: str) -> re.Match[str]:
        number, line = self._lines.popleft()
        found = re.fullmatch(pattern, line)
        if not found:
            raise MalformedError(f"line {number} should be `{expected}`, not `{line[:80].replace('`', '')}`")
        return found

    def take_exactly(self, line: str) -> None:
        self.take(re.escape(line), line)

    def take_entries(self, section: Section) -> list[str]:
        """Take the lines up to the next heading or the closing marker."""
        entries = []
        while len(self._lines) > 1:
            _, line = self._lines[0]
            if line.startswith("## "):
                break
            if line in (section.empty, "- _none_"):
                self._lines.popleft()
            else:
                entries.append(self.take(section.pattern, section.form).group())
        return entries


def parse(text: str) -> State:
    start = _marker_offset(text, OPEN)
    end = _marker_offset(text, CLOSE)
    if end < start:
        raise MalformedError("the closing marker comes before the opening one")
    reader = _Reader(text, start, end)
    stamp = reader.take(_STAMP, "<!-- generated: TIME · run: 8-HEX-DIGITS · interval: MINUTESm -->")
    generated, run, minutes = stamp.groups()
    reader.take_exactly(OWNERS)
    lines: dict[str, list[str]] = {}
    for key, section in SECTIONS.items():
        for header in (f"## {section.heading}", *_table_header(key)):
            reader.take_exactly(header)
        lines[key] = reader.take_entries(section)
    reader.take_exactly(CLOSE)
    _check_order(lines)
    return State(generated, run, int(minutes), lines, before=text[:start], after=text[end + len(CLOSE) :])


def _marker_offset(text: str, marker: str) -> int:
    """Find the marker. It counts only on a line of its own, so that the owner's text may mention it."""
    found = [each.start(1) for each in re.finditer(rf"(?m)^[ \t]*({re.escape(marker)})[ \t\r]*$", text)]
    if len(found) != 1:
        raise MalformedError(f"the marker `{marker}` is {'repeated' if found else 'missing'}")
    return found[0]


def _check_order(lines: dict[str, list[str]]) -> None:
    def names(key: str) -> list[str]:
        return [line.split()[1].rstrip(":") for line in lines[key]]

    if names(READY) != [str(rank + 1) for rank in range(len(lines[READY]))]:
        raise MalformedError("the ranks under Ready to dispatch do not count from 1")
    if names(LIMITS) != LIMIT_NAMES:
        raise MalformedError("Rate limits needs exactly the lines claude, codex and github")
    if names(SLOTS)[-2:] != ["total", "global"]:
        raise MalformedError("Slot usage must end with the lines total and global")
