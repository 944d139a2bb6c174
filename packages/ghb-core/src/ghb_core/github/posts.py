"""Walk the discussion on an issue or pull request, and give each post its role for an agent."""

from collections.abc import Iterator
from typing import NamedTuple

from ghb_core import Json
from ghb_core.base.text import with_invisibles_named
from ghb_core.github.trust import Trust, login
from ghb_core.model import adoption, markdown, markers
from ghb_core.model.item import Mark, Post, PostKind, Role, Withheld

HUNK_LINES, HUNK_WIDTH = 30, 300


class Published(NamedTuple):
    """A post's GraphQL node, and where it stands."""

    node: Json
    kind: PostKind
    review_thread: Json | None = None
    root: int | None = None  # The id of the review thread's first comment.

    @property
    def id(self) -> int:
        return int(self.node.get("fullDatabaseId") or 0)

    @property
    def is_resolved(self) -> bool:
        return bool(self.review_thread and self.review_thread["isResolved"])


def published(item: Json) -> Iterator[Published]:
    """Every comment, review and review comment. Those of a review that is not yet submitted are left out."""
    for comment in item["comments"]:
        yield Published(comment, PostKind.COMMENT)
    for review in item.get("reviews", []):
        if review["state"] != "PENDING":
            yield Published(review, PostKind.REVIEW)
    for review_thread in item.get("reviewThreads", []):
        comments = [comment for comment in review_thread["threadComments"] if comment["state"] != "PENDING"]
        for comment in comments:
            yield Published(comment, PostKind.INLINE, review_thread, int(comments[0]["fullDatabaseId"]))


def read(item: Json, trust: Trust, *, everyone: bool) -> list[Post]:
    """Without `everyone`, resolved review threads are left out, and so is untrusted text with no trusted reply."""
    wanted = [each for each in published(item) if everyone or not each.is_resolved]
    found = [post_of(each, trust, or_untrusted=everyone or _has_trusted_reply(each, trust)) for each in wanted]
    return [post for post in found if post and post.text]


def _has_trusted_reply(post: Published, trust: Trust) -> bool:
    """Whether a trusted person has replied in its review thread to the text that it has now."""
    if not post.review_thread:
        return False
    thread = [each for each in post.review_thread["threadComments"] if each["state"] != "PENDING"]
    replies = [each for each in thread[thread.index(post.node) + 1 :] if trust.role(each) == Role.INSTRUCTION]
    # A comment in a pending review has its place in the thread long before anyone else can read it.
    later = [reply for reply in replies if reply["createdAt"] >= (post.node["publishedAt"] or "")]
    return any(not adoption.doubt(post.node["lastEditedAt"], reply["createdAt"]) for reply in later)


def withheld(item: Json, trust: Trust, *, everyone: bool) -> Iterator[Withheld]:
    """A reason for each post that `read` leaves out or shortens."""
    for each in published(item):
        if not each.node["body"]:
            continue
        if each.node.get("isMinimized"):
            yield Withheld.MINIMIZED
        elif each.is_resolved and not everyone:
            yield Withheld.RESOLVED
        elif not everyone and not trust.role(each.node) and not _has_trusted_reply(each, trust):
            yield Withheld.UNTRUSTED
        elif hides_text(each.node):
            yield Withheld.HIDDEN_TEXT


def hides_text(node: Json) -> bool:
    return markdown.hides_text(markers.text_of(node["body"] or ""))


def post_of(source: Published, trust: Trust, *, or_untrusted: bool = False) -> Post | None:
    node = source.node
    role = trust.role(node)
    if not role and (not or_untrusted or node.get("isMinimized")):
        return None
    post = Post(
        kind=source.kind,
        role=role or Role.UNTRUSTED,
        id=source.id,
        url=node["url"],
        author=login(node["author"]),
        at=node["createdAt"],
        # ghb's notes are left out, since they must not become an instruction in a description that a person rewrote.
        text=markdown.visible(markers.with_notes(node["body"] or "", "")),
    )
    if source.kind == PostKind.REVIEW:
        post.state = node["state"]
    if place := source.review_thread:
        post.root, post.resolved = source.root, source.is_resolved
        post.path, post.line = place["path"], place["line"] or place["originalLine"]
        post.outdated = place["line"] is None and place["originalLine"] is not None
        post.state = (node.get("pullRequestReview") or {}).get("state", "")
        post.hunk = _end_of_hunk(node.get("diffHunk") or "")
    return post


def _end_of_hunk(hunk: str) -> str:
    """GitHub ends a hunk at the line that the comment is about."""
    lines = hunk.replace("\r\n", "\n").split("\n")[-HUNK_LINES:]
    return "\n".join(with_invisibles_named(line[:HUNK_WIDTH]) for line in lines)


def is_ghbs(node: Json, trust: Trust) -> bool:
    """Whether ghb wrote a post. Minimising one of its comments must not make it forget what it did."""
    return markers.is_marked(node["body"] or "") and trust.role(node | {"isMinimized": False}) == Role.CONTEXT


def marks(item: Json, trust: Trust) -> list[Mark]:
    found = []
    for each in published(item):
        hidden = markers.hidden_line(each.node["body"] or "")
        if hidden and is_ghbs(each.node, trust):
            found.append(Mark.parse(hidden.to_json() | _place(each)))
    return found


def _place(post: Published) -> Json:
    return {"id": post.id, "url": post.node["url"], "kind": post.kind, "root": post.root}
