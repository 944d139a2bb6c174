"""Post one of ghb's comments, once."""

from collections.abc import Callable

from ghb_core import Json
from ghb_core.base import clock, log
from ghb_core.base.errors import UnavailableError
from ghb_core.config.schema import Config
from ghb_core.github import items
from ghb_core.github.client import LOOKS, RefusedError, client
from ghb_core.github.items import Strangers
from ghb_core.model import markers
from ghb_core.model.item import HiddenLine, Item, Mark

LOOKS_FOR_COPIES = 7  # With the waits between them, about half a minute.


def post(
    config: Config, item: Item, provider: str, body: str, hidden: HiddenLine, *, replacing: Mark | None = None
) -> str:
    """Returns the comment's URL. If a request gets no reply, `hidden.run` shows whether it landed."""
    fields = {"body": f"{markers.header(provider, hidden)}\n{body}"}
    issues = f"/repos/{item.repo}/issues"
    if replacing:
        return str(client().write("PATCH", f"{issues}/comments/{replacing.id}", fields)["html_url"])
    path = f"{issues}/{item.number}/comments"
    return _create_once(path, fields, finder(config, item, hidden), listed_at=path)


def reply(config: Config, item: Item, root: int, provider: str, body: str, hidden: HiddenLine) -> str:
    """Answer in the review thread that the comment `root` began, or in a plain comment if GitHub refuses that."""
    return try_reply(config, item, root, provider, body, hidden) or post(config, item, provider, body, hidden)


def try_reply(config: Config, item: Item, root: int, provider: str, body: str, hidden: HiddenLine) -> str | None:
    """None if GitHub refuses, as it does when the thread is gone or the token's user has an unsubmitted review."""
    assert item.pull
    listing = f"/repos/{item.repo}/pulls/{item.pull.number}/comments"
    fields = {"body": f"{markers.header(provider, hidden)}\n{body}"}
    try:
        return _create_once(f"{listing}/{root}/replies", fields, finder(config, item, hidden, root), listed_at=listing)
    except RefusedError as error:
        log.info(f"{item.repo}#{item.number}: {error}")
        return None


def _create_once(path: str, fields: Json, find: Callable[[], Json | None], *, listed_at: str) -> str:
    """Returns the comment's URL. If stale reads hid a try that had landed, the later copy is deleted."""
    misses = 0

    def landed() -> Json | None:
        nonlocal misses
        found = find()
        if not found:
            misses += 1
        return found

    made = client().write("POST", path, fields, landed=landed)
    if misses < LOOKS:  # It was sent only once.
        return str(made["html_url"])
    try:
        return _keep_first_copy(listed_at, made["html_url"])
    except (RefusedError, UnavailableError) as error:
        log.info(f"{made['html_url']} may have been posted twice: {error}")
        return str(made["html_url"])


def _keep_first_copy(listed_at: str, url: str) -> str:
    """Delete all but the first copy of the comment at `url`, and return that one's URL.

    A list that shows this comment is fresh enough to show every earlier one. Copies have the same author and text,
    and the text holds the run's id.
    """
    for look in range(LOOKS_FOR_COPIES):
        listed = client().pages(listed_at)
        known = next((each for each in listed if each["html_url"] == url), None)
        if known:
            first, *later = [each for each in listed if _is_copy(each, known)]
            for copy in later:
                client().write("DELETE", copy["url"])
            return str(first["html_url"])
        clock.back_off(look)
    raise UnavailableError("GitHub does not list it yet")


def _is_copy(one: Json, other: Json) -> bool:
    return bool(one["body"] == other["body"] and one["user"]["id"] == other["user"]["id"])


def finder(config: Config, item: Item, hidden: HiddenLine, root: int | None = None) -> Callable[[], Json | None]:
    """A function that looks for this run's post. It reads the item by number, since a list may lag."""

    def find() -> Json | None:
        fresh = items.read(config, item.repo, item.number, Strangers.ALL)
        for mark in fresh.marks if fresh else ():
            if mark.run == hidden.run and mark.root == root:
                return {"html_url": mark.url}
        return None

    return find
