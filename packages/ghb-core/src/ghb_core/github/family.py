"""An issue's parents, sub-issues and blockers: whether it must wait, and an Epic's phases, by conditional reads."""

import time
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import chain, islice
from typing import Any, NamedTuple

from ghb_core import Json
from ghb_core.base import files, ids, paths
from ghb_core.base.typed import shaped
from ghb_core.github import pulls
from ghb_core.github.client import RefusedError, overlapped
from ghb_core.github.trust import Trust
from ghb_core.model import family, labels
from ghb_core.model.references import declared_blockers

REFUSAL_LASTS = 3600  # Seconds for which a refused read is not repeated, since each refusal costs quota.
Key = tuple[str, int]  # An issue's repository, in lower case, and its number.
_pulls_by_issue = cache(pulls.by_issue)


class Family(NamedTuple):
    wait: str | None  # Why the issue must wait, if it must.
    phases: Sequence[Key] = ()
    left_out: Sequence[Key] = ()  # Open sub-issues that are not for an agent now.


def read(trust: Trust, issue: Json) -> Family:
    """Say why the issue must wait, or else which sub-issues to work on in what order. `issue` is as REST shows it."""
    members = _open_descendants(trust, issue)
    obstacles = chain(_ancestors_obstacles(trust, issue), _members_obstacles(trust, members))
    if reason := next(obstacles, None):
        return Family(reason)

    wanted = _wanted_descendants(trust, issue)
    if members and not wanted and not _open_pull(trust, issue):
        not_now = ", ".join(sorted(family.NOT_NOW))
        return Family(f"each open sub-issue is by someone untrusted, or has one of {not_now}")

    included = [issue, *wanted]
    blocker_lists = overlapped(lambda each: _open_blockers(trust, each), included)
    blockers = dict(zip(map(_key, included), blocker_lists, strict=True))
    if outside := family.outside_blockers(chain.from_iterable(blockers.values()), members=blockers.keys()):
        return Family(f"it is blocked by {_name(outside[0])}, which is open")

    phases = family.phase_order(map(_key, wanted), blockers)
    left_out = [key for key in map(_key, members) if key not in blockers]
    return Family(None, phases, left_out)


def _key(issue: Json) -> Key:
    return issue["repository_url"].rpartition("/repos/")[2].lower(), issue["number"]


@cache  # An answer is kept for one Trust, which lasts one scan or one claim.
def _get_if_visible(trust: Trust, path: str, *, paged: bool = False) -> Any:
    """The reply is empty for what was deleted or is hidden from the token, so such an issue holds nothing up."""
    refusal_file = paths.REFUSED_READS.path / ids.digest(trust.github.account, path)
    since_refusal = time.time() - shaped(dict[str, float], files.read_cache(refusal_file)).get("at", 0)
    if 0 <= since_refusal < REFUSAL_LASTS:
        return []
    try:
        return trust.github.pages(path) if paged else trust.github.get(path)
    except RefusedError as error:
        if error.status not in (403, 404, 410):
            raise
        files.write_cache(refusal_file, {"at": time.time()})
        return []


def _name(key: Key) -> str:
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
        who = f"its parent, {_name(_key(ancestor))},"
        is_queued = _is_queued(trust, ancestor)
        # A sub-issue that has its own pull request goes first, because its parent waits for that.
        goes_first = bool(_open_pull(trust, issue))
        if labels.IN_PROGRESS in _labels(ancestor) or (is_queued and not goes_first):
            yield f"{who} is in progress or about to be"
        pull = None if goes_first else _open_pull(trust, ancestor)
        if pull:
            yield f"{who} has the open pull request #{pull['number']}"
        for key in _inherited_blockers(trust, ancestor):
            yield f"{who} is blocked by {_name(key)}, which is open"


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
        who = f"its sub-issue {_name(_key(member))}"
        present = _labels(member)
        for name in sorted(present & {labels.IN_PROGRESS, labels.NEED_ATTENTION}):
            yield f"{who} has {name}"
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
    return list(_get_if_visible(trust, f"{issue['url']}/sub_issues", paged=True))


def _open_descendants(trust: Trust, issue: Json) -> list[Json]:
    """The open sub-issues at any depth, also those below a closed one."""
    found = family.descendants(issue, lambda each: _children(trust, each))
    return list(filter(_is_open, found))


def _wanted_descendants(trust: Trust, issue: Json) -> list[Json]:
    """The open sub-issues that an agent may work on now. Leaving one out also leaves out all below it."""

    def is_wanted(child: Json) -> bool:
        return trust.trusts(child["user"]) and family.NOT_NOW.isdisjoint(_labels(child))

    def wanted_children(parent: Json) -> list[Json]:
        return list(filter(is_wanted, _children(trust, parent)))

    return list(filter(_is_open, family.descendants(issue, wanted_children)))


def _open_blockers(trust: Trust, issue: Json) -> list[Key]:
    """Those that GitHub lists as dependencies, then those that the description names."""
    found = []
    counts = issue.get("issue_dependencies_summary") or {}
    if counts.get("blocked_by"):
        found += _get_if_visible(trust, f"{issue['url']}/dependencies/blocked_by", paged=True)
    own_repo, _ = _key(issue)
    for repo, number in declared_blockers(issue["body"] or "", own_repo):
        found.append(_get_if_visible(trust, f"/repos/{repo}/issues/{number}"))
    return [_key(each) for each in found if each and _is_open(each)]


def _is_open(issue: Json) -> bool:
    return bool(issue["state"] == "open")
