"""Give the conversation what trusted people wrote while it ran."""

from ghb_core.base import log, stored
from ghb_core.base.errors import GhbError
from ghb_core.base.text import one_line
from ghb_core.github import commands, items
from ghb_core.model import eligibility, follow_ups
from ghb_core.model.item import Item, Post
from ghb_core.model.record import Record, RunSection, RunStatus

from . import mending, rendering
from .conversation import Conversation
from .prompt import HOW_TO_REPLY

MAX_TURNS = 5

_ARRIVED = """This was written or edited on {item} while you worked. Later text overrides earlier.

<thread>
{posts}
</thread>

Deal with it too. Then give your whole summary again, ending with the `ghb-outcome:` line.
"""


def catch_up(conversation: Conversation, record: Record, task: str, result: RunSection) -> RunSection:
    """What still arrives after this, or cannot be read now, is for ghb-report to notice."""
    for _ in range(MAX_TURNS):
        fresh = _read_again(conversation, record) if result.status == RunStatus.SUCCESS else None
        news = _take_in(conversation, fresh) if fresh else ""
        if not news:
            break
        with conversation.workspace.editing() as state:
            state.inspected = None
        result = conversation.say(task, _ARRIVED.format(item=conversation.item.name, posts=news))
        result = mending.until_sound(conversation, task, result)
    return result


def _read_again(conversation: Conversation, record: Record) -> Item | None:
    """None if this conversation should not go on."""
    try:
        fresh = items.for_record(conversation.config, record)
    except GhbError as error:
        log.info(f"{record.name}: could not look for new comments: {error}")
        return None
    if not fresh or eligibility.withdrawal(fresh, record.required_label):
        return None
    return None if needs_own_run(conversation.item, fresh, conversation.provider.name) else fresh


def needs_own_run(given: Item, fresh: Item, provider: str) -> bool:
    """Whether a command is for another provider, or for a stranger's text that has changed since the agent got it."""
    if fresh.commanded_provider() not in (None, provider):
        return True
    known = {command.id for command in given.commands}
    has_new_command = any(command.id not in known for command in fresh.commands)
    return has_new_command and bool(fresh.text_doubt) and fresh.edited_at != given.edited_at


def _take_in(conversation: Conversation, fresh: Item) -> str:
    """Bring the run's copy of the item up to date. Returns what is new to the agent, or "" if no instruction is."""
    item = conversation.item
    instructions = fresh.instructions_beyond(item)
    is_renamed = not fresh.text_doubt and fresh.title != item.title
    if not instructions and not is_renamed:
        return ""
    parts = [f"The title is now: {one_line(fresh.title, 1000)}"] if is_renamed else []
    new_posts = _with_what_they_answer(instructions, item, fresh)
    parts += rendering.posts(new_posts)
    conversation.attachments.fetch(new_posts)
    if any(post.root for post in new_posts):
        parts.append(HOW_TO_REPLY)
    if fresh.own_pull:  # A review that would have caused a follow-up is answered by this run.
        causes = follow_ups.open_causes(conversation.config, fresh, ())
        item.causes = [*item.causes, *(cause for cause in causes if cause not in item.causes)]

    known = {command.id for command in item.commands}
    commands.acknowledge(command for command in fresh.commands if command.id not in known)
    item.posts, item.commands = fresh.posts, fresh.commands
    if not fresh.text_doubt:  # A stranger's text stays as it was adopted.
        item.title, item.description = fresh.title, fresh.description
    stored.write(conversation.directory / "thread.json", item)
    return "\n\n".join(parts)


def _with_what_they_answer(instructions: list[Post], item: Item, fresh: Item) -> list[Post]:
    """A reply in a review thread comes with those of the thread's comments that the agent has not had."""
    known = {post.id for post in item.posts}
    roots = {post.root for post in instructions if post.root}
    return [post for post in fresh.all_posts() if post in instructions or (post.root in roots and post.id not in known)]
