"""A subject as plain data: who said what, where, and with which authority."""

import re
from typing import NamedTuple

from ghb_core import Json
from ghb_core.github.trust import Trust
from ghb_core.model import labels, markdown, markers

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
    facts: Json | None = None  # From the hidden line, if ghb wrote it.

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
    def post(each: Json, kind: str, place: int = MAIN, *, settled: bool = False) -> Post:
        return _post(each, kind, place, bot, trust, home=home, silent=settled or each.get("isMinimized", False))

    reviews = [review for review in node.get("reviews", []) if review["state"] != "PENDING"]
    posts = [post(comment, "comment") for comment in node["comments"]]
    posts += [post(review, "review") for review in reviews if review["body"]]
    first_comments = []
    for each in node.get("reviewThreads", []):
        if comments := each["comments"]:
            root = int(comments[0]["fullDatabaseId"])
            posts += [post(comment, "inline", root, settled=each["isResolved"]) for comment in comments]
            first_comments.append(comments[0])
    for event in node["timelineItems"]:
        if (pull := event.get("source")) and trust.is_ghb(pull["author"]):
            facts: Json | None = {} if markers.is_marked(pull["body"] or "") else None
            posts.append(Post(event["createdAt"], 0, "pull", MAIN, pull["url"], bot, BOT, facts=facts))
    description = post(node, "description")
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


def _post(node: Json, kind: str, place: int, bot: str, trust: Trust, *, home: bool, silent: bool) -> Post:
    author = node["author"] or {"login": "ghost"}
    body = node["body"] or ""
    post_id = int(node.get("fullDatabaseId", 0))
    made = Post(node["createdAt"], post_id, kind, place, node["url"], author["login"], MACHINE)
    if trust.is_ghb(node["author"]):
        return made._replace(voice=BOT, facts=markers.facts(body) if markers.is_marked(body) else None)
    if markers.is_marked(body) and kind != "description":  # A tick on a maintainer's account, or somebody else's ghb.
        is_ours = home and trust.role(node | {"isMinimized": False}) == "context"
        return made._replace(facts=markers.facts(body) if is_ours else None)
    if author.get("__typename") != "User" or author["login"] == "ghost":
        return made
    prose = "" if silent or markers.is_marked(body) else _prose(body)
    mentions = frozenset(name.lower() for name in re.findall(_MENTION, prose))
    return made._replace(
        voice=PERSON,
        mentions=mentions,
        is_question=bool(re.search(r"[?？](?!\w)", prose)),
        directs=home and bot in mentions and trust.role(node) == "instruction",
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
