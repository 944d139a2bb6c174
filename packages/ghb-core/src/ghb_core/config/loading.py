"""Read the config file."""

import os
import re
from functools import cache
from pathlib import Path

from ghb_core.base import paths
from ghb_core.base.errors import UsageError
from ghb_core.config.schema import OVERRIDES, Config, overrides

MAX_CONFIG_BYTES = 1_000_000


@cache
def load_config() -> Config:
    path = paths.config_file()
    config = _read(path) if path.exists() or os.environ.get("GHB_CONFIG") else Config()
    vars(config).update(overrides(*OVERRIDES))
    return config


def _read(path: Path) -> Config:
    import yaml

    try:
        if path.stat().st_size > MAX_CONFIG_BYTES:
            raise UsageError(f"{path} is over {MAX_CONFIG_BYTES:,} bytes; name ghb's config file instead")
        with path.open("rb") as file:
            root = yaml.compose(file, yaml.SafeLoader)
    except OSError as error:
        raise UsageError(f"cannot read the config file {path}: {error.strerror}; check its path") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        hint = "indent with spaces" if "\\t" in str(error.problem) else "check its indentation, brackets and quotes"
        hint = "drop the @, or put the value in quotes" if re.search("'@'", str(error.problem)) else hint
        raise UsageError(f"{path}, line {line}: {error.problem}; {hint}") from None
    except yaml.YAMLError:
        raise UsageError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    return Config.parse(root) if root else Config()
