"""Which causes for another run on one of ghb's own pull requests are still to be handled."""

from collections.abc import Sequence

from ghb_core.config.schema import Config
from ghb_core.model.item import Cause, CauseKind, Item, PostKind


def open_causes(config: Config, item: Item, signals: Sequence[Cause]) -> list[Cause]:
    """Those of the `signals` (red checks and conflicts) and of the review feedback that no host has handled."""
    if not item.pull or not item.pull.by_ghb:
        return []
    reviews = feedback(item) if "reviews" in config.follow_up else []
    done = handled(item)
    return [cause for cause in (*signals, *reviews) if cause.id not in done]


def feedback(item: Item) -> list[Cause]:
    return [
        Cause(id=f"{post.kind}-{post.id}", kind=CauseKind(post.kind), url=post.url, root=post.root)
        for post in item.instructions()
        if post.kind in (PostKind.REVIEW, PostKind.INLINE)
    ]


def handled(item: Item) -> set[str]:
    return {cause_id for note in item.notes for cause_id in note.handled}


def rounds_used(item: Item) -> int:
    return sum(note.follow_up == item.pull.number for note in item.notes) if item.pull else 0
