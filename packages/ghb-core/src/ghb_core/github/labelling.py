"""Create labels, and change those of an item."""

from urllib.parse import quote

from ghb_core.base.errors import RepositoryError
from ghb_core.github.client import RefusedError, client
from ghb_core.model import labels
from ghb_core.model.item import Item
from ghb_core.model.labels import LabelChange

_LOOKS = {
    labels.AUTO: ("1D76DB", "ghb works on this with whichever agent is free"),
    labels.IN_PROGRESS: ("FBCA04", "An agent is working on this"),
    labels.NEED_ATTENTION: ("D93F0B", "Waiting on you: reply, then remove this label to resume"),
    labels.COMPLETE: ("0E8A16", "The agent is done: to go again, reply and remove this label"),
    "ai-specify": ("2DC37E", "The agent is writing the specification"),
    "ai-plan": ("29C8C6", "The agent is planning"),
    "ai-implement": ("B1C727", "The agent is implementing"),
}


def create(repo: str, name: str, look: tuple[str, str] | None = None) -> None:
    """`look` is the colour and the description, for a label that is not one of the pipeline's."""
    colour, description = look or _LOOKS.get(name, ("5319E7", f"ghb works on this with {name}"))
    try:
        client().write("POST", f"/repos/{repo}/labels", {"name": name, "color": colour, "description": description})
    except RefusedError as error:
        if error.status != 422:  # A 422 means that someone else made it first.
            raise


def apply(item: Item, change: LabelChange) -> None:
    """Make the change on GitHub and in `item`. This is the only place that writes an item's labels."""
    try:
        _apply(item, change)
    except RefusedError as error:
        if error.status == 403:  # The token cannot write any item's labels.
            raise RepositoryError(str(error)) from None
        raise


def _apply(item: Item, change: LabelChange) -> None:
    path = f"/repos/{item.repo}/issues/{item.number}/labels"
    for name in change.add:
        if name in item.missing_labels:
            create(item.repo, name)
            item.missing_labels = [missing for missing in item.missing_labels if missing != name]
    if change.add:
        # The reply lists all of the item's labels. Unlike a read, it cannot be stale.
        item.labels = labels.names(client().write("POST", path, {"labels": list(change.add)}))
    for name in item.labels:
        if name in change.remove:
            _delete(f"{path}/{quote(name, safe='')}")
    item.labels = [name for name in item.labels if name not in change.remove]


def release(repo: str, number: int) -> None:
    """Take ai-in-progress off an item without reading it first."""
    apply(Item(repo=repo, number=number, labels=[labels.IN_PROGRESS]), labels.RELEASED)


def _delete(path: str) -> None:
    try:
        client().write("DELETE", path)
    except RefusedError as error:
        if error.status not in (404, 410):
            raise
