"""What an item's `model:NAME` and `effort:LEVEL` labels choose for its run."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ghb_core.base.errors import GhbError, NeedsPersonError
from ghb_core.base.text import one_line
from ghb_core.base.typed import Typed

MODEL = "model"
EFFORT = "effort"
# It starts with a letter or a digit, so that no CLI can read it as a flag.
_MODEL_NAME = r"[A-Za-z0-9][A-Za-z0-9_.:/@+\[\]-]*"


class ChoiceLabel(Typed):
    name: str  # In its own case, which a model's name may need.
    applier: str | None = None  # None while GitHub does not show who applied it.
    is_trusted: bool = False

    @property
    def setting(self) -> str:
        return self.name.partition(":")[0].lower()

    @property
    def value(self) -> str:
        value = self.name.partition(":")[2]
        return value.lower() if self.setting == EFFORT else value

    @property
    def shown(self) -> str:
        return "`" + one_line(self.name, 100).replace("`", "'") + "`"


class Offer(NamedTuple):
    """What a provider lets a label choose."""

    provider: str
    takes_model: bool = False
    efforts: Sequence[str] = ()
    rival_models: str | None = None  # A pattern for the start of other vendors' names.


class Choices(NamedTuple):
    labels: dict[str, ChoiceLabel]  # By setting.
    notes: list[str]  # For the summary: each label that was not followed, and why.


def is_choice(label: str) -> bool:
    return label.lower().startswith((f"{MODEL}:", f"{EFFORT}:"))


def choose(labels: Sequence[ChoiceLabel], offer: Offer, *, is_pinned: bool) -> Choices:
    """Raise an error if a trusted person's labels cannot be followed.

    `is_pinned` says that the item names its provider. Otherwise any will do, so a label for another one is passed over.
    """
    chosen: dict[str, ChoiceLabel] = {}
    notes = []
    for label in labels:
        if label.setting == EFFORT and label.value.startswith(" ") and label.value.strip() not in offer.efforts:
            continue  # It estimates the work, as `effort: small` does in many repositories.
        reason = _why_no_choice(label)
        if not reason and not is_pinned:
            reason = _why_for_another(label, offer)
        if reason:
            notes.append(f"The label {label.shown} was not followed: {reason}.")
            continue
        if problem := _problem(label, offer):
            raise NeedsPersonError(f"its label {label.shown} cannot be followed: {problem}")
        if label.setting in chosen:
            both = f"{chosen[label.setting].shown} and {label.shown}"
            raise NeedsPersonError(f"its labels {both} contradict each other; remove one")
        chosen[label.setting] = label
    return Choices(chosen, notes)


def _why_no_choice(label: ChoiceLabel) -> str | None:
    if label.value.startswith(" "):
        return "a choice has no space after its colon"
    if label.applier is None:
        raise GhbError(f"GitHub does not show yet who applied {label.shown}; if that lasts, remove it and add it again")
    if not label.is_trusted:
        return f"{label.applier} applied it, who is not trusted; remove it and add it yourself"
    return None


def _why_for_another(label: ChoiceLabel, offer: Offer) -> str | None:
    if label.setting == EFFORT:
        fits = label.value in offer.efforts
    else:
        is_rivals = offer.rival_models and re.match(offer.rival_models, label.value, re.IGNORECASE)
        fits = offer.takes_model and not is_rivals
    return None if fits else f"this run went to {offer.provider}, which has no such {label.setting}"


def _problem(label: ChoiceLabel, offer: Offer) -> str | None:
    is_taken = offer.takes_model if label.setting == MODEL else bool(offer.efforts)
    if not is_taken:
        return f"ghb cannot give {offer.provider} a choice of {label.setting}; remove the label"
    if label.setting == EFFORT and label.value not in offer.efforts:
        return f"{offer.provider} knows the levels {', '.join(offer.efforts)}; use one of those"
    if label.setting == MODEL and not re.fullmatch(_MODEL_NAME, label.value):
        return "a model's name is one word that starts with a letter or a digit, as in `model:opus`; correct it"
    return None
