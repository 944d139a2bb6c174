"""Post one of ghb's comments, once."""

from collections.abc import Callable

from ghb_core import Json
from ghb_core.base import log
from ghb_core.config.schema import Config
from ghb_core.github import items
from ghb_core.github.client import RefusedError, client
from ghb_core.github.items import Strangers
from ghb_core.model import markers
from ghb_core.model.item import HiddenLine, Item, Mark


def post(
    config: Config, item: Item, provider: str, body: str, hidden: HiddenLine, *, replacing: Mark | None = None
) -> str:
    """Returns the comment's URL. If a request gets no reply, `hidden.run` shows whether it landed."""
    fields = {"body": f"{markers.header(provider, hidden)}\n{body}"}
    issues = f"/repos/{item.repo}/issues"
    if replacing:
        return str(client().write("PATCH", f"{issues}/comments/{replacing.id}", fields)["html_url"])
    path = f"{issues}/{item.number}/comments"
    return str(client().write("POST", path, fields, landed=finder(config, item, hidden))["html_url"])


def reply(config: Config, item: Item, root: int, provider: str, body: str, hidden: HiddenLine) -> str:
    """Answer in the review thread that the comment `root` began, or in a plain comment if GitHub refuses that."""
    return try_reply(config, item, root, provider, body, hidden) or post(config, item, provider, body, hidden)


def try_reply(config: Config, item: Item, root: int, provider: str, body: str, hidden: HiddenLine) -> str | None:
    """None if GitHub refuses, as it does when the thread is gone or the token's user has an unsubmitted review."""
    assert item.pull
    path = f"/repos/{item.repo}/pulls/{item.pull.number}/comments/{root}/replies"
    fields = {"body": f"{markers.header(provider, hidden)}\n{body}"}
    try:
        return str(client().write("POST", path, fields, landed=finder(config, item, hidden, root))["html_url"])
    except RefusedError as error:
        log.info(f"{item.repo}#{item.number}: {error}")
        return None


def finder(config: Config, item: Item, hidden: HiddenLine, root: int | None = None) -> Callable[[], Json | None]:
    """A function that looks for this run's post. It reads the item by number, since a list may lag."""

    def find() -> Json | None:
        fresh = items.read(config, item.repo, item.number, Strangers.ALL)
        for mark in fresh.marks if fresh else ():
            if mark.run == hidden.run and mark.root == root:
                return {"html_url": mark.url}
        return None

    return find
