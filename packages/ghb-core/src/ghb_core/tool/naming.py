"""An item as a person names it on the command line."""

import re
from collections.abc import Callable

from ghb_core.base import hosts
from ghb_core.base.errors import UsageError


def item(typed: str, repositories: Callable[[], list[str]]) -> tuple[str, int]:
    """OWNER/NAME#N, an item's URL, or just N where there is one repository."""
    found = re.fullmatch(r"(?:(.+?)(?:#|/issues/|/pull/)|#)?([1-9][0-9]{0,8})(?:[/#].*)?", typed.strip())
    try:
        if found and found[1]:
            return hosts.repo_name(found[1]), int(found[2])
        if found and len(repos := repositories()) == 1:
            return repos[0], int(found[2])
    except ValueError as error:
        raise UsageError(str(error)) from None
    raise UsageError(f"name the item as OWNER/NAME#N or by its URL, not '{typed}'")
