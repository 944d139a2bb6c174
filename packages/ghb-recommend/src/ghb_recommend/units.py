"""Fold the linked issues into units: Epics with all that is below them, and standalone issues."""

from collections.abc import Collection, Iterator

from ghb_core import Json
from ghb_core.model import branches, labels
from ghb_core.model.family import outside_blockers

from .cycles import cycles
from .graph import Graph, Issue
from .model import STATE_LABEL, Blocker, Pull, Text, Unit


def labels_of(issue: Issue) -> list[str]:
    return labels.names(issue.rest_entry.get("labels", []))


def tops(graph: Graph, state_number: int | None, only_label: str) -> list[Issue]:
    """The issues that each head a unit: this repository's open ones that have no parent, except the state issue."""

    def heads_a_unit(issue: Issue) -> bool:
        if not issue.rest_entry or issue.parent or "pull_request" in issue.rest_entry:
            return False
        if issue.rest_entry["number"] == state_number or STATE_LABEL in labels_of(issue):
            return False
        return not only_label or only_label.lower() in labels_of(issue)

    return list(filter(heads_a_unit, graph.issues.values()))


def strays(graph: Graph) -> list[str]:
    """Open sub-issues that no unit of this repository covers."""
    sub_issues = [issue for issue in graph.issues.values() if issue.rest_entry and issue.parent]
    return [issue.ref for issue in sub_issues if not _is_covered(graph, issue)]


def _is_covered(graph: Graph, issue: Issue) -> bool:
    top = graph.top_of(issue)
    return bool(top.rest_entry) and not top.parent


def units(graph: Graph, top_issues: list[Issue], pulls: list[Json], bots: Collection[str]) -> list[Unit]:
    """Make a unit of each top issue. `pulls` are the open pull requests by trusted authors."""
    open_issues = [issue for issue in graph.issues.values() if not issue.closed]
    heads = {issue.ref: _head(graph, issue) for issue in open_issues}
    # A family is a head, followed by the open issues below it.
    families = {issue.ref: [issue] for issue in open_issues if heads[issue.ref] is issue}
    for issue in open_issues:
        head = heads[issue.ref]
        if head is not issue:
            families.setdefault(head.ref, []).append(issue)

    blockers = {ref: _blockers(graph, family, heads) for ref, family in families.items()}
    cycle_of = cycles({ref: [blocker.ref for blocker in blockers[ref]] for ref in families})
    pulls_for = _pulls_by_target(graph, pulls)
    found = []
    for top in top_issues:
        unit = _unit(families[top.ref], pulls_for, bots)
        found.append(unit._replace(blockers=blockers[top.ref], cycle=cycle_of.get(top.ref, ())))
    return found


def _head(graph: Graph, issue: Issue) -> Issue:
    """An open issue's highest open ancestor, or the issue itself if it has none."""
    return [each for each in graph.lineage(issue) if not each.closed][-1]


def _unit(family: list[Issue], pulls_for: dict[str, list[Pull]], bots: Collection[str]) -> Unit:
    top, *members = family
    is_epic = bool(top.child_count or members or "epic" in labels_of(top))
    parent_refs = {each.parent for each in members}
    hidden_count = sum(each.hidden_child_count for each in family)
    parked_ref = _first_with_label(family, labels.NEED_ATTENTION)
    return Unit(
        top.ref,
        top.title,
        top.body,
        top.rest_entry["number"],
        url=top.rest_entry["html_url"],
        updated=top.rest_entry["updated_at"],
        labels=labels_of(top),
        humans=_human_assignees(top, bots),
        is_epic=is_epic,
        members=[each.ref for each in members],
        phases=[Text(each.ref, each.title, each.body) for each in members if each.ref not in parent_refs],
        open_count=len(members) + hidden_count if is_epic else 1,
        closed_count=sum(each.child_count - each.open_child_count for each in family),
        hidden_count=hidden_count,
        pulls=[pull for each in family for pull in pulls_for.get(each.ref, ())],
        marked_busy=_first_with_label(family, labels.IN_PROGRESS),
        question=f"{parked_ref} has {labels.NEED_ATTENTION}; reply and remove the label" if parked_ref else "",
    )


def _first_with_label(family: list[Issue], label: str) -> str:
    """The ref of the first issue that has the label, or an empty string."""
    return next((each.ref for each in family if label in labels_of(each)), "")


def _human_assignees(issue: Issue, bots: Collection[str]) -> list[str]:
    assignees = issue.rest_entry.get("assignees") or []
    return [user["login"] for user in assignees if user.get("type") != "Bot" and user["login"].lower() not in bots]


def _blockers(graph: Graph, family: list[Issue], heads: dict[str, Issue]) -> list[Blocker]:
    """What the family waits on outside itself, each named by its Epic. Those that can be read come first."""
    member_refs = {issue.ref for issue in family}
    found: dict[str, Blocker] = {}
    for issue in family:
        where = "" if issue is family[0] else f" of sub-issue {issue.ref}"
        for ref, source in _outside_links(graph, issue, member_refs):
            if ref not in graph.issues:
                found.setdefault(ref, Blocker(ref, None, f"{source}{where}, but it cannot be read"))
            elif not graph.issues[ref].closed:
                head = heads[ref]
                through = "" if head.ref == ref else f", through its sub-issue {ref}"
                found.setdefault(head.ref, Blocker(head.ref, head.title, f"{source}{where}{through}"))
        if issue.hidden_blocker_count:
            found[""] = Blocker("", None, f"a dependency{where} is open, but the token cannot read it")
    return sorted(found.values(), key=lambda each: each.title is None)


def _outside_links(graph: Graph, issue: Issue, member_refs: set[str]) -> Iterator[tuple[str, str]]:
    """Yield each of the issue's blockers outside its family, with words for where the link comes from."""
    for ref in outside_blockers(issue.blocked_by, member_refs):
        yield ref, "declared as a dependency"
    for ref in outside_blockers(graph.declared_refs(issue), member_refs):
        yield ref, "named in the description"


def targets(graph: Graph, pull: Json) -> list[str]:
    """The open issues that a pull request is for."""
    refs = {graph.ref_of(issue) for issue in pull["closingIssuesReferences"]["nodes"] if issue}
    number = branches.issue_number(pull["headRefName"])
    if number and not pull["isCrossRepository"]:
        refs.add(f"#{number}")
    return [ref for ref in refs if ref in graph.issues and not graph.issues[ref].closed]


def _pulls_by_target(graph: Graph, pulls: list[Json]) -> dict[str, list[Pull]]:
    found: dict[str, list[Pull]] = {}
    for pull in pulls:
        for ref in targets(graph, pull):
            found.setdefault(ref, []).append(Pull(pull["number"], pull["url"], pull["isDraft"], ref))
    return found
