"""What the round's summary has yet to tell. It is kept with the workspace, since a later tick may write that."""

from ghb_core.host.workspace import Workspace
from ghb_core.model.item import Item
from ghb_core.model.state import Untold


class RoundNotes:
    def __init__(self, workspace: Workspace, item: Item) -> None:
        self.workspace, self.round = workspace, f"{item.number}/{item.round}"

    def read(self) -> Untold:
        return self.workspace.state.news.get(self.round, Untold())

    def add_concern(self, concern: str) -> None:
        untold = Untold(concerns=list(dict.fromkeys([*self.read().concerns, concern])))
        with self.workspace.editing() as state:
            state.news = {self.round: untold}
