"""Read the commands in an item's discussions, and acknowledge them."""

from collections.abc import Iterable

from ghb_core import Json
from ghb_core.base import log
from ghb_core.base.errors import GhbError, LeaseLostError
from ghb_core.github import posts
from ghb_core.github.client import client
from ghb_core.github.trust import Trust, login
from ghb_core.model import commands
from ghb_core.model.item import Command, Role

_REACT = "mutation($id: ID!) {addReaction(input: {subjectId: $id, content: EYES}) {clientMutationId}}"


def read(discussions: list[Json], trust: Trust) -> list[Command]:
    """Every command that trusted people gave, oldest first."""
    answered = {name for each in discussions for mark in posts.marks(each, trust) for name in mark.commands}
    found = []
    for discussion in discussions:
        for post in posts.published(discussion):
            body = post.node["body"] or ""
            if commands.is_command(body) and not post.is_resolved and trust.role(post.node) == Role.INSTRUCTION:
                name = commands.id_of(post.kind, post.id)
                command = Command(
                    id=name,
                    node_id=post.node["id"],
                    kind=post.kind,
                    number=discussion["number"],
                    root=post.root,
                    author=login(post.node["author"]),
                    at=post.node["createdAt"],
                    changed_at=post.node["lastEditedAt"] or post.node["createdAt"],
                    provider=commands.provider_in(body, trust.config.provider_names()),
                    is_answered=name in answered,
                )
                found.append(command)
    return sorted(found, key=lambda command: command.at)


def acknowledge(taken: Iterable[Command]) -> None:
    """Add 👀 to each. That is only a courtesy, so a failure stops nothing."""
    for command in taken:
        try:
            client().graphql(_REACT, id=command.node_id)
        except LeaseLostError:
            raise
        except GhbError as error:
            log.info(f"could not react to the command {command.id}: {error}")
