"""Set the workspace up before the agent starts."""

from ghb_core.host.builds.setup import set_up
from ghb_core.model.record import RunSection, RunStatus

from .conversation import Conversation


def prepare(conversation: Conversation) -> RunSection | None:
    """Returns the run's result if the agent is not to start."""
    log = conversation.directory / "setup.log"
    done = set_up(conversation.supervisor, conversation.workspace, log)
    if done.stop:
        return RunSection(status=RunStatus.STOPPED, reason=done.stop.reason)
    if done.failure and not done.is_detected:
        return RunSection(status=RunStatus.SETUP_FAILED, reason=done.failure, failure=str(log))
    return None
