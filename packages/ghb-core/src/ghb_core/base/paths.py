"""Every place where ghb keeps something on this host, and for how long. The sweep follows this list."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ghb_core.base import hosts
from ghb_core.base.times import DAY, HOUR


def config_dir() -> Path:
    return _xdg("XDG_CONFIG_HOME", ".config")


def config_file() -> Path:
    return Path(os.environ.get("GHB_CONFIG") or config_dir() / "config.yml").expanduser()


def state_dir() -> Path:
    return _private(_xdg("XDG_STATE_HOME", ".local/state"))


def wanted_cache_dir() -> Path:
    return _xdg("XDG_CACHE_HOME", ".cache")


def cache_dir() -> Path:
    """Where the usual cache cannot be written, one in the state directory keeps an idle tick free of quota."""
    with suppress(OSError):
        directory = _private(wanted_cache_dir())
        if os.access(directory, os.W_OK):
            return directory
    return _private(state_dir() / "cache")


def _xdg(variable: str, default: str) -> Path:
    given = Path(os.environ.get(variable, ""))
    return (given if given.is_absolute() else Path.home() / default) / "ghb"


def _private(directory: Path) -> Path:
    directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    if directory.stat().st_mode & 0o077:  # It was there before, or was restored from a backup.
        directory.chmod(directory.stat().st_mode & 0o700)
    return directory.resolve()


class Place(NamedTuple):
    """A file or directory of ghb's. Each of its entries is swept `keep` seconds after its last change."""

    root: Callable[[], Path]
    name: str
    keep: float | None = None  # None means that the sweep leaves it alone.
    entry_pattern: str = "*"

    @property
    def path(self) -> Path:
        return self.root() / self.name

    def of(self, repo: str, suffix: str = "") -> Path:
        """One repository's part of this place."""
        return self.path / hosts.web_host() / (repo.lower() + suffix)

    def entries(self) -> list[Path]:
        return sorted(self.path.glob(self.entry_pattern))


_REPO = "*/*/*"  # HOST/OWNER/NAME

# These are small, or are replaced as they grow, and so they stay.
HOST_ID = Place(state_dir, "host.json")
LOG = Place(state_dir, "ghb.log")
HISTORY = Place(state_dir, "history.jsonl")
LAST_DISCOVER = Place(state_dir, "last-discover.json")
LAST_ROUTE = Place(state_dir, "last-route.json")
LAST_CLAIM = Place(state_dir, "last-claim.json")
LAST_SWEEP = Place(state_dir, "swept")
PAUSES = Place(state_dir, "pauses.json")
TROUBLES = Place(state_dir, "troubles.json")
ROUTE_TURNS = Place(state_dir, "route.json")
SLOTS = Place(state_dir, "slots")
EXPOSED_SECRETS = Place(state_dir, "exposed")
TRUSTED_IDS = Place(state_dir, "trusted")
DRAIN_LEDGERS = Place(state_dir, "drain")
RECOMMEND_LOCKS = Place(state_dir, "recommend")
LOGINS = Place(state_dir, "logins")  # The locks under which a CLI renews its login.
SETUP_HOSTS = Place(state_dir, "setup-hosts")
STORES = Place(state_dir, "stores")  # Workspaces borrow a store's objects, so only the owner deletes one.
DAMAGED_WORKSPACES = Place(state_dir, "damaged-workspaces")  # They may hold unpushed work.

# The sweep takes these only from an item that is at rest, and never takes unpushed work.
WORKSPACES = Place(state_dir, "workspaces", 7 * DAY, f"{_REPO}/*")
CLAIMS = Place(state_dir, "claims", 7 * DAY, f"{_REPO}/*")
CONVERSATIONS = Place(state_dir, "conversations", 30 * DAY, f"{_REPO}/*")  # Or until their pull request closes.

RUNS = Place(state_dir, "runs", 30 * DAY, f"{_REPO}/*/*")
DAMAGED_OBJECTS = Place(state_dir, "damaged-objects", 7 * DAY, f"{_REPO}/*")
TRASH = Place(state_dir, "trash", HOUR)
CHECKOUTS = Place(state_dir, "checkouts", DAY)  # Clean checkouts. Only a crash leaves one behind.
STAND_INS = Place(state_dir, "stand-ins", 30 * DAY)  # What a sandbox shows in place of a file with a secret.
OUTBOX = Place(state_dir, "outbox", 7 * DAY)
CRASHES = Place(state_dir, "crashes", DAY)
CERTIFICATES = Place(state_dir, "certificates", 30 * DAY)  # The trusted authorities, joined into one file.
THROTTLES = Place(state_dir, "throttle", 30 * DAY)
LEASE_SIGHTINGS = Place(state_dir, "leases", 30 * DAY, f"{_REPO}/*")

# All of these can be made again.
ETAGS = Place(cache_dir, "etags", 30 * DAY)
LASTING_REPLIES = Place(cache_dir, "lasting", 30 * DAY)
REFUSED_READS = Place(cache_dir, "refused", DAY)
UNREADABLE_CHECKS = Place(cache_dir, "no-checks", DAY)
CLONE_URLS = Place(cache_dir, "remotes", 30 * DAY)
STANDINGS = Place(cache_dir, "standings", 30 * DAY, f"{_REPO}/*")
COMMAND_SIGHTINGS = Place(cache_dir, "commands", 30 * DAY, _REPO)
BASE_VERDICTS = Place(cache_dir, "base-verdicts", 30 * DAY, f"{_REPO}/*")
BACKLOGS = Place(cache_dir, "backlog", 30 * DAY, _REPO)
SETUP_CACHES = Place(cache_dir, "setup", 30 * DAY, _REPO)  # Only `setup` on the base branch can write these.
KEPT_SETUPS = Place(cache_dir, "setup", 7 * DAY, f"{_REPO}/kept/*")
BUILD_CACHES = Place(cache_dir, "builds", 30 * DAY, _REPO)

LARGE_CACHES = [SETUP_CACHES, BUILD_CACHES]  # They go first when the disk is short of room.
EVERY_PLACE = [value for value in list(globals().values()) if isinstance(value, Place)]


def kept_setups(repo: str) -> Path:
    """They lie among the caches that they were made with, and are deleted with them."""
    return KEPT_SETUPS.of(repo) / "kept"
