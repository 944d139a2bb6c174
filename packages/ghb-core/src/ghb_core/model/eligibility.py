"""Who is a candidate: decided from an item's labels, and from who wrote and labelled it."""

from collections.abc import Collection
from pathlib import Path

from ghb_core import Json
from ghb_core.base import paths
from ghb_core.github.trust import Trust, login
from ghb_core.model import labels

FOREIGN_RUN = f"it has {labels.IN_PROGRESS} but no lease, so another program has it; if none does, remove the label"
NO_EVENT_YET = "GitHub does not show yet who applied"


def cache_path(repo: str, number: int | None = None) -> Path:
    """Where discovery remembers the waiting items' standings, or one complete item's follow-up."""
    return paths.STANDINGS.of(repo) / f"{number or 'waiting'}.json"


def standing(node: Json, trust: Trust) -> Json:
    """An item's labels and history, with every doubt about whose word they are."""
    present = labels.names(node["labels"]["nodes"])
    events = [
        (event["__typename"], (event.get("label") or {}).get("name", "").lower(), event["actor"])
        for event in node["timelineItems"]
    ]
    appliers = {name: actor for kind, name, actor in events if kind == "LabeledEvent"}
    opt_ins = [name for name in present if name in (labels.AUTO, "claude", "codex", "cursor", *trust.config.providers)]
    return {
        "closed": node["closed"],
        "labels": present,
        "round": sum(kind == "LabeledEvent" and name in labels.OUTCOMES for kind, name, _ in events),
        "text_doubt": _text_doubt(node, [actor for kind, _, actor in events if kind == "RenamedTitleEvent"], trust),
        "opt_in_doubts": {name: _opt_in_doubt(name, appliers, trust) for name in opt_ins},
        "removal_doubts": _removal_doubts(events, opt_ins, trust),
    }


def _text_doubt(node: Json, renamers: list[Json | None], trust: Trust) -> str | None:
    role = trust.role(node)
    if not (trust.trusts(node["author"]) or (role and node["__typename"] == "PullRequest")):
        return untrusted_author(node["author"])
    if not role:
        return f"its description was last edited by {login(node['editor'])}, who is not trusted; check it and edit it"
    if renamers and not (trust.accepts if role == "context" else trust.trusts)(renamers[-1]):
        return f"its title was last edited by {login(renamers[-1])}, who is not trusted; check it and edit it"
    return None


def untrusted_author(author: Json | None) -> str:
    return f"its author, {login(author)}, is not trusted; add them to `trusted`, or restate it in your own issue"


def _opt_in_doubt(name: str, appliers: dict[str, Json | None], trust: Trust) -> str | None:
    if name not in appliers:
        return f"{NO_EVENT_YET} {name}; the next tick looks again"
    if trust.trusts(appliers[name]):
        return None
    if not trust.is_ghb(appliers[name]):
        return f"{name} was applied by {login(appliers[name])}, who is not trusted; remove it and add it yourself"
    if name == labels.AUTO or labels.AUTO in appliers:
        return f"ghb's own account applied {name}, on no trusted person's word; remove it and add it yourself"
    return None


def _removal_doubts(events: list[tuple[str, str, Json | None]], opt_ins: list[str], trust: Trust) -> dict[str, str]:
    doubts: dict[str, str] = {}
    for kind, name, actor in events:
        if kind == "UnlabeledEvent" and name in labels.STATUSES and not trust.accepts(actor):
            doubts[name] = f"{name} was removed by {login(actor)}, who is not trusted; add it and remove it yourself"
        elif kind == "LabeledEvent" and name in opt_ins and doubts and trust.trusts(actor):
            doubts.clear()
        elif kind == "UnlabeledEvent" and name in labels.OUTCOMES:
            doubts.pop(name, None)
            doubts.pop(labels.IN_PROGRESS, None)
        elif kind == "UnlabeledEvent":
            doubts.pop(name, None)
    return doubts


def withdrawn(item: Json, opt_in: str | None, lifted: Collection[str] = ()) -> str | None:
    """Why an item should not be worked on, by its state and labels alone."""
    if item["closed"]:
        return "it is closed"
    for name in labels.OUTCOMES:
        if name in item["labels"] and name not in lifted:
            return f"it has {name}; reply and remove that label to go again"
    if opt_in and opt_in not in item["labels"]:
        return f"it no longer has {opt_in}"
    return None


def refusal(item: Json, opt_in: str | None, *, leased: bool, lifted: Collection[str] = ()) -> str | None:
    """Why an item with this standing may not run. `leased` means that an earlier run left a lease behind."""
    doubts = [text for name, text in item["removal_doubts"].items() if not (leased and name == labels.IN_PROGRESS)]
    return (
        withdrawn(item, opt_in, lifted)
        or (FOREIGN_RUN if labels.IN_PROGRESS in item["labels"] and not leased else None)
        or item["text_doubt"]
        or (item["opt_in_doubts"].get(opt_in) if opt_in else None)
        or next(iter(doubts), None)
    )


def standing_order(record: Json) -> str | None:
    """The label whose removal cancels a claimed item's run. A claim gives a record by hand its provider's label."""
    return record.get("opt_in") or (None if "request" in record else record.get("provider"))


def request_doubt(item: Json, request: Json) -> str | None:
    """The post that asks for work takes the place of the item's author, so it must be a trusted person's word."""
    asked = [post for post in (item["description"], *item["posts"]) if post and post["id"] == request.get("id")]
    if any(post["role"] == "instruction" and post["kind"] == request.get("kind") for post in asked):
        return None
    return "the request is gone, or was written or last edited by someone who is not trusted"
