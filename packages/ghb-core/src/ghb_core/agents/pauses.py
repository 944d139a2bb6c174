"""The file that holds each provider's pause. ghb-limit writes it, and a reading of the allowance adds to it."""

from collections.abc import Iterator
from contextlib import contextmanager

from ghb_core.base import clock, files, paths, stored
from ghb_core.config.schema import Config
from ghb_core.model.pause import Pause, ProviderState, pause_of


def states() -> dict[str, ProviderState]:
    path = paths.PAUSES.path
    return {name: stored.parse(ProviderState, entry, path) for name, entry in files.read_json(path).items()}


def state_of(name: str) -> ProviderState:
    return states().get(name, ProviderState())


def active(config: Config) -> dict[str, Pause]:
    """The pauses that hold now, by provider."""
    now = clock.now()
    found = (pause_of(name, state, config.provider(name).reserve, now) for name, state in states().items())
    return {pause.provider: pause for pause in found if pause}


@contextmanager
def editing() -> Iterator[dict[str, ProviderState]]:
    with files.locked(paths.PAUSES.path):
        everyone = states()
        yield everyone
        files.write_json(paths.PAUSES.path, {name: stored.to_json(state) for name, state in everyone.items()})
