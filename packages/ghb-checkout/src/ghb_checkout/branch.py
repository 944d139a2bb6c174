"""Which branch an item is worked on."""

import re
import unicodedata
from collections.abc import Callable, Collection, Mapping
from itertools import chain, count

from ghb_core.base.errors import NeedsPersonError
from ghb_core.model import branches
from ghb_core.model.item import Item, Pull, PullState

from .pushes import Pushes

SLUG_LENGTH = 50


def slug(title: str) -> str:
    plain = "".join(char for char in unicodedata.normalize("NFKD", title.casefold()) if not unicodedata.combining(char))
    return "-".join(re.findall("[a-z0-9]+", plain))[:SLUG_LENGTH].rstrip("-") or "issue"


def choose(item: Item, remote: Collection[str], local: Mapping[str, bool], pushes_of: Callable[[str], Pushes]) -> str:
    """`remote` names the branches on GitHub. `local` has this host's for the item, and whether each was pushed."""
    if item.archived:
        raise NeedsPersonError("the repository is archived; unarchive it first")
    if not item.default_branch:
        raise NeedsPersonError("the repository is empty; push a first commit")
    if item.pull:
        _require_pushable(item.pull, item.default_branch)
        return item.pull.head
    retired = _retired(item, remote, local) | {item.default_branch}
    # Git cannot have both a branch `feature` and branches below it.
    prefix = "feature-" if "feature" in remote else "feature/"
    stem = f"{prefix}{item.number}-{slug(item.trusted_title)}"

    def is_ours(name: str) -> bool:
        if name not in remote:
            return name in local
        if local.get(name) or name in item.named_branches():
            return not _was_made_by_untrusted(pushes_of(name))
        return bool(item.unnamed_runs) and _was_made_by_a_run(item, pushes_of(name), is_named_by_ghb=_fits(stem, name))

    # The surest evidence comes first.
    pushed_from_here = [name for name, was_pushed in local.items() if was_pushed]
    for name in dict.fromkeys([*item.named_branches(), *pushed_from_here, *sorted(remote), *local]):
        if branches.issue_number(name) == item.number and name not in retired and is_ours(name):
            return name
    names = chain([stem], (f"{stem}-{n}" for n in count(2)))
    return next(name for name in names if name not in retired and name not in remote)


def _fits(stem: str, name: str) -> bool:
    return bool(re.fullmatch(rf"{re.escape(stem)}(-\d+)?", name))


def _was_made_by_untrusted(pushes: Pushes) -> bool:
    """Someone may have deleted ghb's branch, and pushed their own under its name."""
    return pushes.creator in pushes.untrusted


def _was_made_by_a_run(item: Item, pushes: Pushes, *, is_named_by_ghb: bool) -> bool:
    """Whether an earlier run that named no branch made this one: it is from that run's account and time."""
    runs = [run for run in item.unnamed_runs if run.spans(pushes.at)]
    if pushes.creator:
        return any(run.account == pushes.creator for run in runs)
    # GitHub does not say who pushed. Then only a run that left a comment can account for a name that is not ghb's.
    return any(is_named_by_ghb or not run.began for run in runs)


def _retired(item: Item, remote: Collection[str], local: Mapping[str, bool]) -> set[str]:
    """The branches that must not be continued."""
    merged = {pull.head for pull in item.pulls if pull.state == PullState.MERGED}
    # Anyone can open and close a pull request from a branch of ours, and that must not retire the branch.
    rejected = {pull.head for pull in item.pulls if pull.state == PullState.CLOSED and pull.accepted}
    deleted = {name for name, was_pushed in local.items() if was_pushed and name not in remote}
    # A branch that only someone else has an open pull request from is theirs, whatever its name.
    ours = {*local, *item.named_branches(), *(pull.head for pull in item.pulls if pull.accepted)}
    theirs = {pull.head for pull in item.pulls if pull.state == PullState.OPEN} - ours
    return merged | rejected | deleted | theirs


def _require_pushable(pull: Pull, default_branch: str) -> None:
    fork = pull.fork
    if fork and not fork.repo:
        raise NeedsPersonError("this pull request's fork was deleted; open a new one from a branch of this repository")
    if fork and not fork.trusted:
        raise NeedsPersonError(
            f"this pull request comes from the fork {fork.repo}, whose owner is not trusted; "
            "review it, push it to a branch of this repository, and open a pull request from there"
        )
    if fork and not fork.writable:
        raise NeedsPersonError('ghb may not push to this fork; tick "Allow edits by maintainers" on the pull request')
    if pull.head == (fork.default_branch if fork else default_branch):
        raise NeedsPersonError(
            "this pull request's head is a default branch, to which ghb never pushes; open it from another branch"
        )
