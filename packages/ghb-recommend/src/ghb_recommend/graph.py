"""The issues that a plan rests on, linked: a repository's open ones, and whatever they lead to."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property

from ghb_core import Json
from ghb_core.model import family
from ghb_core.model.references import declared_blockers

from .details import BLOCKERS, CHILDREN, LOOKUP, Ask


class Issue:
    """An issue or pull request, made from GraphQL's `node`.

    `rest_entry` is its entry in REST's list of this repository's open issues, and is empty for any other issue.
    """

    def __init__(self, ref: str, repo: str, node: Json, rest_entry: Json | None = None) -> None:
        self.ref = ref
        self.repo = repo
        self.rest_entry = rest_entry or {}
        self.id: str = node.get("id", "")
        self.title: str = node["title"]
        self.body: str = node.get("body") or ""
        self.closed: bool = node["closed"]
        self.parent: str | None = None
        self.blocked_by: list[str] = []
        children = node.get("subIssuesSummary") or {"total": 0, "completed": 0}
        dependencies = node.get("issueDependenciesSummary") or {}
        self.child_count: int = children["total"]
        self.open_child_count: int = children["total"] - children["completed"]
        self.open_blocker_count: int = dependencies.get("blockedBy", 0)
        # These are open, and GitHub counts them, but the token cannot read them.
        self.hidden_child_count = 0
        self.hidden_blocker_count = 0

    @cached_property
    def declared_blockers(self) -> list[tuple[str, int]]:
        """The issues that an open issue's description says it waits on."""
        if self.closed or "pull_request" in self.rest_entry:
            return []
        if not re.search("(?i)blocked|depends", self.body):  # This spares most issues the slower search.
            return []
        return declared_blockers(self.body, self.repo)


def _as_node(rest_entry: Json) -> Json:
    """Give an open issue from REST's list the shape that GraphQL uses."""
    dependencies = rest_entry.get("issue_dependencies_summary") or {}
    return {
        "id": rest_entry["node_id"],
        "title": rest_entry["title"],
        "body": rest_entry.get("body"),
        "closed": False,
        "subIssuesSummary": rest_entry.get("sub_issues_summary"),
        "issueDependenciesSummary": {"blockedBy": dependencies.get("blocked_by", 0)},
    }


class Graph:
    """The graph grows in rounds: `questions` says what is still unknown, and `learn` takes each answer."""

    def __init__(self, repo_names: list[str], open_items: list[Json]) -> None:
        """`repo_names` holds the repository's name as GitHub has it now, then as it was typed."""
        self.repo_names = [name.lower() for name in repo_names]
        self.repo = self.repo_names[0]
        self.issues: dict[str, Issue] = {}
        self._asked: set[tuple[str, str]] = set()
        self._renamed: dict[str, str] = {}
        for rest_entry in open_items:
            issue = Issue(f"#{rest_entry['number']}", self.repo, _as_node(rest_entry), rest_entry)
            self.issues[issue.ref] = issue
            if parent := re.search(r"/repos/([^/]+/[^/]+)/issues/(\d+)$", rest_entry.get("parent_issue_url") or ""):
                issue.parent = self.ref(parent[1], int(parent[2]))

    def ref(self, repo: str, number: int) -> str:
        ref = f"#{number}" if repo.lower() in self.repo_names else f"{repo.lower()}#{number}"
        return self._renamed.get(ref, ref)

    def ref_of(self, node: Json) -> str:
        return self.ref(node["repository"]["nameWithOwner"], node["number"])

    def declared_refs(self, issue: Issue) -> list[str]:
        return [self.ref(repo, number) for repo, number in issue.declared_blockers]

    def lineage(self, issue: Issue) -> list[Issue]:
        """The issue, then each ancestor that can be read."""
        return [issue, *family.ancestors(issue, self._parent_of)]

    def top_of(self, issue: Issue) -> Issue:
        return self.lineage(issue)[-1]

    def _parent_of(self, issue: Issue) -> Issue | None:
        return self.issues.get(issue.parent) if issue.parent else None

    def questions(self) -> list[Ask]:
        """What to ask GitHub next. No question is returned twice."""
        fresh = {(ask.kind, ask.ref): ask for ask in self._gaps() if (ask.kind, ask.ref) not in self._asked}
        self._asked |= fresh.keys()
        return list(fresh.values())

    def _gaps(self) -> Iterator[Ask]:
        """Ask only where a count or a reference points to an issue or a link that the graph may lack."""
        known_open_children = Counter(issue.parent for issue in self.issues.values() if not issue.closed)
        for issue in self.issues.values():
            if issue.open_child_count > known_open_children[issue.ref] and self.top_of(issue).rest_entry:
                yield Ask(CHILDREN, issue.ref, issue.id, issue.child_count)
            if issue.open_blocker_count and not issue.closed:
                yield Ask(BLOCKERS, issue.ref, issue.id, issue.open_blocker_count)
            linked = self.declared_refs(issue)
            # A closed issue's parent matters only if there may be open work below the issue.
            if issue.parent and (issue.child_count or not issue.closed):
                linked.append(issue.parent)
            for ref in linked:
                if ref not in self.issues:
                    full_name = self.repo + ref if ref.startswith("#") else ref
                    yield Ask(LOOKUP, ref, full_name)

    def learn(self, ask: Ask, answer: Json | None) -> None:
        """There is no `answer` if the issue was deleted meanwhile, or is out of the token's reach."""
        if ask.kind == LOOKUP:
            self._learn_issue(ask.ref, answer)
        elif ask.kind == CHILDREN:
            self._learn_children(self.issues[ask.ref], answer)
        else:
            self._learn_blockers(self.issues[ask.ref], answer)

    def _learn_issue(self, asked_ref: str, answer: Json | None) -> None:
        if not answer:
            return
        issue = self._add(answer)
        if issue.ref != asked_ref:  # Its repository was renamed.
            self._renamed[asked_ref] = issue.ref

    def _learn_children(self, issue: Issue, answer: Json | None) -> None:
        if not answer:
            issue.hidden_child_count = issue.open_child_count
            return
        children = [self._add(node) for node in answer["subIssues"]["nodes"] if node]
        for child in children:
            child.parent = issue.ref
        if answer["subIssuesSummary"]["total"] > len(children):
            visible_open = sum(not child.closed for child in children)
            issue.hidden_child_count = max(0, issue.open_child_count - visible_open)

    def _learn_blockers(self, issue: Issue, answer: Json | None) -> None:
        if not answer:
            issue.hidden_blocker_count = issue.open_blocker_count
            return
        nodes = [node for node in answer["blockedBy"]["nodes"] if node and not node["closed"]]
        issue.blocked_by = [self._add(node).ref for node in nodes]
        issue.hidden_blocker_count = max(0, answer["issueDependenciesSummary"]["blockedBy"] - len(nodes))

    def _add(self, node: Json) -> Issue:
        ref = self.ref_of(node)
        issue = self.issues.setdefault(ref, Issue(ref, node["repository"]["nameWithOwner"], node))
        if node.get("parent"):
            issue.parent = self.ref_of(node["parent"])
        return issue
