"""Between the agent's last word and the push: inspect its work, verify it, and send back what it can mend."""

from ghb_core.base import log
from ghb_core.base.errors import GhbError
from ghb_core.host.work.settle import settle_and_inspect
from ghb_core.model import findings
from ghb_core.model.findings import Effect
from ghb_core.model.record import Outcome, RunSection, RunStatus
from ghb_core.model.state import Inspected

from . import verifying
from .conversation import Conversation
from .verifying import Checked

_FINDINGS = """Before it pushes, ghb has looked at your work on {item} and found this:

{findings}

Deal with each, or say in your summary why it should stay as it is. You will not be asked again.
Then give your whole summary again, ending with the `ghb-outcome:` line.
"""


def until_sound(conversation: Conversation, task: str, result: RunSection) -> RunSection:
    """Findings go back to the agent once, and a failed check up to `verify_rounds` times."""
    workspace = conversation.workspace
    has_mended = False
    checked = Checked()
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
        is_held = bool(findings.with_effect(inspected.findings, Effect.HOLD))
        if result.outcome == Outcome.COMPLETE and not is_held:
            checked = verifying.prove(conversation, inspected, checked.proof)
            complaint = checked.complaint
        if checked.stop:
            result.status, result.reason, result.outcome = RunStatus.STOPPED, checked.stop.reason, None
        if not complaint:
            with workspace.editing() as state:
                state.inspected = inspected
            break
        result = conversation.say(task, complaint)
    if checked.proof:
        result.verify = checked.proof
    return result


def _inspect(conversation: Conversation, result: RunSection) -> Inspected | None:
    """None if the work cannot be inspected. ghb-salvage then meets the same problem, and reports it."""
    try:
        return settle_and_inspect(conversation.workspace, conversation.item, conversation.claim.terms, result)
    except GhbError as error:
        log.info(f"{conversation.item.name}: {error}")
        if conversation.config.verify is not False:
            result.concerns = [*result.concerns, "The work could not be inspected, and so was not verified."]
        return None
