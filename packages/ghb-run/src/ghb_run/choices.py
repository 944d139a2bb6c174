"""What a run's result says of its model, and of the labels that chose it."""

from ghb_core.agents import choosing
from ghb_core.base.errors import NeedsPersonError
from ghb_core.model.choices import Choices
from ghb_core.model.record import ErrorSection, Record, RunSection, RunStatus, Stage

from .conversation import Conversation


def add_to_result(choices: Choices, conversation: Conversation, record: Record, result: RunSection) -> None:
    """A choice that the CLI refused becomes the record's error. That parks the item, and ghb-limit pauses nothing."""
    if not conversation.readings:
        return
    provider, reading = conversation.provider, conversation.readings[-1]
    result.model = choosing.model_of(provider, reading)
    if choices.notes:
        result.notes = [*choices.notes, *result.notes]
    label = choosing.label_at_fault(provider, choices, reading) if result.status == RunStatus.FAILED else None
    if label:
        refused = NeedsPersonError(f"{provider.name} refused what the label {label.shown} asks; correct or remove it")
        record.error = ErrorSection.of(refused, Stage.RUN)
