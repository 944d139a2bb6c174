"""Whether this host can run anything: it needs room on its disk, and a sandbox that starts."""

import shutil
from contextlib import suppress

from ghb_core.base import files, paths
from ghb_core.base.errors import GhbError, HostError, Scope
from ghb_core.config.schema import Config
from ghb_core.host import sandbox, troubles
from ghb_core.host.claim import live_claims
from ghb_core.model.failures import HOST, Fault, Step

# A run is stopped well below the floor for starting one, so that an ordinary build can use some of that room.
STOP_SHARE = 0.25

_working_modes: set[str] = set()


def require_fit(config: Config) -> None:
    """Raise if nothing can start. The owner is told once, and the block ends by itself when its cause is gone."""
    try:
        if _free_bytes() < config.min_free_space:
            _clear_litter()
        preview_fit(config)
    except GhbError as error:
        with suppress(OSError):
            troubles.note(Fault(Scope.HOST, Step.CLAIM, str(error)))
        raise
    troubles.clear(HOST)


def preview_fit(config: Config) -> None:
    """Raise if nothing can start as things stand. This deletes nothing and tells nobody."""
    _require_room(config.min_free_space)
    _require_sandbox(config)


def is_filling_up(config: Config) -> bool:
    return _free_bytes() < config.min_free_space * STOP_SHARE


def _free_bytes() -> int:
    return shutil.disk_usage(paths.state_dir()).free


def _require_room(floor: int) -> None:
    if _free_bytes() < floor:
        raise HostError(
            f"the disk of {paths.state_dir()} has under {floor >> 20:,} MB free; make room, or lower `min_free_space`"
        )


def _clear_litter() -> None:
    """Delete what ghb can make again. Caches stay while a run may be using them."""
    for place in [paths.TRASH] if live_claims() else [paths.TRASH, *paths.LARGE_CACHES]:
        for entry in place.entries():
            files.delete_tree(entry)


def _require_sandbox(config: Config) -> None:
    """The sandbox is tried once a tick for each mode."""
    if config.sandbox.mode not in _working_modes:
        sandbox.require(config)
        _working_modes.add(config.sandbox.mode)
