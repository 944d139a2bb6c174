"""An issue's parents, sub-issues and blockers: whether it must wait, and an Epic's phases, by conditional reads."""

import time
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import chain, islice
from typing import Any, NamedTuple

from ghb_core import Json
from ghb_core.base import files, ids, paths
from ghb_core.base.typed import shaped
from ghb_core.github import pulls
from ghb_core.github.client import RefusedError, overlapped
from ghb_core.github.trust import Trust, login
from ghb_core.model import family, labels
from ghb_core.model.references import declared_blockers

REFUSAL_LASTS = 3600  # Seconds for which a refused read is not repeated, since each refusal costs quota.
Key = tuple[str, int]  # An issue's repository, in lower case, and its number.
_pulls_by_issue = cache(pulls.by_issue)


class Family(NamedTuple):
    wait: str | None  # Why the issue must wait, if it must.
    phases: Sequence[Key] = ()
    left_out: Mapping[Key, str] = {}  # The open sub-issues that are not for an agent now, each with the reason.


class _UnreadableError(Exception):
    """GitHub refused to show a part of an Epic."""


def read(trust: Trust, issue: Json) -> Family:
    """Say why the issue must wait, or else which sub-issues to work on in what order. `issue` is as REST shows it."""
    try:
        return _read(trust, issue)
    except _UnreadableError as error:
        return Family(str(error))


def _read(trust: Trust, issue: Json) -> Family:
    members = _open_descendants(trust, issue)
    obstacles = chain(_ancestors_obstacles(trust, issue), _members_obstacles(trust, members))
    if reason := next(obstacles, None):
        return Family(reason)

    left_out = _left_out(trust, issue)
    wanted = [member for member in members if _key(member) not in left_out]
    if members and not wanted and not _open_pull(trust, issue):
        reasons = "; ".join(f"{name(key)}: {why}" for key, why in islice(left_out.items(), 5))
        return Family(f"each open sub-issue is left out ({reasons})")

    included = [issue, *wanted]
    blocker_lists = overlapped(lambda each: _open_blockers(trust, each), included)
    blockers = dict(zip(map(_key, included), blocker_lists, strict=True))
    if outside := family.outside_blockers(chain.from_iterable(blockers.values()), members=blockers.keys()):
        return Family(f"it is blocked by {name(outside[0])}, which is open")

    phases = family.phase_order(map(_key, wanted), blockers)
    return Family(None, phases, left_out)


def _key(issue: Json) -> Key:
    return issue["repository_url"].rpartition("/repos/")[2].lower(), issue["number"]


@cache  # An answer is kept for one Trust, which lasts one scan or one claim.
def _get_if_visible(trust: Trust, path: str, *, paged: bool = False) -> Any:
    """None for what was deleted or is hidden from the token."""
    refusal_file = paths.REFUSED_READS.path / ids.digest(trust.github.account, path)
    since_refusal = time.time() - shaped(dict[str, float], files.read_cache(refusal_file)).get("at", 0)
    if 0 <= since_refusal < REFUSAL_LASTS:
        return None
    try:
        return trust.github.pages(path) if paged else trust.github.get(path)
    except RefusedError as error:
        if error.status not in (403, 404, 410):
            raise
        files.write_cache(refusal_file, {"at": time.time()})
        return None


def name(key: Key) -> str:
    return f"{key[0]}#{key[1]}"


def _labels(issue: Json) -> set[str]:
    return set(labels.names(issue["labels"]))


def _open_pull(trust: Trust, issue: Json) -> Json | None:
    repo, number = _key(issue)
    return _pulls_by_issue(trust, repo).get(number)


def _ancestors_obstacles(trust: Trust, issue: Json) -> Iterator[str]:
    """Yield each reason why an ancestor holds the issue up. The walk ends at the first one that is closed."""
    ancestors = family.ancestors(issue, lambda each: _open_parent(trust, each))
    for ancestor in islice(ancestors, family.MAX_DEPTH):
        who = f"its parent, {name(_key(ancestor))},"
        is_queued = _is_queued(trust, ancestor)
        # A sub-issue that has its own pull request goes first, because its parent waits for that.
        goes_first = bool(_open_pull(trust, issue))
        if labels.IN_PROGRESS in _labels(ancestor) or (is_queued and not goes_first):
            yield f"{who} is in progress or about to be"
        pull = None if goes_first else _open_pull(trust, ancestor)
        if pull:
            yield f"{who} has the open pull request #{pull['number']}"
        for key in _inherited_blockers(trust, ancestor):
            yield f"{who} is blocked by {name(key)}, which is open"


