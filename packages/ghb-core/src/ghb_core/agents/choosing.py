"""Set a provider up for one item, with the model and the effort that its labels choose."""

import re

from ghb_core.agents import providers
from ghb_core.agents.failure import sort, zone_of
from ghb_core.agents.interface import Provider, Reading
from ghb_core.agents.settings import option_values
from ghb_core.base import clock
from ghb_core.base.errors import NeedsPersonError
from ghb_core.config.schema import Config
from ghb_core.model import labels
from ghb_core.model.choices import EFFORT, MODEL, ChoiceLabel, Choices, Offer, choose
from ghb_core.model.item import Item
from ghb_core.model.record import FailureKind, Record

# Claude goes on at its default effort when it does not know a level, so ghb has to know them.
_LEVELS = ("low", "medium", "high", "xhigh", "max")
_OFFERS = {
    "claude": Offer("claude", True, _LEVELS, r"gpt|codex|o\d|composer|gemini|grok"),
    "codex": Offer("codex", True, ("none", "minimal", *_LEVELS, "ultra"), "claude|opus|sonnet|haiku|fable|composer"),
    "cursor": Offer("cursor", True),
}
# How the CLIs' errors speak of the model or the effort that they were given.
_COMPLAINTS = {
    MODEL: (
        r"\b(?:selected|invalid|unknown|unsupported|this|another|different) model\b|/model\b"
        r"|\bmodel[ _].{0,100}(?:not[ _](?:found|exist|supported|available))"
    ),
    EFFORT: r"effort\b",
}


def offer_of(name: str) -> Offer:
    return _OFFERS.get(name, Offer(name))


def provider_for(config: Config, name: str, record: Record, item: Item) -> tuple[Provider, Choices]:
    """The labels are about the work on the item, so a read-only task goes by the config alone."""
    provider = providers.get(config, name)
    is_pinned = record.opt_in != labels.AUTO and not record.request
    choices = choose([] if record.is_read_only else item.choice_labels, offer_of(name), is_pinned=is_pinned)
    for setting, label in choices.labels.items():
        if _is_set_in(provider.config.args, setting):
            remedy = f"move that to `providers.{name}.{setting}`"
            raise NeedsPersonError(f"its label {label.shown} cannot beat the {setting} in {name}'s `args`; {remedy}")
        setattr(provider.config, setting, label.value)
    return provider, choices


def _is_set_in(arguments: list[str], setting: str) -> bool:
    if setting == MODEL:
        return bool(option_values(arguments, "--model", "-m"))
    return bool(option_values(arguments, "--effort")) or any("model_reasoning_effort=" in word for word in arguments)


def model_of(provider: Provider, reading: Reading) -> str | None:
    """The model that the CLI was asked for, or else the one that it says it used."""
    if not offer_of(provider.name).takes_model:
        return None
    asked = [provider.config.model, *option_values(provider.config.args, "--model", "-m")]
    reported = reading.model if isinstance(reading.model, str) else None  # The agent can write what was read.
    return asked[-1] or reported


def label_at_fault(provider: Provider, choices: Choices, failed: Reading) -> ChoiceLabel | None:
    """The label whose choice the CLI refused. That can read like a dead login or a limit, yet other items would run."""
    if not choices.labels or sort(failed, clock.now(), zone_of(provider)).kind == FailureKind.TRANSIENT:
        return None
    for setting in (EFFORT, MODEL):  # A complaint about the effort often names the model too.
        label = choices.labels.get(setting)
        if label and _complains_of(label, failed.error):
            return label
    return None


def _complains_of(label: ChoiceLabel, error: str) -> bool:
    names_model = label.setting == MODEL and re.search(rf"(?i)(?<![\w-]){re.escape(label.value)}(?![\w-])", error)
    return bool(names_model or re.search(_COMPLAINTS[label.setting], error, re.IGNORECASE))
