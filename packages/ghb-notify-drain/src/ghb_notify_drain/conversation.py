"""A subject as plain data: who said what, where, and with which authority."""

import re
from typing import NamedTuple

from ghb_core import Json
from ghb_core.github.posts import Published, is_ghbs, published
from ghb_core.github.trust import Trust
from ghb_core.model import labels, markdown, markers
from ghb_core.model.item import HiddenLine, PostKind, Role

BOT, PERSON, MACHINE = "bot", "person", "machine"
MAIN = 0  # The place of everything outside review threads.

_QUOTED = r"(?m)^ {0,3}>.*"  # Matched by line, since Markdown would add a question right below to the quotation.
_MENTION = r"(?<![\w/@])@([A-Za-z0-9][\w-]*+)(?!/\w)"


class Post(NamedTuple):
    at: str
    id: int
    kind: str  # description, comment, review or inline; pull for the bot's pull request that refers to the subject.
    place: int  # MAIN, or the id of a review thread's first comment.
    url: str
    author: str
    voice: str
    mentions: frozenset[str] = frozenset()
    is_question: bool = False
    directs: bool = False  # A maintainer's own words, which name the bot.
    insider: bool = False  # A member, collaborator or contributor. That earns help, never authority.
    hidden: HiddenLine | None = None  # Only a post that ghb wrote has one.

    @property
    def key(self) -> str:
        """The kind and id. A description uses its item's number, to tell an issue's from its pull request's."""
        return f"{self.kind}-{self.id or self.url.rpartition('/')[2]}"


class Conversation(NamedTuple):
    home: bool
    is_pull: bool
    rests: bool  # The pipeline is done with it, so no tick will take it.
    opt_in: str | None
    posts: list[Post]  # The description, then the rest in order.
    head: str | None  # Of a pull request that is no draft.
    head_reviewed: bool  # By another of the bot's workflows.
    may_push: bool  # A maintainer asks, and the branch is in no stranger's fork.


def describe(node: Json, bot: str, trust: Trust, *, home: bool) -> Conversation:
    discussion = list(published(node))
    reviews = [each.node for each in discussion if each.kind == PostKind.REVIEW]
    first_comments = [each.node for each in discussion if each.id == each.root]
    # A review with no text only carries its inline comments.
    posts = [
        _post(each, bot, trust, home=home) for each in discussion if each.node["body"] or each.kind != PostKind.REVIEW
    ]
    for event in node["timelineItems"]:
        if (pull := event.get("source")) and trust.is_ghb(pull["author"]):
            hidden = HiddenLine() if markers.is_marked(pull["body"] or "") else None
            posts.append(Post(event["createdAt"], 0, "pull", MAIN, pull["url"], bot, BOT, hidden=hidden))
    description = _post(Published(node, PostKind.DESCRIPTION), bot, trust, home=home)
    renamers = [event["actor"] for event in _events(node, "RenamedTitleEvent")]
    if description.directs and renamers:  # The title is part of this request, and the claim checks both.
        description = description._replace(directs=trust.trusts(renamers[-1]))
    present = labels.names(node["labels"]["nodes"])
    is_pull = node["__typename"] == "PullRequest"
    own_reviews = [review for review in reviews if trust.is_ghb(review["author"])]
    return Conversation(
        home=home,
        is_pull=is_pull,
        rests=_rests(node, present, trust),
        opt_in=_opt_in(node, present, trust) if home else None,
        posts=[description, *sorted(posts, key=lambda each: (each.at, each.id))],
        head=node["headRefOid"] if is_pull and not node["isDraft"] else None,
        head_reviewed=any(_reviews_head(review, node, first_comments) for review in own_reviews),
        may_push=any(each.directs for each in (description, *posts)) and not _is_strangers_fork(node, trust),
    )


def _is_strangers_fork(node: Json, trust: Trust) -> bool:
    return bool(node.get("isCrossRepository")) and not trust.accepts((node["headRepository"] or {}).get("owner"))


