"""`/ghb` at the start of a trusted person's comment means "go on, with this"."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from ghb_core.model import labels

_START = r"(?:[ \t]*\r?\n)* {0,3}"  # Four spaces would make the line code.
_WORD_END = r"[:,.!]?(?=\s|\Z)"
_COMMAND = re.compile(rf"{_START}/ghb{_WORD_END}(?:[ \t]+(?P<word>[\w-]+){_WORD_END})?", re.IGNORECASE)


class Labelling(NamedTuple):
    """A label was added to an item."""

    label: str
    at: str


def is_command(body: str) -> bool:
    return _COMMAND.match(body) is not None


def provider_in(body: str, providers: Collection[str]) -> str | None:
    """The provider that a command's first word names."""
    found = _COMMAND.match(body)
    word = (found["word"] or "").lower() if found else ""
    return word if word in providers else None


def id_of(kind: str, post_id: int) -> str:
    """What a hidden line calls the command in this post."""
    return f"{kind}-{post_id}"


def is_spent(written_at: str, added: Sequence[Labelling], summarised: Collection[int], *, is_opted_in: bool) -> bool:
    """Whether a command that no summary records has had its round all the same.

    That round began after the command, and was cancelled or had its summary refused. Taking the command again would
    never end. `summarised` holds the numbers of the rounds that do have a summary. Those never saw the command.
    """
    round_number, has_begun = 0, False
    for each in added:
        if each.label == labels.IN_PROGRESS and each.at > written_at:
            has_begun = True
        elif each.label in labels.OUTCOMES:
            if has_begun and round_number not in summarised:
                return True
            round_number, has_begun = round_number + 1, False
    return has_begun and not is_opted_in
