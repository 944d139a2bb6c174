"""The agent CLIs, behind one interface."""

from ghb_core.agents.claude import Claude
from ghb_core.agents.codex import Codex
from ghb_core.agents.cursor import Cursor
from ghb_core.agents.custom import Custom
from ghb_core.agents.interface import Provider
from ghb_core.base.errors import UsageError
from ghb_core.config.schema import BUILT_IN_PROVIDERS, Config

_BUILT_IN = dict(zip(BUILT_IN_PROVIDERS, (Claude, Codex, Cursor), strict=True))


def kind_of(name: str) -> type[Provider]:
    return _BUILT_IN.get(name, Custom)


def get(config: Config, name: str) -> Provider:
    if name not in config.provider_names():
        raise UsageError(f"unknown provider '{name}'; use one of {', '.join(config.provider_names())}")
    return kind_of(name)(name, config.provider(name), config.env)


def jobs(config: Config, name: str) -> int:
    """How many of a provider's agents may run at once."""
    provider = kind_of(name)(name, config.provider(name))
    must_run_alone = provider.must_run_alone(is_sandboxed=config.sandbox.mode != "none")
    return provider.config.jobs or (1 if must_run_alone else config.jobs)


def installed(config: Config) -> list[str]:
    """Fails if there is none, since every tick would then stop in silence."""
    found = [name for name in config.provider_names() if get(config, name).program()]
    if not found:
        raise get(config, "claude").missing("no agent CLI")
    return found
