"""The labels that are an item's state. Names are compared in lower case, as GitHub does."""

from collections.abc import Collection, Iterable
from urllib.parse import quote

from ghb_core import Json
from ghb_core.github.client import GitHub, RefusedError

AUTO = "auto-ai"
IN_PROGRESS, NEED_ATTENTION, COMPLETE = STATUSES = ("ai-in-progress", "ai-need-attention", "ai-complete")
OUTCOMES = (NEED_ATTENTION, COMPLETE)
STAGES = ("ai-specify", "ai-plan", "ai-implement")
_LOOKS = {
    AUTO: ("1D76DB", "ghb works on this with whichever agent is free"),
    IN_PROGRESS: ("FBCA04", "An agent is working on this"),
    NEED_ATTENTION: ("D93F0B", "Waiting on you: reply, then remove this label to resume"),
    COMPLETE: ("0E8A16", "The agent is done: to go again, reply and remove this label"),
    "ai-specify": ("2DC37E", "The agent is writing the specification"),
    "ai-plan": ("29C8C6", "The agent is planning"),
    "ai-implement": ("B1C727", "The agent is implementing"),
}


def every(providers: Iterable[str]) -> list[str]:
    return [*providers, *_LOOKS]


def names(labels: Iterable[Json]) -> list[str]:
    return [label["name"].lower() for label in labels]


def create(github: GitHub, repo: str, name: str) -> None:
    colour, description = _LOOKS.get(name, ("5319E7", f"ghb works on this with {name}"))
    try:
        github.write("POST", f"/repos/{repo}/labels", {"name": name, "color": colour, "description": description})
    except RefusedError as error:
        if error.status != 422:  # Someone made it first.
            raise


def add(github: GitHub, item: Json, *wanted: str) -> list[str]:
    """Add labels, creating those that the repository lacks. Returns the item's labels, fresher than any read."""
    for name in wanted:
        if name in item["missing_labels"]:
            create(github, item["repo"], name)
            item["missing_labels"].remove(name)
    return names(github.write("POST", _path(item), {"labels": wanted}))


def remove(github: GitHub, item: Json, unwanted: Collection[str]) -> None:
    for name in unwanted:
        try:
            github.write("DELETE", f"{_path(item)}/{quote(name, safe='')}")
        except RefusedError as error:
            if error.status not in (404, 410):
                raise


def conclude(github: GitHub, item: Json, outcome: str) -> None:
    """Leave exactly this outcome label, and no stage label."""
    present = add(github, item, outcome)
    remove(github, item, [name for name in present if name in (*OUTCOMES, *STAGES) and name != outcome])


def _path(item: Json) -> str:
    return f"/repos/{item['repo']}/issues/{item['number']}/labels"
