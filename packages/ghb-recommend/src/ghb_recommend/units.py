"""Fold the linked issues into units: Epics with all that is below them, and standalone issues."""

from collections.abc import Collection

from ghb_core import Json
from ghb_core.github import thread
from ghb_core.model import labels

from .cycles import cycles
from .graph import Graph, Issue
from .model import STATE_LABEL, Blocker, Pull, Text, Unit


def labels_of(issue: Issue) -> list[str]:
    return labels.names(issue.item.get("labels", []))


def roots(graph: Graph, state_number: int | None, only_label: str) -> list[Issue]:
    return [
        issue
        for issue in graph.issues.values()
        if issue.item and not issue.parent and "pull_request" not in issue.item
        if issue.item["number"] != state_number and STATE_LABEL not in labels_of(issue)
        if not only_label or only_label.lower() in labels_of(issue)
    ]


def strays(graph: Graph) -> list[str]:
    """Open sub-issues that no unit of this repository covers."""
    return [ref for ref, issue in graph.issues.items() if issue.item and issue.parent and not _is_covered(graph, issue)]


def _is_covered(graph: Graph, issue: Issue) -> bool:
    top = graph.lineage(issue)[-1]
    return bool(top.item and not top.parent)


def units(graph: Graph, tops: list[Issue], pulls: list[Json], bots: Collection[str]) -> list[Unit]:
    """`pulls` are the open ones by trusted authors."""
    opened = [issue for issue in graph.issues.values() if not issue.closed]
    owners = {issue.ref: next(up for up in reversed(graph.lineage(issue)) if not up.closed) for issue in opened}
    families: dict[str, list[Issue]] = {}
    for issue in sorted(opened, key=lambda each: each is not owners[each.ref]):
        families.setdefault(owners[issue.ref].ref, []).append(issue)
    blockers = {ref: _blockers(graph, family, owners) for ref, family in families.items()}
    looped = cycles({ref: [each.ref for each in found] for ref, found in blockers.items()})
    pulls_for = _pulls_by_target(graph, pulls)
    return [
        _unit(families[top.ref], pulls_for, bots)._replace(blockers=blockers[top.ref], cycle=looped.get(top.ref, ()))
        for top in tops
    ]


def _unit(family: list[Issue], pulls_for: dict[str, list[Pull]], bots: Collection[str]) -> Unit:
    top, *members = family
    present, parents = labels_of(top), {each.parent for each in members}
    is_epic = bool(top.children or members or "epic" in present)
    hidden = sum(each.hidden_children for each in family)

    def having(label: str) -> str:
        return next((each.ref for each in family if label in labels_of(each)), "")

    parked = having(labels.NEED_ATTENTION)
    return Unit(
        top.ref,
        top.title,
        top.body,
        top.item["number"],
        url=top.item["html_url"],
        updated=top.item["updated_at"],
        labels=present,
        humans=[
            user["login"]
            for user in top.item.get("assignees") or []
            if user.get("type") != "Bot" and user["login"].lower() not in bots
        ],
        is_epic=is_epic,
        members=[each.ref for each in members],
        phases=[Text(each.ref, each.title, each.body) for each in members if each.ref not in parents],
        open_count=len(members) + hidden if is_epic else 1,
        closed_count=sum(each.children - each.open_children for each in family),
        hidden_count=hidden,
        pulls=[pull for each in family for pull in pulls_for.get(each.ref, ())],
        marked_busy=having(labels.IN_PROGRESS),
        question=parked and f"{parked} has {labels.NEED_ATTENTION}; reply and remove the label",
    )


def _blockers(graph: Graph, family: list[Issue], owners: dict[str, Issue]) -> list[Blocker]:
    """What the family waits on outside itself, each named by its Epic. Those that can be read come first."""
    found: dict[str, Blocker] = {}
    for issue in family:
        where = "" if issue is family[0] else f" of sub-issue {issue.ref}"
        links = [(ref, f"declared as a dependency{where}") for ref in issue.blocked_by]
        links += [(ref, f"named in the description{where}") for ref in graph.declared(issue)]
        for ref, why in links:
            if ref not in graph.issues:
                found.setdefault(ref, Blocker(ref, None, f"{why}, but it cannot be read"))
            elif (owner := owners.get(ref)) and owner is not family[0]:
                through = "" if owner.ref == ref else f", through its sub-issue {ref}"
                found.setdefault(owner.ref, Blocker(owner.ref, owner.title, why + through))
        if issue.hidden_blockers:
            found[""] = Blocker("", None, f"a dependency{where} is open, but the token cannot read it")
    return sorted(found.values(), key=lambda each: each.title is None)


def targets(graph: Graph, pull: Json) -> list[str]:
    """The open issues that a pull request is for."""
    refs = {graph.ref_of(issue) for issue in pull["closingIssuesReferences"]["nodes"] if issue}
    if not pull["isCrossRepository"] and (number := thread.branch_number(pull["headRefName"])):
        refs.add(f"#{number}")
    return [ref for ref in refs if ref in graph.issues and not graph.issues[ref].closed]


def _pulls_by_target(graph: Graph, pulls: list[Json]) -> dict[str, list[Pull]]:
    found: dict[str, list[Pull]] = {}
    for pull in pulls:
        for ref in targets(graph, pull):
            found.setdefault(ref, []).append(Pull(pull["number"], pull["url"], pull["isDraft"], ref))
    return found
