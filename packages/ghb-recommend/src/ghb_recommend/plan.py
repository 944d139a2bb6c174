"""Classify each unit, first match wins, and rank those that are ready."""

from collections import defaultdict
from collections.abc import Sequence

from ghb_core.base.text import one_line
from ghb_core.model import family, labels, priority

from . import criteria
from .model import BLOCKED, EXCLUDED, IN_FLIGHT, NEEDS_HUMAN, READY, Blocker, Entry, Flight, Unit, View, counted, listed

_ORDER = (READY, NEEDS_HUMAN, BLOCKED, IN_FLIGHT, EXCLUDED)


def plan(repo: str, units: Sequence[Unit], view: View, priorities: Sequence[Sequence[str]] | None) -> list[Entry]:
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
    return _ranked(entries, priorities) + rest


def _in_flight(unit: Unit, view: View, flights: dict[str, Flight]) -> Entry | None:
    named = _agent_labels(unit) + _provider_labels(unit, view)
    adapter = named[0] if named and named[0] in view.known else view.default
    for ref in (unit.ref, *unit.members):
        if ref in flights:
            flight = flights[ref]
            where = "" if ref == unit.ref else f"sub-issue {ref}: "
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
        rivals = [f"#{each.number}" for each in pulls if each.target == pull.target]
        if len(rivals) > 1:
            detail = f"PRs {listed(rivals)} are open for {pull.target}; keep one"
            return Entry(unit, NEEDS_HUMAN, "fork tied", detail, link=pull.url)
    if pulls:
        names = list(dict.fromkeys(f"#{each.number}" for each in pulls))
        detail = f"PR {names[0]} is open" if len(names) == 1 else f"PRs {listed(names)} are open"
        return Entry(unit, NEEDS_HUMAN, "ready for review", detail, link=pulls[0].url)
    if unit.complexity_pause:  # This comes before the question, since a paused unit is often parked as well.
        return Entry(unit, NEEDS_HUMAN, "complexity pause", "the agent stopped over its scope; reply or approve it")
    if unit.question:
        return Entry(unit, NEEDS_HUMAN, "awaiting reply", unit.question)
    if unit.cycle:
        detail = f"dependency cycle among {listed(unit.cycle)}; remove one dependency"
        return Entry(unit, NEEDS_HUMAN, "blocking critical path", detail)
    return None


def _excluded(unit: Unit, repo: str) -> Entry | None:
    if unit.problem:
        return Entry(unit, EXCLUDED, "out of scope", unit.problem)
    for name in family.OUT_OF_SCOPE:
        if name in unit.labels:
            return Entry(unit, EXCLUDED, "out of scope", f"it has {name}")
    if unit.archived:
        return Entry(unit, EXCLUDED, "archived", f"{repo} is archived")
    if family.NEEDS_DESIGN in unit.labels:
        return Entry(unit, EXCLUDED, "needs-design label", "remove the label once the design is settled")
    if unit.humans:
        return Entry(unit, EXCLUDED, "assigned to human", f"{_with_verb(unit.humans, 'has', 'have')} it")
    if unit.is_epic and not unit.open_count:
        return Entry(unit, EXCLUDED, "no open sub-issues", f"{unit.closed_count} closed; add one or close it")
    if unit.is_epic and unit.number and "epic" not in unit.labels:
        command = f"gh issue edit {unit.number} --repo {repo} --add-label epic"
        return Entry(unit, EXCLUDED, "out of scope", f"missing 'epic' label: `{command}`")
    return None


def _with_verb(names: Sequence[str], singular: str, plural: str) -> str:
    verb = singular if len(names) == 1 else plural
    return f"{listed(names)} {verb}"


def _blocked(unit: Unit) -> Entry | None:
    if unit.blockers:
        first, *others = unit.blockers
        also = f"; also {listed([each.ref or 'an unreadable issue' for each in others])}" if others else ""
        return Entry(unit, BLOCKED, _blocker_label(first), first.why + also)
    if family.BLOCKED in unit.labels:
        return Entry(unit, BLOCKED, "`blocked label`", "it names no open blocker; remove the label to free it")
    return None


def _blocker_label(blocker: Blocker) -> str:
    if not blocker.ref:
        return "`stale blocker`"
    note = f"stale blocker: {blocker.ref}" if blocker.title is None else one_line(blocker.title, 60)
    return f"{blocker.ref} ({note})" if note else blocker.ref


