"""Choose among the providers."""

from collections.abc import Iterable, Iterator

from ghb_core.agents import pauses, providers
from ghb_core.base import files, paths
from ghb_core.base.typed import shaped
from ghb_core.config.loading import load_config
from ghb_core.github import items
from ghb_core.model import labels
from ghb_core.model.pause import Pause, PauseKind
from ghb_core.model.record import Record, RouteSection
from ghb_core.model.refusal import Refusal, Skip
from ghb_core.model.terms import LeaseState
from ghb_core.tool.problems import tell_skipped


class Router:
    def __init__(self, only: str | None, *, dry_run: bool) -> None:
        self.config, self.dry_run = load_config(), dry_run
        self.only = only.lower() if only and only.lower() != labels.AUTO else None
        if self.only:
            provider = providers.get(self.config, self.only)
            if not provider.program():
                raise provider.missing()
        self.installed = [self.only] if self.only else providers.installed(self.config)
        self.turns = _read_turns()

    def route(self, record: Record) -> bool:
        """Set the record's provider. False leaves the item for a later tick, or for another host."""
        record.drop("route")
        if record.unreported and record.provider in self.installed:
            return True  # It needs no agent, so no pause holds it up.
        paused = pauses.active(self.config)
        free = [name for name in self.installed if name not in paused]
        if not free and not record.opt_in:
            causes = "; ".join(paused[name].refusal().sentence for name in self.installed)
            return _leave(record, Refusal(Skip.PAUSED, causes))
        wanted, is_auto = self._wishes(record)
        if chosen := next((name for name in wanted if name in free), None):
            record.provider = chosen
            return True
        if wanted and not is_auto:
            return _leave(record, self._why_not(record, wanted[0], paused))
        if free:
            record.provider = self._next_in_turn(free)
            return True
        return self._route_to_parking(record, [paused[name] for name in self.installed])

    def _route_to_parking(self, record: Record, all_pauses: list[Pause]) -> bool:
        """When every provider is at its limit, an auto-ai item goes on without one. ghb-claim then parks it."""
        if self.only or any(pause.kind != PauseKind.LIMIT for pause in all_pauses):
            return _leave(record, Refusal(Skip.NO_PROVIDER, "every provider is paused"))
        if labels.NEED_ATTENTION in record.label_names and record.lease_state == LeaseState.LIMITED:
            return False  # It is parked already.
        record.provider = None
        record.route = RouteSection(limited_until=min(pause.until for pause in all_pauses))
        return True

    def _wishes(self, record: Record) -> tuple[list[str], bool]:
        """The providers that an item names, and whether any other will do."""
        if record.provider or record.opt_in:
            return [record.provider] if record.provider else [], record.opt_in == labels.AUTO
        items.fill_in_labels(record)
        named = [name for name in self.config.provider_names() if name in record.label_names]
        return named, labels.AUTO in record.label_names

    def _why_not(self, record: Record, name: str, paused: dict[str, Pause]) -> Refusal:
        provider = providers.get(self.config, name)
        if name in paused:
            return paused[name].refusal()
        if self.only:
            return Refusal(Skip.OTHER_PROVIDER, f"it is for {name}")
        if not record.opt_in:
            raise provider.missing()
        return Refusal(Skip.NOT_INSTALLED, f"{name} is not installed")

    def _next_in_turn(self, free: list[str]) -> str:
        """The provider that was chosen least recently. The choice is stored at once, so that a batch rotates."""
        if self.dry_run:
            return _take_turn(self.turns, free)
        with files.locked(paths.ROUTE_TURNS.path):
            turns = _read_turns()
            chosen = _take_turn(turns, free)
            files.write_json(paths.ROUTE_TURNS.path, turns)
        return chosen


def _read_turns() -> dict[str, int]:
    return shaped(dict[str, int], files.read_json(paths.ROUTE_TURNS.path))


def _take_turn(turns: dict[str, int], free: list[str]) -> str:
    chosen = min(free, key=lambda name: turns.get(name, 0))
    turns[chosen] = max(turns.values(), default=0) + 1
    return chosen


def _leave(record: Record, refusal: Refusal) -> bool:
    tell_skipped(record, refusal)
    return False


def suspects_last(given: Iterable[Record]) -> Iterator[Record]:
    """Put last the items whose failures paused a provider, with the most recent at the very end.

    After such a pause only one item may try, and it should not be one that caused the pause.
    """
    failing = [state for state in pauses.states().values() if state.kind == PauseKind.FAILING]
    suspects = [name for state in failing for name in state.items]
    late = []
    for record in given:
        if record.name in suspects:
            late.append(record)
        else:
            yield record
    yield from sorted(late, key=lambda record: suspects.index(record.name))
