"""GraphQL queries whose lists are read to their end."""

import re

from ghb_core import Json
from ghb_core.base.errors import UnavailableError
from ghb_core.github.client import GitHub

MAX_NODES = 5000
OWNER = "{__typename login ... on User {databaseId}}"
ACTOR = "{__typename login ... on User {databaseId} ... on Bot {databaseId}}"

_FRAGMENTS = {
    "Who": f"on Actor {ACTOR}",
    "Text": "on Comment {id body createdAt lastEditedAt author {...Who} editor {...Who}}",
    "Pull": f"""on PullRequest {{...Text number url state isDraft headRefName headRefOid baseRefName isCrossRepository
        maintainerCanModify repository {{nameWithOwner}}
        headRepository {{nameWithOwner defaultBranchRef {{name}} owner {OWNER}}}
        closingIssuesReferences(first: 100) {{nodes {{number repository {{nameWithOwner}}}}}}}}""",
}


class Connections:
    """Each has a name, for which `<name>` stands in a query; its field, with arguments; and its nodes' fields."""

    def __init__(self, **table: tuple[str, str]) -> None:
        self.table = table

    def document(self, query: str) -> str:
        """Expand the names, and append the fragments in use: GitHub refuses unused ones."""
        while found := re.search(f"<({'|'.join(self.table)})>", query):
            query = query.replace(found[0], self._selection(found[1]))
        for name in reversed(_FRAGMENTS):
            if f"...{name}" in query:
                query += f" fragment {name} {_FRAGMENTS[name]}"
        return " ".join(query.split())

    def _selection(self, name: str) -> str:
        field, nodes = self.table[name]
        return f"{name}: {field} {{pageInfo {{hasNextPage endCursor}} totalCount nodes {{{nodes}}}}}"

    def completed(self, github: GitHub, node: Json) -> Json:
        """Replace each connection by the list of its nodes. One that is too long sets `overflow`."""
        for name in self.table.keys() & node.keys():
            page = node[name]
            nodes = page["nodes"]
            while page["pageInfo"]["hasNextPage"]:
                # A timeline's count ignores its filter.
                if len(nodes) >= MAX_NODES or (name != "timelineItems" and page["totalCount"] > MAX_NODES):
                    node["overflow"] = f"it has over {MAX_NODES:,} {name}; continue in a new issue"
                    break
                fields = f"... on {node['__typename']} {{{self._selection(name).replace('(', '(after: $after ', 1)}}}"
                query = self.document(f"query($id: ID!, $after: String) {{node(id: $id) {{{fields}}}}}")
                more = github.graphql(query, id=node["id"], after=page["pageInfo"]["endCursor"]).get("node")
                if not more:
                    raise UnavailableError("a conversation vanished while it was read; the next tick looks again")
                page = more[name]
                nodes += page["nodes"]
            node[name] = [self.completed(github, each) for each in nodes if each]
        return node
