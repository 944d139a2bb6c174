"""What a conversation asks of the bot, and which of that is still unanswered. Pure functions."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from ghb_core import Json

from .conversation import BOT, MACHINE, MAIN, PERSON, Conversation, Post
from .inbox import Notification, shifted

DAY = 86400
NEW_FOR = 7 * DAY  # An older issue gets no triage, even if nobody ever answered it.
ORDER = ("work", "reply", "triage", "review")


class Request(NamedTuple):
    task: str
    post: Post  # For a review, the description.
    reason: str
    head: str | None = None

    @property
    def key(self) -> str:
        if self.task == "triage":  # It has its own key, since an edit may turn the description into a work request.
            return "triage"
        return f"head-{self.head}" if self.head else self.post.key

    @property
    def scope(self) -> tuple[str, int]:
        """One run answers all requests of one scope. A reply never stands in for work, nor work for a reply."""
        return self.task, self.post.place if self.task == "reply" else MAIN

    def shown(self) -> Json:
        if self.head:
            return {"kind": "head", "id": 0, "head": self.head, "key": self.key}
        root = {"root": self.post.place} if self.post.kind == "inline" else {}
        return {"kind": self.post.kind, "id": self.post.id, **root, "key": self.key}


class Verdict(NamedTuple):
    action: str
    reason: str
    waiting: tuple[Request, ...] = ()  # The latest unanswered request of each scope. The first names the action.


def decide(conversation: Conversation, notification: Notification, bot: str, done: Collection[str]) -> Verdict:
    """Find the requests that still wait, or say why none does.

    `done` holds the keys of requests that this host has finished with, whether or not that shows on GitHub.
    """
    asked = list(_requests(conversation, notification, bot))
    # Ignore posts from over a day turns the last read. They have had their outcome, or were dismissed by hand.
    floor = shifted(notification.last_read_at, -DAY) if notification.last_read_at else ""
    recent = [each for each in asked if each.head or each.post.at >= floor]
    unanswered = [each for each in recent if not _is_answered(each, asked, conversation, done)]
    if conversation.opt_in:
        # The item is the pipeline's. Answer only a maintainer, and only once the pipeline is done with it.
        unanswered = [each for each in unanswered if conversation.rests and each.post.directs and not each.head]
    if unanswered:
        latest_by_scope = {each.scope: each for each in unanswered}
        waiting = sorted(latest_by_scope.values(), key=lambda each: ORDER.index(each.task))
        return Verdict(waiting[0].task, waiting[0].reason, tuple(waiting))
    if conversation.opt_in:
        return Verdict("none", f"it has {conversation.opt_in}, so it is the pipeline's")
    latest = next((post for post in reversed(conversation.posts) if post.voice != MACHINE), None)
    if latest and (latest.voice == BOT or any(each.post == latest for each in asked)):
        return Verdict("handled", "the bot has covered the latest activity")
    return Verdict("none", "nobody asks the bot")


def _requests(conversation: Conversation, notification: Notification, bot: str) -> Iterator[Request]:
    description = conversation.posts[0]
    addressed = list(_addressed(conversation, bot))
    from_a_person = conversation.home and description.voice == PERSON
    reviewable = from_a_person and conversation.head
    if (
        from_a_person
        and not conversation.is_pull
        and not description.directs
        and _is_new(conversation, notification, addressed)
    ):
        yield Request("triage", description, f"{description.author} opened this issue")
        return
    for post in addressed:
        if post.directs and conversation.may_push:
            yield Request("work", post, f"{post.author}, a maintainer, addresses the bot")
        elif not (reviewable and post is description):  # The review answers a mention in the description.
            yield Request("reply", post, f"{post.author} asks the bot")
    if reviewable:
        yield Request("review", description, "its head has not been reviewed", conversation.head)


def _is_new(conversation: Conversation, notification: Notification, addressed: list[Post]) -> bool:
    description, *rest = conversation.posts
    taken_up = any(post in addressed or (post.voice == PERSON and post.author != description.author) for post in rest)
    return not taken_up and description.at >= shifted(notification.updated_at, -NEW_FOR)


def _addressed(conversation: Conversation, bot: str) -> Iterator[Post]:
    """Posts that name the bot and, at home, questions that can be meant for nobody else."""
    opener = conversation.posts[0]
    turns_by_place: dict[int, list[Post]] = {}  # A turn is the first of one author's consecutive posts.
    for post in conversation.posts:
        if post.voice == MACHINE:
            continue
        turns = turns_by_place.setdefault(post.place, [opener])
        if turns[-1].author != post.author:
            turns.append(post)
        follows_bot = post.voice == PERSON and len(turns) > 1 and turns[-2].voice == BOT
        was_answered = len(turns) > 2 and turns[-3].author == post.author
        in_bots_discussion = post.insider and (post.place != MAIN or opener.voice == BOT)
        implied = follows_bot and (was_answered or in_bots_discussion) and post.is_question and not post.mentions
        if bot in post.mentions or (conversation.home and implied):
            yield post


def _is_answered(request: Request, asked: list[Request], conversation: Conversation, done: Collection[str]) -> bool:
    """Whether an answer names this request or a later one of its scope, or a later post covers it.

    Only the posts' own times count, since a notification's time trails them.
    """
    named = set(done)
    named.update(post.hidden.answers or "" for post in conversation.posts if post.hidden)
    if "triage" in named and request.task == "reply":  # Triage also answers a mention in the description.
        named.add(conversation.posts[0].key)
    peers = [each.key for each in asked if each.scope == request.scope]
    if named.intersection(peers[peers.index(request.key) :]):
        return True
    if request.head:
        return conversation.head_reviewed
    later = conversation.posts[conversation.posts.index(request.post) + 1 :]
    return any(_covers(post, request, asked, conversation) for post in later)


def _covers(answer: Post, request: Request, asked: list[Request], conversation: Conversation) -> bool:
    """Whether `answer`, a post after the request, settles it without naming it."""
    if request.task == "triage":
        return answer.voice == BOT or bool(answer.hidden and answer.hidden.outcome)
    if answer.hidden is None:  # From another of the bot's workflows, which does not say what it saw.
        return answer.voice == BOT and answer.place == request.post.place
    key = answer.hidden.answers or ""
    answered = next((each for each in asked if each.key == key), None)
    if answered:
        relevant = answered.scope == request.scope
    elif key:  # The post that it answered may have been deleted or hidden.
        relevant = key.startswith(("comment-", "review-", "inline-")) and answer.place == request.post.place
    else:  # The summary of an ordinary run, which read the maintainers' posts.
        relevant = answer.hidden.outcome is not None and request.task == "work"
    if not answer.hidden.seen:
        return relevant and not key
    return relevant and _was_seen(request.post, answer, answer.hidden.seen, conversation)


def _was_seen(post: Post, answer: Post, seen_until: str, conversation: Conversation) -> bool:
    """Whether the agent had read `post` when it wrote `answer`."""
    if post.at != seen_until:
        return post.at < seen_until
    # Times are whole seconds. If several posts share the last one, any of them may have come too late.
    in_that_second = [each for each in conversation.posts if each.at == post.at and each is not answer]
    return len(in_that_second) == 1