def _post(source: Published, bot: str, trust: Trust, *, home: bool) -> Post:
    node = source.node
    author = node["author"] or {"login": "ghost"}
    body = node["body"] or ""
    made = Post(node["createdAt"], source.id, source.kind, source.root or MAIN, node["url"], author["login"], MACHINE)
    hidden = (markers.hidden_line(body) or HiddenLine()) if markers.is_marked(body) else None
    if trust.is_ghb(node["author"]):
        return made._replace(voice=BOT, hidden=hidden)
    if hidden and source.kind != PostKind.DESCRIPTION:  # A tick on a maintainer's account, or somebody else's ghb.
        return made._replace(hidden=hidden if home and is_ghbs(node, trust) else None)
    if author.get("__typename") != "User" or author["login"] == "ghost":
        return made
    is_settled = source.is_resolved or node.get("isMinimized")
    prose = "" if is_settled or hidden else _prose(body)
    mentions = frozenset(name.lower() for name in re.findall(_MENTION, prose))
    return made._replace(
        voice=PERSON,
        mentions=mentions,
        is_question=bool(re.search(r"[?？](?!\w)", prose)),
        directs=home and bot in mentions and trust.role(node) == Role.INSTRUCTION,
        insider=node["authorAssociation"] in ("OWNER", "MEMBER", "COLLABORATOR", "CONTRIBUTOR"),
    )


def _prose(body: str) -> str:
    """The author's own words: no code, quotation, hidden comment or URL."""
    if not re.search("[@?？]", body):  # Skip the slow parse when there is no mention or question.
        return ""
    from markdown_it import MarkdownIt

    blocks = MarkdownIt("commonmark").parse(re.sub(_QUOTED, "", markdown.visible(body)))
    tokens = (token for block in blocks for token in block.children or [block])
    words = " ".join(token.content for token in tokens if token.type in ("text", "html_block"))
    return re.sub(r"https?://\S+", " ", words)


def _events(node: Json, kind: str) -> list[Json]:
    return [event for event in node["timelineItems"] if event["__typename"] == kind]


def _rests(node: Json, present: list[str], trust: Trust) -> bool:
    """Whether it has an outcome label, or the bot was the last to remove one.

    A `work` run removes that label as the bot. If the run is cut short, a tick on another account stays away.
    """
    lifters = [
        each["actor"] for each in _events(node, "UnlabeledEvent") if each["label"]["name"].lower() in labels.OUTCOMES
    ]
    if any(name in present for name in labels.OUTCOMES):
        return True
    return bool(lifters) and trust.is_ghb(lifters[-1])


def _opt_in(node: Json, present: list[str], trust: Trust) -> str | None:
    """The label that hands the item to the pipeline. One that ghb added itself does not, as no tick may come."""
    appliers = {event["label"]["name"].lower(): event["actor"] for event in _events(node, "LabeledEvent")}
    names = (labels.AUTO, *trust.config.provider_names())
    return next((name for name in present if name in names and not trust.is_ghb(appliers.get(name))), None)


def _reviews_head(review: Json, node: Json, first_comments: list[Json]) -> bool:
    """Whether another of the bot's workflows reviewed the current head with this review.

    ghb's own reviews name their head in the hidden line instead, since a force-push can re-point a review's commit.
    """
    pushed_at = max((event["createdAt"] for event in node["forcePushes"]["nodes"] if event), default="")
    if (review["commit"] or {}).get("oid") != node["headRefOid"] or review["createdAt"] < pushed_at:
        return False
    if review["body"] or review["state"] != "COMMENTED":
        return not markers.is_marked(review["body"] or "")
    # An empty review counts only if it opened a review thread, since every inline reply makes one too.
    return any(
        (each["author"], each["createdAt"]) == (review["author"], review["createdAt"]) for each in first_comments
    )
