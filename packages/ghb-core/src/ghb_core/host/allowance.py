"""Read what is left of a plan before a run, so that `reserve` holds from the first item."""

from ghb_core.agents import pauses, providers
from ghb_core.base import clock, files, log, paths, times
from ghb_core.config.schema import Config
from ghb_core.model.pause import ProviderState, with_windows
from ghb_core.model.record import Window

FRESH_SECONDS = 300


def refresh(config: Config, name: str) -> None:
    """Ask the CLI, unless a process of this host has lately. One that comes meanwhile waits for the answer."""
    if not config.provider(name).reserve or name in pauses.active(config):
        return
    from ghb_core.host import logins  # It takes 6 ms to import, which a start without `reserve` is spared.

    with files.locked(paths.LOGINS.path / f"{name}-allowance"):
        asked_at = pauses.state_of(name).asked_at
        if asked_at and 0 <= clock.age(asked_at) < FRESH_SECONDS:
            return
        try:
            told = logins.ask_allowance(providers.get(config, name))
        except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
            log.info(f"{name} did not tell its allowance ({error!r}), so `reserve` goes by its last run")
            told = {}
        windows = {key: Window.parse(window, lenient=True) for key, window in told.items()}
        with pauses.editing() as states:
            state = states.setdefault(name, ProviderState())
            state.windows = with_windows(state.windows, windows)
            state.asked_at = times.iso(clock.now())
