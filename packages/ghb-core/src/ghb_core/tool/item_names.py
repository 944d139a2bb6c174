"""An item as a person names it on a command line."""

import re
from collections.abc import Callable

from ghb_core.base import hosts
from ghb_core.base.errors import UsageError


def parse(typed: str, repositories: Callable[[], list[str]]) -> tuple[str, int]:
    """OWNER/NAME#N, an item's URL, or just N where there is one repository. Only the last asks for `repositories`."""
    found = re.fullmatch(r"(?:(.+?)(?:#|/issues/|/pull/)|#)?([1-9][0-9]{0,8})(?:[/#].*)?", typed.strip())
    if found and found[1]:
        try:
            return hosts.repo_name(found[1]), int(found[2])
        except ValueError as error:
            raise UsageError(str(error)) from None
    repos = repositories() if found else []
    if not found or len(repos) != 1:
        raise UsageError(f"name the item as OWNER/NAME#N or by its URL, not '{typed}'")
    return repos[0], int(found[2])
