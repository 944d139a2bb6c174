"""The two hidden lines that open ghb's own posts. The first says who wrote it, and the second what later runs need."""

import json
import re

from ghb_core.base import ids
from ghb_core.model.item import HiddenLine

_FIRST_LINE = r"\s*<!-- [\w.-]+-automation -->"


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


def text_digest(body: str) -> str:
    """A digest of the text below the hidden lines. Stored in them, it shows whether a person has edited that text."""
    text = re.sub(_FIRST_LINE + r"\s*<!-- ghb .*? -->", "", body, count=1)
    return ids.digest(text.split())[:12]
