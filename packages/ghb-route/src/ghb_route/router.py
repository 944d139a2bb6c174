"""Choose among the providers."""

from contextlib import nullcontext

from ghb_core import Json
from ghb_core.agents import pauses, providers
from ghb_core.base import files, log, paths
from ghb_core.config.loading import load_config
from ghb_core.model import labels


class Router:
    def __init__(self, only: str | None, *, dry_run: bool) -> None:
        self.config, self.dry_run = load_config(), dry_run
        self.only = None if only in (None, labels.AUTO) else str(only).lower()
        if self.only and not (provider := providers.get(self.config, self.only)).program():
            raise provider.missing()
        self.installed = [self.only] if self.only else providers.installed(self.config)
        self.path = paths.ROUTE_TURNS.path
        self.turns = files.read_json(self.path)

    def route(self, record: Json) -> Json | None:
        """None leaves the item for a later tick, or another host."""
        record.pop("route", None)
        paused = pauses.active(self.config)
        free = [name for name in self.installed if name not in paused]
        if not free and not record.get("opt_in"):
            return self._wait(record, "; ".join(pauses.describe(name, paused[name]) for name in self.installed))
        wanted, is_auto = self._wishes(record)
        if chosen := next((name for name in wanted if name in free), None):
            return record | {"provider": chosen}
        if wanted and not is_auto:
            return self._wait(record, self._why_not(record, wanted[0], paused))
        if free:
            return record | {"provider": self._next_in_turn(free)}
        is_parked = labels.NEED_ATTENTION in (name.lower() for name in record.get("labels", []))
        if self.only or any(paused[name]["kind"] != "limit" for name in self.installed):
            return self._wait(record, "every provider is paused")
        if is_parked and record.get("lease", {}).get("state") == "limited":
            return None
        return record | {"provider": None, "route": {"limited_until": min(paused[n]["until"] for n in self.installed)}}

    def _wishes(self, record: Json) -> tuple[list[str], bool]:
        """The providers that an item names, and whether any other will do."""
        if record.get("provider") or record.get("opt_in"):
            return [name for name in [record.get("provider")] if name], record.get("opt_in") == labels.AUTO
        present = providers.labels_of(record)
        return [name for name in self.config.provider_names() if name in present], labels.AUTO in present

    def _why_not(self, record: Json, name: str, paused: dict[str, Json]) -> str:
        provider = providers.get(self.config, name)
        if name in paused:
            return pauses.describe(name, paused[name])
        if self.only:
            return f"it is for {name}"
        if not record.get("opt_in"):
            raise provider.missing()
        return f"{name} is not installed"

    def _next_in_turn(self, free: list[str]) -> str:
        """The least recently chosen. It is recorded at once, so that a batch rotates."""
        with nullcontext(self.turns) if self.dry_run else files.editing(self.path) as turns:
            chosen = min(free, key=lambda name: turns.get(name, 0))
            turns[chosen] = max(turns.values(), default=0) + 1
        return chosen

    def _wait(self, record: Json, reason: str) -> Json | None:
        log.skipped(record, reason)
        return None


def suspects() -> list[str]:
    """The items whose failures paused a provider, the most recent last. The fault may be their own."""
    failing = (entry for entry in pauses.stored().values() if entry.get("kind") == "failing")
    return [name for entry in failing for name in entry.get("items", [])]