def _unclear(unit: Unit) -> Entry | None:
    """Hold back a unit that does not say what done means. Criteria that an Epic states itself cover its sub-issues."""
    own_verdict = criteria.judge(unit.title, unit.body)
    verdicts = [("it", own_verdict)]
    if unit.is_epic and own_verdict != criteria.STATED:
        verdicts = [(f"sub-issue {each.name}", criteria.judge(each.title, each.body)) for each in unit.phases]
    missing = [name for name, verdict in verdicts if verdict == criteria.MISSING]
    ambiguous = [name for name, verdict in verdicts if verdict == criteria.AMBIGUOUS]
    if missing:
        detail = f"{_with_verb(missing, 'gives', 'give')} only a topic; say what done means"
        return Entry(unit, EXCLUDED, "acceptance criteria missing", detail)
    if ambiguous:
        detail = f"{_with_verb(ambiguous, 'names', 'name')} no checkable result; add acceptance criteria"
        return Entry(unit, NEEDS_HUMAN, "ambiguous criteria", detail)
    if unit.hidden_count:
        detail = f"{counted(unit.hidden_count, 'sub-issue')} cannot be read; give the token access"
        return Entry(unit, NEEDS_HUMAN, "ambiguous criteria", detail)
    return None


def _agent_labels(unit: Unit) -> list[str]:
    """The adapters that labels of the form agent:NAME ask for."""
    return [name.removeprefix("agent:").strip() for name in unit.labels if name.startswith("agent:")]


def _provider_labels(unit: Unit, view: View) -> list[str]:
    return [name for name in view.known if name in unit.labels]


def _pinned_adapter(unit: Unit, view: View) -> str | None:
    """The adapter that the unit's labels ask for. Beside auto-ai, a provider's label only shows the last choice."""
    named = _agent_labels(unit)
    if labels.AUTO not in unit.labels:
        named += _provider_labels(unit, view)
    return named[0] if named else None


def _ready(unit: Unit, view: View) -> Entry:
    """Choose the unit's adapter. The unit is blocked after all if there is none to choose."""
    pin = _pinned_adapter(unit, view)
    if pin and pin not in view.known:
        return Entry(unit, BLOCKED, "`unknown adapter`", f"it asks for {pin}; use one of {listed(view.known)}")
    candidates = [*view.adapters, pin] if pin else view.adapters
    free = [name for name in candidates if not view.is_limited(name)]
    if not free:
        return Entry(unit, BLOCKED, "`rate limit`", f"every adapter is limited ({listed(view.adapters)})")
    preferred = pin or view.default
    if not view.is_limited(preferred):
        return Entry(unit, READY, "", "", preferred)
    if pin:
        return Entry(unit, READY, "", f"pinned to `{pin}`, which is limited, so dispatch waits", pin)
    surely_free = [name for name in free if view.limits.get(name) == "AVAILABLE"]
    substitute = (surely_free or free)[0]
    return Entry(unit, READY, "", f"`{view.default}` is limited, so `{substitute}` takes it", substitute)


def _ranked(entries: list[Entry], priorities: Sequence[Sequence[str]] | None) -> list[Entry]:
    """Rank the ready units: by priority, then those that unblock the most, the smallest and the longest untouched."""
    waiters: dict[str, list[str]] = defaultdict(list)
    for entry in entries:
        if entry.category == BLOCKED:
            for blocker in entry.unit.blockers:
                waiters[blocker.ref].append(entry.unit.ref)

    def place(entry: Entry) -> tuple[int, int, int, str]:
        unit = entry.unit
        return priority.rank(unit.labels, priorities), -len(waiters[unit.ref]), unit.open_count, unit.updated

    ready = sorted((entry for entry in entries if entry.category == READY), key=place)
    return [
        entry._replace(rank=rank, detail=_why_ready(entry, waiters[entry.unit.ref]))
        for rank, entry in enumerate(ready, 1)
    ]


def _why_ready(entry: Entry, waiting: list[str]) -> str:
    size = counted(entry.unit.open_count, "open sub-issue") if entry.unit.is_epic else "standalone issue"
    effect = f"unblocks {listed(waiting)}" if waiting else f"last updated {entry.unit.updated[:10]}"
    return ", ".join(filter(None, [size, "criteria clear", effect, entry.detail]))
