"""The comment that says what changed since the last run."""

from collections import Counter
from collections.abc import Mapping, Sequence

from . import body
from .body import State
from .layout import plain
from .model import BLOCKED, READY, Entry, counted

NO_CHANGES = "No changes this run."
MAX_LISTED = 20
Places = Mapping[str, Sequence[str]]  # Each unit's category and label.


def places(entries: Sequence[Entry]) -> Places:
    """Each unit's place, as `State.places` would give it if the body had room for all."""
    return {entry.unit.ref: _place(entry) for entry in entries}


def _place(entry: Entry) -> tuple[str, str]:
    if entry.category == BLOCKED:  # Leave out the blocker's title, so that a new title is no change.
        return entry.category, entry.label.partition(" (")[0]
    return entry.category, entry.label


def summary(
    entries: Sequence[Entry], old: State | None, new: State, remembered: Places | None, notes: list[str]
) -> str:
    """`remembered` is the whole plan behind the old body. Without it, only what a body shows can be compared."""
    shown = new.places()
    shown_before = old.places() if old else {}
    before = shown_before if remembered is None else remembered
    groups = _changes(entries, before, shown, is_before_whole=remembered is not None or not before)
    unchanged = len(entries) - sum(map(len, groups.values()))
    present = {entry.unit.ref for entry in entries} | shown.keys()
    groups["Gone"] = [f"{ref} is no longer an open unit of this plan" for ref in before if ref not in present]
    if old and not any(groups.values()):
        if _table(old) == _table(new):
            return NO_CHANGES
        groups["Reordered"] = [f"the table is now {', '.join(_table(new))}"]

    blocks = [f"## Run {new.run} summary"]
    blocks += [_group(name, lines) for name, lines in groups.items() if lines]
    blocks += [f"**Unchanged:** {unchanged}", _totals(entries, shown), *notes]
    for title, key in (("Rate limits", body.LIMITS), ("Slots", body.SLOTS)):
        without_bullets = [line.removeprefix("- ") for line in new.lines[key]]
        blocks.append(f"**{title}:** {'; '.join(without_bullets)}")
    return "\n\n".join(blocks)


def _changes(entries: Sequence[Entry], before: Places, shown: Places, *, is_before_whole: bool) -> dict[str, list[str]]:
    """A line for each unit that is new or has changed its place, by the kind of change."""
    groups: dict[str, list[str]] = {"Promoted": [], "Demoted": [], "Moved": [], "New": []}
    for entry in entries:
        ref = entry.unit.ref
        old_place = before.get(ref)
        if not old_place:
            # A unit that the body has no room for may have been left out of the old body too.
            if is_before_whole or ref in shown:
                groups["New"].append(f"{ref} is {_described(entry)}")
        elif tuple(old_place) != _place(entry):
            old_category = old_place[0]
            kind = _kind_of_change(old_category, entry.category)
            groups[kind].append(f"{ref} was {old_category}, now {_described(entry)}")
    return groups


def _kind_of_change(old_category: str, new_category: str) -> str:
    if new_category == READY:
        return "Promoted"
    return "Demoted" if old_category == READY else "Moved"


def _described(entry: Entry) -> str:
    rank = f" (rank {entry.rank})" if entry.rank else ""
    return f"{entry.category}{rank}: {plain(entry.reason)}"


def _table(state: State) -> list[str]:
    cells = (row.split(" | ") for row in state.lines[READY])
    return [f"{epic.split()[0]} ({adapter})" for _, epic, adapter, *_ in cells]


def _group(name: str, lines: list[str]) -> str:
    more = [f"and {len(lines) - MAX_LISTED} more"] if len(lines) > MAX_LISTED else []
    return "\n- ".join([f"**{name} ({len(lines)}):**", *lines[:MAX_LISTED], *more])


def _totals(entries: Sequence[Entry], shown: Places) -> str:
    left_out = Counter(each.category for each in entries if each.unit.ref not in shown)
    parts = []
    for category, count in Counter(each.category for each in entries).items():
        note = f" ({left_out[category]} not shown in the body)" if left_out[category] else ""
        parts.append(f"{count} {category}{note}")
    return f"**{counted(len(entries), 'unit')}:** {', '.join(parts) or 'the backlog is empty'}"
