"""The hidden lines that open ghb's own comments: who wrote it, and what the next run must know."""

import json
import re

from ghb_core import Json
from ghb_core.base import ids

_MARKER = r"\s*<!-- [\w.-]+-automation -->"


def header(provider: str, **facts: object) -> str:
    data = json.dumps(facts, separators=(",", ":")).replace(">", "\\u003e").replace("@", "\\u0040")
    return f"<!-- {provider}-automation -->\n<!-- ghb {data} -->"


def is_marked(body: str) -> bool:
    return bool(re.match(_MARKER, body))


def facts(body: str) -> Json:
    """Only the second line counts, so nothing that an agent wrote below it can."""
    found = re.match(_MARKER + r"\s*<!-- ghb (\{.*?\}) -->", body)
    try:
        return dict(json.loads(found[1])) if found else {}
    except ValueError:
        return {}


def text_digest(body: str) -> str:
    """Of the text below the hidden lines. Stored in them, it shows whether a person has edited that text."""
    return ids.digest(re.sub(_MARKER + r"\s*<!-- ghb .*? -->", "", body, count=1).split())[:12]
