"""An issue's parents, sub-issues and blockers: whether it must wait, and an Epic's phases, by conditional reads."""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

from ghb_core import Json
from ghb_core.base import files, ids, paths
from ghb_core.github import pulls
from ghb_core.github.client import RefusedError, overlapped
from ghb_core.github.trust import Trust
from ghb_core.model import labels
from ghb_core.model.references import declared_blockers

MAX_DEPTH = 8  # GitHub's own limit.
REFUSAL_LASTS = 3600  # Seconds. Unlike an unchanged answer, a refusal costs quota each time.
_NOT_NOW = {labels.COMPLETE, "wontfix", "needs-design", "blocked"}
Key = tuple[str, int]
_pulls_by_issue = cache(pulls.by_issue)


class Family(NamedTuple):
    wait: str | None
    phases: Sequence[Key] = ()
    left_out: Sequence[Key] = ()  # Open sub-issues that are not for an agent now.


def read(trust: Trust, issue: Json) -> Family:
    """`issue` is as REST shows it."""
    members = _descendants(trust, issue)
    if reason := next(_parents_obstacles(trust, issue), None) or next(_busy_members(trust, members), None):
        return Family(reason)
    wanted = _descendants(trust, issue, lambda each: not trust.trusts(each["user"]) or bool(_NOT_NOW & _labels(each)))
    if members and not wanted and not _pull(trust, issue):
        return Family(f"each open sub-issue is by someone untrusted, or has one of {', '.join(sorted(_NOT_NOW))}")
    everyone = [issue, *wanted]
    blockers = dict(zip(map(_key, everyone), overlapped(lambda each: _blockers(trust, each), everyone), strict=True))
    if outside := [key for keys in blockers.values() for key in keys if key not in blockers]:
        return Family(f"it is blocked by {_name(outside[0])}, which is open")
    left = list(map(_key, wanted))
    phases = []
    while left:  # In the Epic's own order, except that each comes after what it depends on.
        phases.append(next((key for key in left if not set(blockers[key]) & set(left)), left[0]))
        left.remove(phases[-1])
    return Family(None, phases, [key for key in map(_key, members) if key not in blockers])


def _key(issue: Json) -> Key:
    return issue["repository_url"].rpartition("/repos/")[2].lower(), issue["number"]


@cache  # For one Trust, which lasts one scan or one claim.
def _readable(trust: Trust, path: str, *, paged: bool = False) -> Any:
    """What was deleted, or is hidden from the token, holds nothing up."""
    refused = paths.REFUSED_READS.path / ids.digest(trust.github.account, path)
    if 0 <= time.time() - files.read_json(refused).get("at", 0) < REFUSAL_LASTS:
        return []
    try:
        return trust.github.pages(path) if paged else trust.github.get(path)
    except RefusedError as error:
        if error.status not in (403, 404, 410):
            raise
        files.write_json(refused, {"at": time.time()})
        return []


def _name(key: Key) -> str:
    return f"{key[0]}#{key[1]}"


def _labels(issue: Json) -> set[str]:
    return set(labels.names(issue["labels"]))


def _pull(trust: Trust, issue: Json) -> Json | None:
    repo, number = _key(issue)
    return _pulls_by_issue(trust, repo).get(number)


def _parents_obstacles(trust: Trust, issue: Json) -> Iterator[str]:
    opt_ins, parent = {labels.AUTO, *trust.config.provider_names()}, issue
    for _ in range(MAX_DEPTH):
        parent = _readable(trust, parent["parent_issue_url"]) if parent.get("parent_issue_url") else {}
        if not parent or parent["state"] != "open":
            return
        who, present = f"its parent, {_name(_key(parent))},", _labels(parent)
        is_next = present & opt_ins and not present & set(labels.OUTCOMES) and trust.trusts(parent["user"])
        is_begun = _pull(trust, issue)  # Then it goes first, since the parent waits for it.
        if labels.IN_PROGRESS in present or (is_next and not is_begun):
            yield f"{who} is in progress or about to be"
        if not is_begun and (pull := _pull(trust, parent)):
            yield f"{who} has the open pull request #{pull['number']}"
        if blockers := set(_blockers(trust, parent)):
            for key in sorted(blockers - set(map(_key, _descendants(trust, parent)))):
                yield f"{who} is blocked by {_name(key)}, which is open"


def _busy_members(trust: Trust, members: list[Json]) -> Iterator[str]:
    """An Epic must not do again what was begun on a sub-issue's own branch."""
    for member in members:
        who = f"its sub-issue {_name(_key(member))}"
        for name in sorted(_labels(member) & {labels.IN_PROGRESS, labels.NEED_ATTENTION}):
            yield f"{who} has {name}"
        if labels.COMPLETE not in _labels(member) and (pull := _pull(trust, member)):
            yield f"{who} has the open pull request #{pull['number']}"


def _descendants(
    trust: Trust, issue: Json, is_cut: Callable[[Json], bool] = lambda each: False, depth: int = MAX_DEPTH
) -> list[Json]:
    """The open ones, also below one that is closed. One that `is_cut` takes its own along."""
    if not depth or not (issue.get("sub_issues_summary") or {}).get("total"):
        return []
    children = [each for each in _readable(trust, f"{issue['url']}/sub_issues", paged=True) if not is_cut(each)]
    found = [each for child in children for each in (child, *_descendants(trust, child, is_cut, depth - 1))]
    return [each for each in found if each["state"] == "open"]


def _blockers(trust: Trust, issue: Json) -> list[Key]:
    found = []
    if (issue.get("issue_dependencies_summary") or {}).get("blocked_by"):
        found += _readable(trust, f"{issue['url']}/dependencies/blocked_by", paged=True)
    for repo, number in declared_blockers(issue["body"] or "", _key(issue)[0]):
        found.append(_readable(trust, f"/repos/{repo}/issues/{number}"))
    return [_key(each) for each in found if each and each["state"] == "open"]
