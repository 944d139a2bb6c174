"""Read the config file."""

import os
from functools import cache
from pathlib import Path

from ghb_core.base import paths
from ghb_core.base.errors import UsageError
from ghb_core.config.parser import UnknownKeyError, located
from ghb_core.config.schema import OVERRIDES, Config, overrides, places_of

MAX_CONFIG_BYTES = 1_000_000


@cache
def load_config() -> Config:
    path = paths.config_file()
    # The default file may be missing, but one that the user named may not.
    config = _parse(path) if os.environ.get("GHB_CONFIG") or path.exists() else Config()
    vars(config).update(overrides(*OVERRIDES))
    return config


def _parse(path: Path) -> Config:
    from ghb_core.config import document  # It imports yaml, which takes about 18 ms and is needless without a file.

    root = document.compose(_read(path), path)
    if root is None:
        return Config()
    try:
        return Config.parse(root)
    except UnknownKeyError as error:
        name = error.key.value
        places = places_of(name)
        if not places:
            raise
        raise located(error.key, f"unknown key '{name}' here; it belongs {', or '.join(places)}") from None


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_CONFIG_BYTES + 1)
    except OSError as error:
        raise UsageError(f"cannot read the config file {path}: {error.strerror}; check its path") from None
    if len(data) > MAX_CONFIG_BYTES:
        raise UsageError(f"{path} is over {MAX_CONFIG_BYTES:,} bytes; name ghb's config file instead")
    return data
