"""Work out an item's standing from its GraphQL node, which shows who wrote, edited and labelled it."""

from collections.abc import Sequence
from typing import NamedTuple

from ghb_core import Json
from ghb_core.github import edits, posts
from ghb_core.github.trust import Trust, login
from ghb_core.model import adoption, commands, labels
from ghb_core.model.choices import ChoiceLabel, is_choice
from ghb_core.model.commands import Labelling
from ghb_core.model.item import Command, Role, Standing
from ghb_core.model.refusal import untrusted_author


class _LabelEvent(NamedTuple):
    is_added: bool
    label: str
    actor: Json | None


def standing_of(node: Json, trust: Trust, given: Sequence[Command] = ()) -> Standing:
    """`given` are all the commands on the item and its pull request, where those were read."""
    standing = _by_labels_and_authors(node, trust)
    standing.commands = [command for command in given if not command.is_answered]
    for command in standing.commands:
        command.is_open = not _is_spent(command, standing, node, trust)
    standing.opt_in_doubts = {
        name: None if _was_commanded(name, node, given, trust) else doubt
        for name, doubt in standing.opt_in_doubts.items()
    }
    edit_times = [node["lastEditedAt"], *(event["createdAt"] for event in _renamings(node))]
    standing.edited_at = max(filter(None, edit_times), default=None)
    if standing.text_doubt and _is_by_trusted_app(node, trust):
        standing.is_adopted = True
    elif standing.text_doubt and given:
        doubt = adoption.doubt(standing.edited_at, _adopted_as_of(node, given))
        standing.is_adopted = doubt is None
        standing.text_doubt = doubt or standing.text_doubt
    return standing


def _is_spent(command: Command, standing: Standing, node: Json, trust: Trust) -> bool:
    added = [Labelling(event["label"]["name"].lower(), event["createdAt"]) for event in _additions(node)]
    summarised = {mark.round for mark in posts.marks(node, trust) if mark.outcome and mark.round is not None}
    # Only the named provider's label counts, or another that is added after a cancellation would revive the command.
    is_opted_in = command.provider in standing.labels if command.provider else bool(standing.opt_in_doubts)
    return commands.is_spent(command.changed_at, added, summarised, is_opted_in=is_opted_in)


def _adopted_as_of(node: Json, given: Sequence[Command]) -> str:
    """The time of the last command on the item itself, or else of its first text.

    Whoever writes on an issue's pull request does not see the issue, so such a command accepts no edit to it.
    """
    on_item = [command.at for command in given if command.number == node["number"]]
    return max(on_item, default=str(node["createdAt"]))


def _was_commanded(label: str, node: Json, given: Sequence[Command], trust: Trust) -> bool:
    """Whether a command stands behind this opt-in label: ghb added the label for it, or it was there already."""
    asked_at = [command.at for command in given if (command.provider or labels.AUTO) == label]
    additions = [event for event in _additions(node) if event["label"]["name"].lower() == label]
    if not asked_at or not additions:
        return False
    return trust.is_ghb(additions[-1]["actor"]) or additions[-1]["createdAt"] < asked_at[-1]


def _additions(node: Json) -> list[Json]:
    return [event for event in node["timelineItems"] if event["__typename"] == "LabeledEvent" and event["label"]]


def _renamings(node: Json) -> list[Json]:
    return [event for event in node["timelineItems"] if event["__typename"] == "RenamedTitleEvent"]


def _is_by_trusted_app(node: Json, trust: Trust) -> bool:
    """Whether a trusted App wrote the item, and no stranger has changed it."""
    if not trust.is_trusted_app(node["author"]):
        return False
    writers = [event["actor"] for event in _renamings(node)[-1:]]
    if node["lastEditedAt"]:
        revisions = edits.history(trust.github, node["id"], version=[node["lastEditedAt"], node["body"]])
        writers += [node["editor"], *(revision["editor"] for revision in revisions)]
    return all(trust.is_trusted_app(writer) or trust.accepts(writer) for writer in writers)


def _by_labels_and_authors(node: Json, trust: Trust) -> Standing:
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
        choice_labels=_choice_labels(node, appliers, trust),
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
    renamers = [event["actor"] for event in _renamings(node)]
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


def _choice_labels(node: Json, appliers: dict[str, Json | None], trust: Trust) -> list[ChoiceLabel]:
    found = [ChoiceLabel(name=label["name"]) for label in node["labels"]["nodes"] if is_choice(label["name"])]
    for label in found:
        if label.name.lower() in appliers:
            applier = appliers[label.name.lower()]
            label.applier, label.is_trusted = login(applier), trust.trusts(applier)
    return found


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
