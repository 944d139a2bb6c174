"""Lay a plan out as the state body's lines, within GitHub's size limit."""

import re
from collections.abc import Sequence

from ghb_core.base import text
from ghb_core.base.errors import GhbError
from ghb_core.model import markdown

from . import body
from .body import State
from .model import BLOCKED, EXCLUDED, IN_FLIGHT, NEEDS_HUMAN, READY, Entry, Flight, View

TABLE_ROWS = 8
MAX_CHARACTERS = 65_000  # Over 65,536, GitHub may answer 200 and keep the old body.
_NOTE_ROOM = 60  # Characters kept free for the note that a list was cut.


def plain(words: str, limit: int = 240) -> str:
    """Users' text on one line, where it cannot ping, link, open a tag or pass for a separator."""
    line = text.one_line(words, 4 * limit).replace("|", "¦").replace("```", "'''")
    line = markdown.defused(line, spare_code=False)
    # Put an invisible character after whatever could open a tag or a link's target.
    line = re.sub(rf"<(?![\s{markdown.ZERO_WIDTH}])|\](?=[(\[])", rf"\g<0>{markdown.ZERO_WIDTH}", line)
    # A dash or a dot that stands alone separates the fields of a bullet.
    line = re.sub(r"(?<!\S)[—·](?!\S)", "-", line)
    return line if len(line) <= limit else line[: limit - 1] + "…"


def lay_out(entries: Sequence[Entry], view: View, frame: State) -> State:
    """`frame` gives the stamp and the owner's text."""
    table = [each for each in entries if each.category == READY][:TABLE_ROWS]
    lines: dict[str, list[str]] = {key: [] for key in body.SECTIONS}
    lines[READY] = [_row(each) for each in table]
    lines[body.LIMITS] = [f"- {name}: {view.limits.get(name, 'UNKNOWN')}" for name in body.LIMIT_NAMES]
    lines[body.SLOTS] = [f"- {name}: {usage}" for name, usage in view.slots.items()]
    state = frame._replace(lines=lines)
    flights = _own_flights(entries, view) if view.given_flights is None else view.given_flights
    lists = {IN_FLIGHT: [_flight_bullet(each) for each in flights]}
    numbered = [each for each in entries if each.unit.number]  # These sections have no form for an Epic file's slug.
    for key in (NEEDS_HUMAN, BLOCKED, EXCLUDED):
        lists[key] = [_bullet(each) for each in numbered if each.category == key]
    # Share out the room, shortest list first, so that the longer ones get what it leaves.
    room = MAX_CHARACTERS - len(body.render(state))
    shortest_first = sorted(lists, key=lambda key: _size(lists[key]))
    for position, key in enumerate(shortest_first):
        fair_share = room // (len(lists) - position)
        lines[key] = _cut(key, lists[key], fair_share)
        room -= _size(lines[key])
    return state


def checked(state: State) -> str:
    rendered = body.render(state)
    if len(rendered) > MAX_CHARACTERS:
        raise _no_room()
    try:
        body.parse(rendered)
    except body.MalformedError as error:
        raise GhbError(f"the new state body is invalid, so nothing was written: {error}; please report this") from None
    return rendered


def _no_room() -> GhbError:
    return GhbError("the text outside the state body's markers leaves no room for the plan; shorten it")


def _size(lines: list[str]) -> int:
    """The characters that a list takes, with its line ends and the blank line after it."""
    if not lines:
        return 0
    return sum(len(line) + 1 for line in lines) + 1


def _cut(key: str, lines: list[str], room: int) -> list[str]:
    """Keep the bullets that fit. The last one says how many are left out, since a list may hold only bullets."""
    if not lines or _size(lines) <= room:
        return lines
    kept = []
    for line in lines:
        room -= len(line) + 1
        if room < _NOTE_ROOM:
            break
        kept.append(line)
    if not kept:
        raise _no_room()
    note = f" (and {len(lines) - len(kept)} more not shown, of {len(lines)})"
    last = kept.pop()
    # In two sections a bullet must end with its part in brackets, so the note goes before that.
    offset = last.rindex(" · [") if key in (NEEDS_HUMAN, IN_FLIGHT) else len(last)
    return [*kept, last[:offset] + note + last[offset:]]


def _row(entry: Entry) -> str:
    epic = f"{entry.unit.ref} {plain(entry.unit.title, 60) or '(no title)'}"
    return f"| {entry.rank} | {epic} | {entry.provider} | {entry.unit.open_count} | {plain(entry.detail, 180)} |"


def _own_flights(entries: Sequence[Entry], view: View) -> list[Flight]:
    heartbeats = {each.ref: each.heartbeat for each in view.flights}
    found = []
    for entry in (each for each in entries if each.category == IN_FLIGHT):
        unit = entry.unit
        beat = next((heartbeats[ref] for ref in (unit.ref, *unit.members) if ref in heartbeats), "unknown")
        phase = f"sub-issue {unit.closed_count + 1}/{unit.closed_count + unit.open_count}"
        progress = phase if unit.is_epic and unit.open_count else "running"
        found.append(Flight(unit.ref, str(entry.provider), "", progress, beat))
    return found


def _flight_bullet(each: Flight) -> str:
    tail = f"last heartbeat {each.heartbeat} · [tmux: {each.session}]"
    return f"- **{each.ref}** · {each.adapter} · {each.progress} · {tail}"


def _bullet(entry: Entry) -> str:
    ref = entry.unit.ref
    detail = plain(entry.detail)
    if entry.category == NEEDS_HUMAN:
        return f"- **{ref} {entry.label}** — {detail} · [link]({entry.link or entry.unit.url})"
    if entry.category == BLOCKED:
        return f"- **{ref}** waiting on {plain(entry.label, 600)} · {detail}"
    return f"- **{ref}** {entry.label} — {detail}"
