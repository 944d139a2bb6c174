"""Which causes for another run on one of ghb's own pull requests are still to be handled."""

import re
from collections.abc import Sequence

from ghb_core.config.schema import Config
from ghb_core.model.item import Cause, CauseKind, Item, Post, PostKind

_PRAISE = re.compile(
    r"(?i)(\W|\b(lgtm|looks?|good|great|fine|nice|perfect|work|job|to|me|this|all|ship|it|thanks?|you|ok|okay"
    r"|approved?|shipit|tada|1)\b)*"
)
_REQUEST = re.compile(
    r"(?i)\?|\b(please|but|nits?|could|should|must|needs?|except|though|however|before|once|after|one thing)\b"
    r"|(^|[.,:;!\n-])\s*(just )?(add|change|drop|fix|move|remove|rename|update|use)\b"
)


def open_causes(config: Config, item: Item, signals: Sequence[Cause]) -> list[Cause]:
    """Those of the `signals` (red checks and conflicts) and of the review feedback that no host has handled."""
    if not item.pull or not item.pull.by_ghb:
        return []
    reviews = feedback(item) if "reviews" in config.follow_up else []
    done = handled(item)
    return [cause for cause in (*signals, *reviews) if cause.id not in done]


def feedback(item: Item) -> list[Cause]:
    """The reviews and review comments that ask for something, and still stand."""
    posts = [post for post in item.instructions() if post.kind in (PostKind.REVIEW, PostKind.INLINE)]
    return [
        Cause(id=f"{post.kind}-{post.id}", kind=CauseKind(post.kind), url=post.url, root=post.root)
        for post in posts
        if post.state != "DISMISSED" and (post.kind == PostKind.INLINE or _asks_for_something(post))
    ]


def _asks_for_something(review: Post) -> bool:
    if review.state == "APPROVED":
        return _REQUEST.search(review.text) is not None
    # GitHub lets nobody approve a pull request from their own account, so an owner's "LGTM" comes as a comment.
    return review.state == "CHANGES_REQUESTED" or not _PRAISE.fullmatch(review.text)


def handled(item: Item) -> set[str]:
    return {cause_id for note in item.notes for cause_id in note.handled}


def rounds_used(item: Item) -> int:
    return sum(note.follow_up == item.pull.number for note in item.notes) if item.pull else 0
