"""What a tick does for its host, whether or not there is any item."""

from contextlib import suppress

from ghb_core.base.errors import GhbError
from ghb_core.config.loading import load_config
from ghb_core.host import notify, troubles
from ghb_core.model.failures import HOST

from . import host_check


def look_after_host() -> None:
    """Try the events that `notify` did not take, and see whether what blocked the host is mended."""
    with suppress(GhbError):  # Discovery reports a bad config, and a block has been told already.
        notify.retry()
        if HOST in troubles.read():
            config = load_config()
            served = [config.for_repo(entry.name) for entry in config.repos] or [config]
            # A repository that wants the sandbox asks most of the host.
            host_check.require_fit(min(served, key=lambda each: each.sandbox.mode == "none"))
