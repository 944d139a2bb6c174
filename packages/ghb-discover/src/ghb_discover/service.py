"""Which opt-in labels this tick serves."""

from ghb_core.agents import pauses, providers
from ghb_core.config.schema import Config
from ghb_core.model import labels


class Service:
    def __init__(self, config: Config, only: str | None, *, installed_only: bool, explain: bool) -> None:
        self.only = only and only.lower()
        self.explain = explain
        self.providers = config.provider_names()
        self.unserved: dict[str, str] = {}  # Label, and why not.
        named = providers.get(config, self.only) if self.only and self.only != labels.AUTO else None
        if installed_only and named and not named.program():
            raise named.missing()
        if installed_only:
            providers.installed(config)
        paused = pauses.active(config) if installed_only or explain else {}
        self.unserved |= {name: pauses.describe(name, pause) for name, pause in paused.items()}
        for name in self.providers:
            provider = providers.get(config, name)
            if (installed_only or explain) and not provider.program():
                self.unserved[name] = str(provider.missing())
        if explain and self.unserved.keys() >= set(self.providers):
            self.unserved[labels.AUTO] = "no provider is both installed and free"
        self.asked = [self.only] if self.only else [labels.AUTO, *self.providers]
        self.served = [name for name in self.asked if name not in self.unserved]
        self.installed = [name for name in self.asked if name in self.served or name in paused]
        self.polled = self.asked if explain else self.served
