"""Work out an item's standing from its GraphQL node, which shows who wrote, edited and labelled it."""

from typing import NamedTuple

from ghb_core import Json
from ghb_core.github.trust import Trust, login
from ghb_core.model import labels
from ghb_core.model.item import Role, Standing
from ghb_core.model.refusal import untrusted_author


class _LabelEvent(NamedTuple):
    is_added: bool
    label: str
    actor: Json | None


def standing_of(node: Json, trust: Trust) -> Standing:
    present = labels.names(node["labels"]["nodes"])
    events = [
        _LabelEvent(event["__typename"] == "LabeledEvent", event["label"]["name"].lower(), event["actor"])
        for event in node["timelineItems"]
        if event.get("label")
    ]
    appliers = {event.label: event.actor for event in events if event.is_added}
    opt_ins = [name for name in present if name in (labels.AUTO, *trust.config.provider_names())]
    return Standing(
        closed=node["closed"],
        labels=present,
        round=sum(event.is_added and event.label in labels.OUTCOMES for event in events),
        text_doubt=_text_doubt(node, trust),
        opt_in_doubts={name: _opt_in_doubt(name, appliers, trust) for name in opt_ins},
        removal_doubts=_removal_doubts(events, opt_ins, trust),
        is_lagging=any(name not in appliers for name in opt_ins),
    )


def _text_doubt(node: Json, trust: Trust) -> str | None:
    role = trust.role(node)
    is_ghbs_pull = role is not None and node["__typename"] == "PullRequest"
    if not trust.trusts(node["author"]) and not is_ghbs_pull:
        return untrusted_author(login(node["author"])).sentence
    if not role:
        editor = trust.untrusted_editor(node) or login(node["author"])
        remedy = "take their lines out, and then add what you want of them yourself"
        return f"its description, or a line of it, was last edited by {editor}, who is not trusted; {remedy}"
    renamers = [event["actor"] for event in node["timelineItems"] if event["__typename"] == "RenamedTitleEvent"]
    may_rename = trust.accepts if role == Role.CONTEXT else trust.trusts
    if renamers and not may_rename(renamers[-1]):
        return f"its title was last edited by {login(renamers[-1])}, who is not trusted; check it and edit it"
    return None


def _opt_in_doubt(name: str, appliers: dict[str, Json | None], trust: Trust) -> str | None:
    if name not in appliers:
        return f"GitHub does not show yet who applied {name}; the next tick looks again"
    if trust.trusts(appliers[name]):
        return None
    if not trust.is_ghb(appliers[name]):
        return f"{name} was applied by {login(appliers[name])}, who is not trusted; remove it and add it yourself"
    # ghb adds a provider's label for a record by hand, which counts. Beside auto-ai it only shows a choice.
    if labels.AUTO in appliers:
        return f"ghb's own account applied {name}, on no trusted person's word; remove it and add it yourself"
    return None


def _removal_doubts(events: list[_LabelEvent], opt_ins: list[str], trust: Trust) -> dict[str, str]:
    """Removing a status label means "go again", so it needs a trusted person too. A later trusted act settles it."""
    doubts: dict[str, str] = {}
    for is_added, name, actor in events:
        if is_added:
            if doubts and name in opt_ins and trust.trusts(actor):
                doubts.clear()
        elif name in labels.STATUSES and not trust.accepts(actor):
            doubts[name] = f"{name} was removed by {login(actor)}, who is not trusted; add it and remove it yourself"
        else:
            doubts.pop(name, None)
            if name in labels.OUTCOMES:
                doubts.pop(labels.IN_PROGRESS, None)
    return doubts
