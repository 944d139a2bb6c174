"""Move the stage label as the agent announces its stages, without making its output wait for GitHub."""

import re
import threading

from ghb_core.base import log
from ghb_core.base.errors import GhbError
from ghb_core.github import labelling
from ghb_core.host.claim import Claim
from ghb_core.model import labels
from ghb_core.model.item import Item


class StageLabel:
    def __init__(self, claim: Claim, item: Item) -> None:
        self.claim, self.item = claim, item
        self._wanted: str | None = None
        self._last: threading.Thread | None = None

    def hear(self, text: str) -> None:
        named = re.findall(r"(?im)^[ \t*_`]*ghb-stage:[ \t*_`]*(specify|plan|implement)[ \t*_`.\r]*$", text)
        if named and (label := f"ai-{named[-1].lower()}") != self._wanted:
            self._wanted = label
            self._last = threading.Thread(target=self._move, args=[label, self._last])
            self._last.start()

    def settle(self) -> None:
        """Wait for the last change. A label that landed after the report would stay for good."""
        if self._last:
            self._last.join()

    def _move(self, label: str, earlier: threading.Thread | None) -> None:

        if earlier:
            earlier.join()
        try:
            if label == self._wanted:
                with self.claim.guarding():
                    labelling.apply(self.item, labels.at_stage(label))
        except GhbError as error:
            log.info(f"could not set {label}: {error}")