def _is_queued(trust: Trust, issue: Json) -> bool:
    """Whether the issue is opted in, has no outcome yet, and is by a trusted author."""
    present = _labels(issue)
    is_opted_in = not present.isdisjoint({labels.AUTO, *trust.config.provider_names()})
    return is_opted_in and present.isdisjoint(labels.OUTCOMES) and trust.trusts(issue["user"])


def _inherited_blockers(trust: Trust, ancestor: Json) -> list[Key]:
    """The ancestor's open blockers that also hold up the issues below it."""
    blockers = set(_open_blockers(trust, ancestor))
    if not blockers:  # Then its sub-issues need not be read.
        return []
    members = set(map(_key, _open_descendants(trust, ancestor)))
    return sorted(family.outside_blockers(blockers, members))


def _members_obstacles(trust: Trust, members: list[Json]) -> Iterator[str]:
    """Yield each sign that work has begun on a sub-issue's own branch. An Epic must not do that work again."""
    for member in members:
        who = f"its sub-issue {name(_key(member))}"
        present = _labels(member)
        for label in sorted(present & {labels.IN_PROGRESS, labels.NEED_ATTENTION}):
            yield f"{who} has {label}"
        pull = None if labels.COMPLETE in present else _open_pull(trust, member)
        if pull:
            yield f"{who} has the open pull request #{pull['number']}"


def _open_parent(trust: Trust, issue: Json) -> Json | None:
    if not issue.get("parent_issue_url"):
        return None
    parent: Json = _get_if_visible(trust, issue["parent_issue_url"])
    return parent if parent and _is_open(parent) else None


def _children(trust: Trust, issue: Json) -> list[Json]:
    counts = issue.get("sub_issues_summary") or {}
    if not counts.get("total"):
        return []
    return _list_of(trust, issue, "sub_issues")


def _list_of(trust: Trust, issue: Json, part: str) -> list[Json]:
    """A list that an Epic's phases rest on. Taking a refusal for an empty list would shorten the Epic."""
    found = _get_if_visible(trust, f"{issue['url']}/{part}", paged=True)
    if found is None:
        raise _UnreadableError(f"GitHub refused to list the {part} of {name(_key(issue))}; ghb asks again in an hour")
    return list(found)


def _open_descendants(trust: Trust, issue: Json) -> list[Json]:
    """The open sub-issues at any depth, also those below a closed one."""
    found = family.descendants(issue, lambda each: _children(trust, each))
    return list(filter(_is_open, found))


def _left_out(trust: Trust, parent: Json, depth: int = family.MAX_DEPTH) -> dict[Key, str]:
    """The open sub-issues that an agent may not work on now, and why. Leaving one out leaves out all below it."""
    children = _children(trust, parent) if depth else []
    reasons = overlapped(lambda child: _reason_to_leave_out(trust, child), children)
    found: dict[Key, str] = {}
    for child, reason in zip(children, reasons, strict=True):
        if not reason:
            found |= _left_out(trust, child, depth - 1)
            continue
        if _is_open(child):
            found[_key(child)] = reason
        for below in _open_descendants(trust, child):
            found[_key(below)] = f"below a sub-issue that is {reason}"
    return found


def _reason_to_leave_out(trust: Trust, child: Json) -> str | None:
    if not trust.trusts(child["user"]):
        return "written by someone who is not trusted"
    if not_now := sorted(family.NOT_NOW & _labels(child)):
        return f"labelled {not_now[0]}"
    if not _is_open(child) and not _open_descendants(trust, child):  # Then it does not matter who attached it.
        return None
    attachers = [event["actor"] for event in _list_of(trust, child, "events") if event["event"] == "parent_issue_added"]
    if not attachers:
        return "attached by someone whom GitHub does not name"
    if not trust.trusts(attachers[-1]):
        return f"attached by {login(attachers[-1])}, who is not trusted"
    return None


def _open_blockers(trust: Trust, issue: Json) -> list[Key]:
    """Those that GitHub lists as dependencies, then those that the description names."""
    found: list[Json] = []
    counts = issue.get("issue_dependencies_summary") or {}
    if counts.get("blocked_by"):
        found += _get_if_visible(trust, f"{issue['url']}/dependencies/blocked_by", paged=True) or []
    own_repo, _ = _key(issue)
    for repo, number in declared_blockers(issue["body"] or "", own_repo):
        found.append(_get_if_visible(trust, f"/repos/{repo}/issues/{number}"))
    return [_key(each) for each in found if each and _is_open(each)]


def _is_open(issue: Json) -> bool:
    return bool(issue["state"] == "open")
