"""The two hidden lines that open ghb's own posts. The first says who wrote it, and the second what later runs need.

A pull request's description may also hold ghb's notes, between two hidden markers.
"""

import json
import re

from ghb_core.base import ids
from ghb_core.model.item import HiddenLine

_FIRST_LINE = r"\s*<!-- [\w.-]+-automation -->"
# `markdown.defused` breaks every comment that begins like these, so an agent's text cannot hold one.
_NOTES_START, _NOTES_END = "<!-- ghb notes -->", "<!-- ghb end of notes -->"
_NOTES = rf"(?s)(?P<gap>(?:\r?\n){{0,2}}){_NOTES_START}(?P<notes>(?:(?!{_NOTES_START}).)*?){_NOTES_END}"


def header(provider: str, hidden: HiddenLine) -> str:
    data = json.dumps(hidden.to_json(), separators=(",", ":"))
    data = data.replace(">", "\\u003e").replace("@", "\\u0040")
    return f"<!-- {provider}-automation -->\n<!-- ghb {data} -->"


def is_marked(body: str) -> bool:
    return bool(re.match(_FIRST_LINE, body))


def hidden_line(body: str) -> HiddenLine | None:
    """Only the second line counts, so nothing that an agent wrote below it can."""
    found = re.match(_FIRST_LINE + r"\s*<!-- ghb (\{.+?\}) -->", body)
    try:
        return HiddenLine.parse(json.loads(found[1]), lenient=True) if found else None
    except (ValueError, RecursionError):
        return None


def text_of(body: str) -> str:
    """A post without its hidden lines and ghb's notes."""
    return with_notes(re.sub(_FIRST_LINE + r"\s*<!-- ghb .*? -->", "", body, count=1), "")


def text_digest(body: str) -> str:
    """A digest of a post's text. Stored in the hidden lines, it shows whether a person has edited that text."""
    return ids.digest(text_of(body).split())[:12]


def notes_in(body: str) -> str:
    found = re.search(_NOTES, body)
    return found["notes"].strip() if found else ""


def with_notes(body: str, notes: str) -> str:
    """The description with these notes in place of its old ones, or else at its end. Empty notes leave no block."""
    block = f"{_NOTES_START}\n{notes}\n\n{_NOTES_END}"
    found = re.search(_NOTES, body)
    if not found:
        return f"{body}\n\n{block}" if notes else body
    replacement = found["gap"] + block if notes else ""
    return body[: found.start()] + replacement + body[found.end() :]
