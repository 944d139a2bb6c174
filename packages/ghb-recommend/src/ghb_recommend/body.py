"""The state body, version 1: one grammar for reading it and for checking what is about to be written."""

import re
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
_CELL = r"(?:(?! \| ).)"
_NEEDS = "fork tied|ambiguous criteria|ready for review|complexity pause|awaiting reply|blocking critical path"
_EXCLUDES = "assigned to human|needs-design label|acceptance criteria missing|no open sub-issues|archived|out of scope"


class Section(NamedTuple):
    heading: str
    pattern: str
    form: str
    empty: str = ""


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
    before: str = ""
    after: str = ""

    def places(self) -> dict[str, tuple[str, str]]:
        """Each listed unit's category and label, in the body's order."""
        return {
            found["ref"]: (key, found.groupdict().get("label", ""))
            for key, section in SECTIONS.items()
            for line in self.lines[key]
            if (found := re.fullmatch(section.pattern, line)) and "ref" in found.groupdict()
        }


def render(state: State) -> str:
    stamp = f"<!-- generated: {state.generated} · run: {state.run} · interval: {state.minutes}m -->"
    blocks = [f"{OPEN}\n{stamp}\n{OWNERS}"]
    for key, section in SECTIONS.items():
        lines = (TABLE if key == READY else []) + (state.lines[key] or [section.empty])
        blocks += filter(None, [f"## {section.heading}", "\n".join(lines)])
    return state.before + "\n\n".join([*blocks, CLOSE]) + state.after


def parse(text: str) -> State:
    start, end = _marker(text, OPEN), _marker(text, CLOSE)
    if end < start:
        raise MalformedError("the closing marker comes before the opening one")
    numbered = enumerate(text[start:end].split("\n"), text.count("\n", 0, start) + 1)
    rows = [
        (at, line.strip()) for at, line in numbered if not re.fullmatch(r"\s*(<!-- dispatcher-tick:.*-->\s*)?", line)
    ]
    rows = [(text.count("\n", 0, end) + 1, CLOSE), *reversed(rows[1:])]

    def take(pattern: str, expected: str) -> re.Match[str]:
        at, line = rows[-1]
        if not (found := re.fullmatch(pattern, line)):
            raise MalformedError(f"line {at} should be `{expected}`, not `{line[:80].replace('`', '')}`")
        rows.pop()
        return found

    stamp = take(_STAMP, "<!-- generated: TIME · run: 8-HEX-DIGITS · interval: MINUTESm -->")
    take(re.escape(OWNERS), OWNERS)
    lines: dict[str, list[str]] = {}
    for key, section in SECTIONS.items():
        for exact in (f"## {section.heading}", *(TABLE if key == READY else [])):
            take(re.escape(exact), exact)
        lines[key] = []
        while len(rows) > 1 and not rows[-1][1].startswith("## "):
            if rows[-1][1] in (section.empty, "- _none_"):
                rows.pop()
            else:
                lines[key].append(take(section.pattern, section.form)[0])
    take(re.escape(CLOSE), CLOSE)
    _check_order(lines)
    return State(stamp[1], stamp[2], int(stamp[3]), lines, text[:start], text[end + len(CLOSE) :])


def _marker(text: str, marker: str) -> int:
    """Only on a line of its own, so that the owner's text may mention it."""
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
