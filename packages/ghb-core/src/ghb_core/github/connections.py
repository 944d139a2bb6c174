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
    """A table of paged lists: each name maps to a field with its arguments, and to the fields of its nodes.

    With `Connections(comments=("comments(first: 100)", "body"))`, a query may say `<comments>`.
    """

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
            nodes = self._all_nodes(github, node, name)
            node[name] = [self.completed(github, each) for each in nodes if each]
        return node

    def _all_nodes(self, github: GitHub, node: Json, name: str) -> list[Json]:
        page = node[name]
        nodes: list[Json] = page["nodes"]
        while page["pageInfo"]["hasNextPage"]:
            # A timeline's totalCount ignores its filter, so it cannot show in advance that there are too many.
            will_overflow = name != "timelineItems" and page["totalCount"] > MAX_NODES
            if will_overflow or len(nodes) >= MAX_NODES:
                node["overflow"] = f"it has over {MAX_NODES:,} {name}; continue in a new issue"
                break
            page = self._page_after(github, node, name, page["pageInfo"]["endCursor"])
            nodes += page["nodes"]
        return nodes

    def _page_after(self, github: GitHub, node: Json, name: str, cursor: str) -> Json:
        selection = self._selection(name).replace("(", "(after: $after ", 1)
        fields = f"... on {node['__typename']} {{{selection}}}"
        query = self.document(f"query($id: ID!, $after: String) {{node(id: $id) {{{fields}}}}}")
        more = github.graphql(query, id=node["id"], after=cursor).get("node")
        if not more:
            raise UnavailableError("a conversation vanished while it was read; the next tick looks again")
        return dict(more[name])
