"""What the round's summary has yet to tell. It is kept with the workspace, since a later tick may write that."""

from ghb_core.host.workspace import Workspace


class News:
    def __init__(self, workspace: Workspace, round_: str) -> None:
        self.workspace, self.round = workspace, round_

    def _all(self) -> dict[str, list[str]]:
        return dict(self.workspace.facts.get("news", {}).get(self.round, {}))

    def read(self, kind: str) -> list[str]:
        return self._all().get(kind, [])

    def add(self, kind: str, values: list[str]) -> None:
        self.workspace.note(news={self.round: self._all() | {kind: [*dict.fromkeys(self.read(kind) + values)]}})
