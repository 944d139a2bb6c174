"""Classify each unit, first match wins, and rank those that are ready."""

from collections.abc import Sequence

from ghb_core.base.text import one_line
from ghb_core.model import labels

from . import criteria
from .model import BLOCKED, EXCLUDED, IN_FLIGHT, NEEDS_HUMAN, READY, Blocker, Entry, Flight, Unit, View, counted, listed

_ORDER = (READY, NEEDS_HUMAN, BLOCKED, IN_FLIGHT, EXCLUDED)


def plan(repo: str, units: Sequence[Unit], view: View) -> list[Entry]:
    """The ready units in rank order, then the rest by category."""
    flights = {each.ref: each for each in (*view.flights, *(view.given_flights or ()))}
    entries = [
        _in_flight(unit, view, flights)
        or _needs_human(unit)
        or _excluded(unit, repo)
        or _blocked(unit)
        or _unclear(unit)
        or _ready(unit, view)
        for unit in units
    ]
    rest = sorted((each for each in entries if each.category != READY), key=lambda each: _ORDER.index(each.category))
    return _ranked(entries) + rest


def _in_flight(unit: Unit, view: View, flights: dict[str, Flight]) -> Entry | None:
    adapter = pinned(unit, view, shown=True)
    adapter = adapter if adapter in view.known else view.default
    if flight := next((flights[ref] for ref in (unit.ref, *unit.members) if ref in flights), None):
        where = "" if flight.ref == unit.ref else f"sub-issue {flight.ref}: "
        return Entry(unit, IN_FLIGHT, "", where + flight.why, flight.adapter or adapter)
    if unit.marked_busy:
        return Entry(unit, IN_FLIGHT, "", f"{unit.marked_busy} has {labels.IN_PROGRESS}", adapter)
    drafts = [each for each in unit.pulls if each.is_draft]
    if drafts and not (unit.question or unit.complexity_pause):
        return Entry(unit, IN_FLIGHT, "", f"draft PR #{drafts[0].number} is open", adapter)
    return None


def _needs_human(unit: Unit) -> Entry | None:
    pulls = [each for each in unit.pulls if not each.is_draft]
    for pull in pulls:
        if len(rivals := [f"#{each.number}" for each in pulls if each.target == pull.target]) > 1:
            detail = f"PRs {listed(rivals)} are open for {pull.target}; keep one"
            return Entry(unit, NEEDS_HUMAN, "fork tied", detail, link=pull.url)
    if pulls:
        names = list(dict.fromkeys(f"#{each.number}" for each in pulls))
        detail = f"PR {names[0]} is open" if len(names) == 1 else f"PRs {listed(names)} are open"
        return Entry(unit, NEEDS_HUMAN, "ready for review", detail, link=pulls[0].url)
    if unit.complexity_pause:  # Before the plain question, since a paused unit is often parked as well.
        return Entry(unit, NEEDS_HUMAN, "complexity pause", "the agent stopped over its scope; reply or approve it")
    if unit.question:
        return Entry(unit, NEEDS_HUMAN, "awaiting reply", unit.question)
    if unit.cycle:
        detail = f"dependency cycle among {listed(unit.cycle)}; remove one dependency"
        return Entry(unit, NEEDS_HUMAN, "blocking critical path", detail)
    return None


def _excluded(unit: Unit, repo: str) -> Entry | None:
    closing = next((name for name in ("wontfix", labels.COMPLETE) if name in unit.labels), None)
    add_label = f"`gh issue edit {unit.number} --repo {repo} --add-label epic`"
    rules = (
        (unit.problem, "out of scope", unit.problem),
        (closing, "out of scope", f"it has {closing}"),
        (unit.archived, "archived", f"{repo} is archived"),
        ("needs-design" in unit.labels, "needs-design label", "remove the label once the design is settled"),
        (unit.humans, "assigned to human", f"{listed(unit.humans)} {'has' if len(unit.humans) == 1 else 'have'} it"),
        (
            unit.is_epic and not unit.open_count,
            "no open sub-issues",
            f"{unit.closed_count} closed; add one or close it",
        ),
        (
            unit.is_epic and unit.number and "epic" not in unit.labels,
            "out of scope",
            f"missing 'epic' label: {add_label}",
        ),
    )
    return next((Entry(unit, EXCLUDED, label, detail) for applies, label, detail in rules if applies), None)


