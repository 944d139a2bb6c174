"""`/ghb` at the start of a trusted person's comment means "go on, with this"."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from ghb_core.model import labels

_START = r"(?:[ \t]*\r?\n)* {0,3}"  # Four spaces would make the line code.
_WORD_END = r"[:,.!]?(?=\s|\Z)"
_COMMAND = re.compile(rf"{_START}/ghb{_WORD_END}(?:[ \t]+(?P<word>[\w-]+){_WORD_END})?", re.IGNORECASE)


class Labelling(NamedTuple):
    label: str
    at: str


def is_command(body: str) -> bool:
    return _COMMAND.match(body) is not None


def provider_in(body: str, providers: Collection[str]) -> str | None:
    """The provider that a command's first word names."""
    found = _COMMAND.match(body)
    word = (found["word"] or "").lower() if found else ""
    return word if word in providers else None


def is_spent(written_at: str, added: Sequence[Labelling], *, is_opted_in: bool) -> bool:
    """Whether a round began after the command and is over, although no summary says so.

    That is a cancelled round, or one whose summary GitHub refused. Taking the command again would never end.
    """
    for index, each in enumerate(added):
        if each.label == labels.IN_PROGRESS and each.at > written_at:
            return not is_opted_in or any(later.label in labels.OUTCOMES for later in added[index:])
    return False
