"""Text made safe to publish."""

from pathlib import Path

from ghb_core.base import files, text
from ghb_core.host.secrets import Secrets
from ghb_core.model import markdown

MAX_CHARACTERS = 50_000  # GitHub takes 65,536 for the whole comment.
MAX_TITLE = 250  # GitHub takes 256.


def publishable(written: str, secrets: Secrets, limit: int = MAX_CHARACTERS) -> str:
    """Redact first, so that no cut leaves part of a secret. Defuse last, so that no cut undoes that."""
    # After a list in the text before it, an indented first line would not be the code that it seems to be.
    safe = _redacted(written, secrets).lstrip()
    cut = safe[:limit]
    while len(shown := markdown.closed(markdown.defused(cut))) > limit:
        cut = cut[: len(cut) * 9 // 10]
    return shown + ("\n\n*Cut here: the rest is in the run's files on the host.*" if cut != safe else "")


def publishable_title(written: str, secrets: Secrets) -> str:
    """Code is not spared, since a squash merge copies the title into a commit message, where nothing is code."""
    line = text.one_line(_redacted(written, secrets), MAX_TITLE)
    while len(shown := markdown.defused(line, spare_code=False)) > MAX_TITLE:
        line = text.one_line(line, len(line) - 1)
    return shown


def _redacted(written: str, secrets: Secrets) -> str:
    return secrets.redact(text.printable(written)).replace(f"{Path.home()}/", "~/")


def log_tail(path: str | None, secrets: Secrets) -> str:
    tail = secrets.redact(files.tail(Path(path), 20_000))[-3000:] if path and Path(path).exists() else ""
    return publishable(text.fenced(tail), secrets, 5000) if tail else ""
