"""Which opt-in labels this tick serves."""

from collections.abc import Sequence

from ghb_core.agents import pauses, providers
from ghb_core.config.schema import Config
from ghb_core.model import labels
from ghb_core.model.refusal import Refusal, Skip


class Service:
    def __init__(self, config: Config, only: str | None, *, installed_only: bool, explain: bool) -> None:
        self.only = only.lower() if only else None
        self.explain = explain
        self.providers = config.provider_names()
        named = providers.get(config, self.only) if self.only and self.only != labels.AUTO else None
        if installed_only:
            if named and not named.program():
                raise named.missing()
            providers.installed(config)  # It fails if there is none.

        # The labels that this host cannot serve now, each with the reason.
        self.unserved = _unserved(config) if installed_only or explain else {}
        if explain and self.unserved.keys() >= set(self.providers):
            self.unserved[labels.AUTO] = Refusal(Skip.NO_PROVIDER, "no provider is both installed and free")
        asked = [self.only] if self.only else [labels.AUTO, *self.providers]
        self.served = [name for name in asked if name not in self.unserved]
        self.installed = [name for name in asked if name in self.served or self.unserved[name].code == Skip.PAUSED]
        self.polled = asked if explain else self.served

    def refusal(self, present: Sequence[str]) -> Refusal | None:
        """Why this host serves none of an item's labels now."""
        if any(name in self.served for name in present):
            return None
        found = [refusal for name, refusal in self.unserved.items() if name in present]
        if not found:
            return None
        # An item goes on when any one of its providers does, so a pause says most about it.
        code = Skip.PAUSED if any(each.code == Skip.PAUSED for each in found) else found[0].code
        return Refusal(code, "; ".join(each.sentence for each in found))


def _unserved(config: Config) -> dict[str, Refusal]:
    found = {name: pause.refusal() for name, pause in pauses.active(config).items()}
    for name in config.provider_names():
        provider = providers.get(config, name)
        if not provider.program():
            found[name] = Refusal(Skip.NOT_INSTALLED, str(provider.missing()))
    return found
