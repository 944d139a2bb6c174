"""The text of a thread, each piece with its role for an agent: instruction, context or untrusted."""

from collections.abc import Iterator

from ghb_core import Json
from ghb_core.github.trust import Trust, login
from ghb_core.model import markdown, markers


def _nodes(item: Json) -> Iterator[tuple[Json, Json]]:
    """Everything that was published on an item, each with its kind and place."""
    yield from ((comment, {"kind": "comment"}) for comment in item["comments"])
    for review in item.get("reviews", []):
        if review["state"] != "PENDING":
            yield review, {"kind": "review", "state": review["state"]}
    for thread in item.get("reviewThreads", []):
        comments = [comment for comment in thread["threadComments"] if comment["state"] != "PENDING"]
        place = {"path": thread["path"], "line": thread["line"] or thread["originalLine"]}
        for comment in comments:
            root = int(comments[0]["fullDatabaseId"])
            yield comment, {"kind": "inline", "root": root, "resolved": thread["isResolved"], **place}


def read(item: Json, trust: Trust, *, everyone: bool) -> list[Json]:
    """Without `everyone`, untrusted text and resolved threads are left out."""
    found = [
        shown(node, trust, place, or_untrusted=everyone)
        for node, place in _nodes(item)
        if everyone or not place.get("resolved")
    ]
    return [post for post in found if post and post["text"]]


def shown(node: Json, trust: Trust, place: Json, *, or_untrusted: bool = False) -> Json | None:
    role = trust.role(node) or ("untrusted" if or_untrusted and not node.get("isMinimized") else None)
    if not role:
        return None
    return {
        **place,
        "role": role,
        "id": int(node.get("fullDatabaseId") or 0),
        "url": node["url"],
        "author": login(node["author"]),
        "at": node["createdAt"],
        "text": markdown.visible(node["body"] or ""),
    }


def marks(item: Json, trust: Trust) -> list[Json]:
    """The hidden facts of everything that ghb posted. Hiding one of its comments must not make it forget."""
    return [
        facts
        | {"id": int(node["fullDatabaseId"]), "url": node["url"], "kind": place["kind"], "root": place.get("root")}
        for node, place in _nodes(item)
        if (facts := markers.facts(node["body"] or "")) and trust.role(node | {"isMinimized": False}) == "context"
    ]
