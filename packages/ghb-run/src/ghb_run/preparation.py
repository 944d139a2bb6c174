"""Set the workspace up before the agent starts."""

from ghb_core.base import files
from ghb_core.base.text import one_line
from ghb_core.host.builds.setup import SetUp, set_up
from ghb_core.model import setup_output
from ghb_core.model.record import RunSection, RunStatus

from .conversation import Conversation


def prepare(conversation: Conversation) -> RunSection | None:
    """Returns the run's result if the agent is not to start. A detected set-up that fails only leaves a note."""
    workspace, log = conversation.workspace, conversation.directory / "setup.log"
    done = set_up(conversation.supervisor, workspace, log)
    if done.stop:
        return RunSection(status=RunStatus.STOPPED, reason=done.stop.reason)
    output = files.tail(log, 20_000) if done.failure else ""
    if done.failure and not done.is_detected:
        excerpt = log.with_name("setup-failure.txt")
        files.write_text(excerpt, setup_output.last_words(output, 1500))
        return RunSection(status=RunStatus.SETUP_FAILED, reason=done.failure, failure=str(excerpt))
    with workspace.editing() as state:
        state.set_up_note = _note(done, output)
    return None


def _note(done: SetUp, output: str) -> str | None:
    if not done.failure:
        return None
    note = f"The set-up that ghb detected, `` {one_line(done.command, 120)} ``, failed: {done.failure}."
    ending = one_line(setup_output.last_words(output, 220), 220).replace("`", "'")
    return f"{note} Its output ended with `{ending}`." if ending else note