def _blocked(unit: Unit) -> Entry | None:
    if unit.blockers:
        first, *others = unit.blockers
        also = f"; also {listed([each.ref or 'an unreadable issue' for each in others])}" if others else ""
        return Entry(unit, BLOCKED, _named(first), first.why + also)
    if "blocked" in unit.labels:
        return Entry(unit, BLOCKED, "`blocked label`", "it names no open blocker; remove the label to free it")
    return None


def _named(blocker: Blocker) -> str:
    if not blocker.ref:
        return "`stale blocker`"
    note = f"stale blocker: {blocker.ref}" if blocker.title is None else one_line(blocker.title, 60)
    return f"{blocker.ref} ({note})" if note else blocker.ref


def _unclear(unit: Unit) -> Entry | None:
    """Criteria that an Epic states itself cover its sub-issues."""
    own = criteria.judge(unit.title, unit.body)
    verdicts = [("it", own)]
    if unit.is_epic and own != criteria.STATED:
        verdicts = [(f"sub-issue {each.name}", criteria.judge(each.title, each.body)) for each in unit.phases]

    def those(verdict: str, one: str, several: str) -> str:
        names = [name for name, each in verdicts if each == verdict]
        return f"{listed(names)} {one if len(names) == 1 else several}" if names else ""

    if names := those(criteria.MISSING, "gives", "give"):
        return Entry(unit, EXCLUDED, "acceptance criteria missing", f"{names} only a topic; say what done means")
    if names := those(criteria.AMBIGUOUS, "names", "name"):
        return Entry(unit, NEEDS_HUMAN, "ambiguous criteria", f"{names} no checkable result; add acceptance criteria")
    if unit.hidden_count:
        detail = f"{counted(unit.hidden_count, 'sub-issue')} cannot be read; give the token access"
        return Entry(unit, NEEDS_HUMAN, "ambiguous criteria", detail)
    return None


def pinned(unit: Unit, view: View, *, shown: bool = False) -> str | None:
    """Beside auto-ai, a provider's label only shows the last choice."""
    named = [name.removeprefix("agent:").strip() for name in unit.labels if name.startswith("agent:")]
    if shown or labels.AUTO not in unit.labels:
        named += [name for name in view.known if name in unit.labels]
    return next(iter(named), None)


def _ready(unit: Unit, view: View) -> Entry:
    pin = pinned(unit, view)
    if pin and pin not in view.known:
        return Entry(unit, BLOCKED, "`unknown adapter`", f"it asks for {pin}; use one of {listed(view.known)}")
    free = [name for name in (*view.adapters, *filter(None, [pin])) if not view.is_limited(name)]
    if not free:
        return Entry(unit, BLOCKED, "`rate limit`", f"every adapter is limited ({listed(view.adapters)})")
    adapter, note = pin or view.default, ""
    if view.is_limited(adapter) and pin:
        note = f"pinned to `{pin}`, which is limited, so dispatch waits"
    elif view.is_limited(adapter):
        adapter = min(free, key=lambda name: view.limits.get(name) != "AVAILABLE")
        note = f"`{view.default}` is limited, so `{adapter}` takes it"
    return Entry(unit, READY, "", note, adapter)


def _ranked(entries: list[Entry]) -> list[Entry]:
    waiting: dict[str, list[str]] = {}
    for each in entries:
        for blocker in each.unit.blockers if each.category == BLOCKED else ():
            waiting.setdefault(blocker.ref, []).append(each.unit.ref)
    ready = sorted(
        (each for each in entries if each.category == READY),
        key=lambda each: (-len(waiting.get(each.unit.ref, ())), each.unit.open_count, each.unit.updated),
    )
    return [
        each._replace(rank=rank, detail=_why_ready(each, waiting.get(each.unit.ref, [])))
        for rank, each in enumerate(ready, 1)
    ]


def _why_ready(entry: Entry, waiting: list[str]) -> str:
    size = counted(entry.unit.open_count, "open sub-issue") if entry.unit.is_epic else "standalone issue"
    effect = f"unblocks {listed(waiting)}" if waiting else f"last updated {entry.unit.updated[:10]}"
    return ", ".join(filter(None, [size, "criteria clear", effect, entry.detail]))
