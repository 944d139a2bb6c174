"""The history of an edited post. It costs a request, so it is remembered until the post changes."""

from ghb_core import Json
from ghb_core.base import files, ids, paths
from ghb_core.base.errors import UnavailableError
from ghb_core.github.client import GitHub
from ghb_core.github.connections import Connections

_CONNECTIONS = Connections(edits=("userContentEdits(first: 100)", "diff deletedAt editor {...Who}"))
_QUERY = "query($id: ID!) {node(id: $id) {__typename id ... on Comment {<edits>}}}"


def history(github: GitHub, node_id: str, version: object) -> list[Json]:
    """Each revision's `text` and `editor`, oldest first. The text is None if it was erased.

    The answer is remembered for as long as `version` stays the same.
    """
    place = paths.LASTING_REPLIES.path / ids.digest(github.account, "edits", node_id, version)
    kept = files.read_cache(place).get("revisions")
    if isinstance(kept, list):
        return kept
    revisions = _read(github, node_id)
    files.write_cache(place, {"revisions": revisions})
    return revisions


def _read(github: GitHub, node_id: str) -> list[Json]:
    node = github.graphql(_CONNECTIONS.document(_QUERY), id=node_id).get("node")
    if not node:
        raise UnavailableError("a post vanished while it was read; the next tick looks again")
    newest_first = _CONNECTIONS.completed(github, node)["edits"]
    return [
        {"text": None if edit["deletedAt"] else edit["diff"] or "", "editor": edit["editor"]}
        for edit in reversed(newest_first)
    ]
