"""Whose lines remain in a post that several people have edited."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from ghb_core.model import markdown


class Revision(NamedTuple):
    text: str | None  # None if it was erased from the history.
    untrusted_editor: str | None  # The login of whoever saved it, unless they are trusted.


def untrusted_writer(revisions: Iterable[Revision]) -> str | None:
    """An untrusted editor who wrote a line that the last revision still has. The oldest revision comes first."""
    writers: dict[str, str | None] = {}
    suspect = None
    for text, untrusted_editor in revisions:
        # What an erased revision added shows only in the next one, so its editor answers for that too.
        suspect = untrusted_editor or suspect
        if text is not None:
            writers = {line: writers.get(line, suspect) for line in _lines(text)}
            suspect = None
    return next(filter(None, writers.values()), None)


def _lines(text: str) -> list[str]:
    """Each line as typed and as shown, since an edit can uncover hidden text. Ticking a box changes no line."""
    unticked = re.sub(r"\[[xX]\]", "[ ]", text)
    typed = [f"typed {line.strip()}" for line in unticked.splitlines() if line.strip()]
    shown = [f"shown {line.strip()}" for line in markdown.visible(unticked).splitlines() if line.strip()]
    return typed + shown
