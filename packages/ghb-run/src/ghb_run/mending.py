"""Between the agent's last word and the push: inspect its work, verify it, and send back what it can mend."""

from ghb_core.base import log
from ghb_core.base.errors import GhbError
from ghb_core.host.work.settle import settle_and_inspect
from ghb_core.model import findings
from ghb_core.model.record import Outcome, RunSection, RunStatus
from ghb_core.model.state import Inspected

from . import checks
from .conversation import Conversation

_FINDINGS = """Before it pushes, ghb has looked at your work on {item} and found this:

{findings}

Deal with each, or say in your summary why it should stay as it is. You will not be asked again.
Then give your whole summary again, ending with the `ghb-outcome:` line.
"""


def until_sound(conversation: Conversation, task: str, result: RunSection) -> RunSection:
    """Findings go back to the agent once, and a failed `verify` up to `verify_rounds` times."""
    workspace, config = conversation.workspace, conversation.config
    has_mended, verify = False, None
    while result.status == RunStatus.SUCCESS:
        inspected = _inspect(conversation, result)
        if not inspected:
            break
        mendable = [finding for finding in inspected.findings if finding.rule.mend]
        if mendable and not has_mended:
            has_mended = True
            points = "\n".join(f"- {sentence}" for sentence in findings.sentences(mendable, with_mend=True))
            result = conversation.say(task, _FINDINGS.format(item=conversation.item.name, findings=points))
            continue
        complaint = None
        if config.verify and result.outcome == Outcome.COMPLETE:
            verify, complaint = checks.verify(conversation, result, verify)
        if not complaint or (verify and verify.runs > config.verify_rounds):
            with workspace.editing() as state:
                state.inspected = inspected
            break
        result = conversation.say(task, complaint)
    if verify:
        result.verify = verify
    return result


def _inspect(conversation: Conversation, result: RunSection) -> Inspected | None:
    """None if the work cannot be inspected. ghb-salvage then meets the same problem, and reports it."""
    try:
        return settle_and_inspect(conversation.workspace, conversation.item, conversation.claim.terms, result)
    except GhbError as error:
        log.info(f"{conversation.item.name}: {error}")
        if conversation.config.verify:
            result.concerns = [*result.concerns, "The work could not be inspected, and so was not verified."]
        return None
