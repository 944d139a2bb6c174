"""Post one of ghb's comments, once."""

from collections.abc import Callable

from ghb_core import Json
from ghb_core.config.schema import Config
from ghb_core.github import thread
from ghb_core.github.client import client
from ghb_core.model import markers


def post(config: Config, item: Json, marker: str, body: str, facts: Json, *, replacing: Json | None = None) -> str:
    """`facts` go in the hidden line, and their `run` tells whether an unanswered request landed. Returns the URL."""
    fields = {"body": f"{markers.header(marker, **facts)}\n{body}"}
    issues = f"/repos/{item['repo']}/issues"
    if replacing:
        return str(client().write("PATCH", f"{issues}/comments/{replacing['id']}", fields)["html_url"])

    path = f"{issues}/{item['number']}/comments"
    return str(client().write("POST", path, fields, landed=finder(config, item, facts))["html_url"])


def reply(config: Config, item: Json, root: int, marker: str, body: str, facts: Json) -> str:
    """Answer in the review thread that the comment `root` began."""
    path = f"/repos/{item['repo']}/pulls/{item['pull']['number']}/comments/{root}/replies"
    fields = {"body": f"{markers.header(marker, **facts)}\n{body}"}
    return str(client().write("POST", path, fields, landed=finder(config, item, facts, root))["html_url"])


def finder(config: Config, item: Json, facts: Json, root: int | None = None) -> Callable[[], Json | None]:
    """Looks for this run's post in one place, by the item's number: a list may lag."""

    def find() -> Json | None:
        marks = (thread.read(config, item["repo"], item["number"], "all") or {}).get("marks", [])
        urls = [mark["url"] for mark in marks if mark.get("run") == facts["run"] and mark["root"] == root]
        return {"html_url": urls[0]} if urls else None

    return find


def open_note(item: Json, kind: str) -> Json | None:
    """ghb's note of this kind since its last summary. A repeat edits it instead of adding another."""
    for note in reversed(item["notes"]):
        if note.get("note") == kind or "outcome" in note:
            return dict(note) if note.get("note") == kind else None
    return None
