"""A failed job's log: the whole of it, and the part that shows the failure."""

import re
from contextlib import suppress

from ghb_core.base.errors import GhbError, UnavailableError
from ghb_core.base.text import printable
from ghb_core.github.client import client

MAX_BYTES = 16_000_000
EXCERPT_CHARACTERS = 12_000
_AFTER_ERROR = 1000  # Characters, since an error's message can go on for some lines.
_ERROR = "##[error]"
_CLEAN_UP = "Post job cleanup."
_TIMESTAMP = r"(?m)^\d{4}-\d\d-\d\dT[\d:.]+Z "
_TRIES = 3


def download(repo: str, job: int) -> str:
    """The log, or "" if there is none to be had. It can expire, and a runner that died leaves none."""
    for _ in range(_TRIES):
        try:
            return printable(client().download_tail(f"/repos/{repo}/actions/jobs/{job}/logs", MAX_BYTES))
        except UnavailableError:
            continue
        except GhbError:
            break
    return ""


def annotations(repo: str, job: int) -> str:
    """What GitHub itself says of a job. For one without a log, this has the reason."""
    with suppress(GhbError):
        notes = client().pages(f"/repos/{repo}/check-runs/{job}/annotations")
        return "\n".join(note["message"] or "" for note in notes)[:EXCERPT_CHARACTERS]
    return ""


def excerpt(log: str) -> str:
    """What leads up to the first error and to the last. A log's own end is mostly clean-up."""
    text = re.sub(_TIMESTAMP, "", log)
    if _ERROR not in text:
        return text.partition(_CLEAN_UP)[0][-EXCERPT_CHARACTERS:]
    first, last = text.index(_ERROR) + _AFTER_ERROR, text.rindex(_ERROR) + _AFTER_ERROR
    half = EXCERPT_CHARACTERS // 2
    if last - first <= half:
        return text[:last][-EXCERPT_CHARACTERS:]
    return f"{text[:first][-half:]}\n[…]\n{text[:last][-half:]}"
