"""The issues that a plan rests on, linked: a repository's open ones, and whatever they lead to."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property

from ghb_core import Json
from ghb_core.model.references import declared_blockers

from .details import BLOCKERS, CHILDREN, LOOKUP, Ask


class Issue:
    """An issue or pull request. `item` is REST's view of it, which only this repository's open ones have."""

    def __init__(self, ref: str, repo: str, node: Json, item: Json | None = None) -> None:
        self.ref, self.repo, self.item = ref, repo, item or {}
        self.id: str = node.get("id", "")
        self.title: str = node["title"]
        self.body: str = node.get("body") or ""
        self.closed: bool = node["closed"]
        children = node.get("subIssuesSummary") or {"total": 0, "completed": 0}
        self.children: int = children["total"]
        self.open_children: int = children["total"] - children["completed"]
        self.open_blockers: int = (node.get("issueDependenciesSummary") or {}).get("blockedBy", 0)
        self.parent: str | None = None
        self.blocked_by: list[str] = []
        self.hidden_children = self.hidden_blockers = 0

    @cached_property
    def declared(self) -> list[tuple[str, int]]:
        if self.closed or "pull_request" in self.item or not re.search("(?i)blocked|depends", self.body):
            return []
        return declared_blockers(self.body, self.repo)


class Graph:
    """Grown in rounds: `questions` says what is still unknown, and `learn` takes each answer."""

    def __init__(self, names: list[str], items: list[Json]) -> None:
        """`names` are the repository's: as GitHub has it now, then as it was typed."""
        self.names = [name.lower() for name in names]
        self.issues: dict[str, Issue] = {}
        self._asked: set[tuple[str, str]] = set()
        self._moved: dict[str, str] = {}
        for item in items:
            node = {
                "id": item["node_id"],
                "title": item["title"],
                "body": item.get("body"),
                "closed": False,
                "subIssuesSummary": item.get("sub_issues_summary"),
                "issueDependenciesSummary": {
                    "blockedBy": (item.get("issue_dependencies_summary") or {}).get("blocked_by", 0)
                },
            }
            issue = self.issues[f"#{item['number']}"] = Issue(f"#{item['number']}", self.names[0], node, item)
            if parent := re.search(r"/repos/([^/]+/[^/]+)/issues/(\d+)$", item.get("parent_issue_url") or ""):
                issue.parent = self.ref(parent[1], int(parent[2]))

    def ref(self, repo: str, number: int) -> str:
        name = f"#{number}" if repo.lower() in self.names else f"{repo.lower()}#{number}"
        return self._moved.get(name, name)

    def ref_of(self, node: Json) -> str:
        return self.ref(node["repository"]["nameWithOwner"], node["number"])

    def declared(self, issue: Issue) -> list[str]:
        return [self.ref(*name) for name in issue.declared]

    def lineage(self, issue: Issue) -> list[Issue]:
        """The issue, then each ancestor that can be read."""
        line = [issue]
        while (parent := self.issues.get(line[-1].parent or "")) and parent not in line:
            line.append(parent)
        return line

    def questions(self) -> list[Ask]:
        """Only where a count shows a link that the list does not."""
        fresh = {(ask.kind, ask.ref): ask for ask in self._wanted() if (ask.kind, ask.ref) not in self._asked}
        self._asked |= fresh.keys()
        return list(fresh.values())

    def _wanted(self) -> Iterator[Ask]:
        seen = Counter(issue.parent for issue in self.issues.values() if not issue.closed)
        for issue in self.issues.values():
            if issue.open_children > seen[issue.ref] and self.lineage(issue)[-1].item:
                yield Ask(CHILDREN, issue.ref, issue.id, issue.children)
            if issue.open_blockers and not issue.closed:
                yield Ask(BLOCKERS, issue.ref, issue.id, issue.open_blockers)
            parent = issue.parent if issue.children or not issue.closed else None
            for ref in (*self.declared(issue), parent):
                if ref and ref not in self.issues:
                    yield Ask(LOOKUP, ref, self.names[0] + ref if ref.startswith("#") else ref)

    def learn(self, ask: Ask, answer: Json | None) -> None:
        if ask.kind == LOOKUP:
            if answer and (found := self._add(answer).ref) != ask.ref:  # Its repository was renamed.
                self._moved[ask.ref] = found
            return
        issue = self.issues[ask.ref]
        if not answer:  # It was deleted meanwhile, or is out of the token's reach.
            if ask.kind == CHILDREN:
                issue.hidden_children = issue.open_children
            else:
                issue.hidden_blockers = issue.open_blockers
        elif ask.kind == CHILDREN:
            children = [self._add(node) for node in answer["subIssues"]["nodes"] if node]
            for child in children:
                child.parent = issue.ref
            if answer["subIssuesSummary"]["total"] > len(children):
                issue.hidden_children = max(0, issue.open_children - sum(not child.closed for child in children))
        else:
            nodes = [node for node in answer["blockedBy"]["nodes"] if node and not node["closed"]]
            issue.blocked_by = [self._add(node).ref for node in nodes]
            issue.hidden_blockers = max(0, answer["issueDependenciesSummary"]["blockedBy"] - len(nodes))

    def _add(self, node: Json) -> Issue:
        ref = self.ref_of(node)
        issue = self.issues.setdefault(ref, Issue(ref, node["repository"]["nameWithOwner"], node))
        issue.parent = self.ref_of(node["parent"]) if node.get("parent") else issue.parent
        return issue
