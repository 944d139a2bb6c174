"""A claim for ghb-attach. It asks for no label, and leaves the labels and the lease as it found them."""

from ghb_core.config.schema import Config
from ghb_core.host.workspace import Workspace
from ghb_core.model import labels
from ghb_core.model.item import Item
from ghb_core.model.refusal import CLOSED, FOREIGN_RUN, Refusal, Skip
from ghb_core.model.terms import Lease, Terms


def refusal(config: Config, item: Item, *, leased: bool) -> Refusal | None:
    if item.closed:
        return CLOSED
    if labels.IN_PROGRESS in item.labels and not leased:
        return FOREIGN_RUN
    workspaces = Workspace.existing(config, item.repo, item.key)
    if leased and any(workspace.result_path.exists() for workspace in workspaces):
        return Refusal(Skip.LEASED, "its last run is not reported yet; attach after the next tick")
    return None


def terms_to_restore(previous: Lease | None) -> Terms | None:
    """The lease of a run that has died stays too, since it tells the next tick to take the item up."""
    if not previous:
        return None
    return previous.terms.charged() if previous.terms.is_held else previous.terms
