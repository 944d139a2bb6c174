"""The settings under which ghb runs git."""

import os
from collections.abc import Mapping

SUBMODULE_MODE = "160000"  # In a tree's listing.
IDENTITY = {"user.name": "ghb", "user.email": "ghb@users.noreply.invalid"}
# These stop a repository from running programs of its own.
HARMLESS = {"core.hooksPath": os.devnull, "core.fsmonitor": "false"}


def config_variables(settings: Mapping[str, str]) -> dict[str, str]:
    """Git settings as environment variables, so that a token appears in no argument list or file."""
    variables = {"GIT_CONFIG_COUNT": str(len(settings)), "GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"}
    for index, (key, value) in enumerate(settings.items()):
        variables |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
    return variables
