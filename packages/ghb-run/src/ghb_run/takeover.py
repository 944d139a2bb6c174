"""The run that ghb-attach asks for: a person works in the sandbox, in place of the agent's turns."""

import math
import os
import select
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ghb_core.agents.interface import Job, Reading
from ghb_core.base import files, log
from ghb_core.base.errors import GhbError, NeedsPersonError, UsageError
from ghb_core.host.builds.services import run_with_services
from ghb_core.host.builds.supervisor import Cut, Ended
from ghb_core.host.cli_home import CliHome
from ghb_core.host.conversations import KeptConversations
from ghb_core.host.work.settle import settle_and_inspect
from ghb_core.model import findings
from ghb_core.model.findings import Effect
from ghb_core.model.item import Item
from ghb_core.model.record import AttachSection, Record, RunSection, RunStatus
from ghb_core.model.state import Session

from . import preparation, verifying
from .context import Related
from .conversation import Conversation

_TERMINAL_VARIABLES = ("TERM", "COLORTERM", "TERM_PROGRAM", "NO_COLOR", "EDITOR", "VISUAL")
# The last program before the person's. Its arguments are the terminal's descriptor and the command.
_ON_TERMINAL = """
import os, signal, sys
os.set_inheritable(os.dup(1), True)  # The supervisor waits on this pipe, so it stays open.
os.login_tty(int(sys.argv[1]))  # As the controlling terminal it gives Ctrl-C, job control and changes of size.
for number in (signal.SIGPIPE, signal.SIGXFSZ):
    signal.signal(number, signal.SIG_DFL)
os.execv("/bin/sh", ["sh", "-c", 'exec "$@"', "sh", *sys.argv[2:]])
"""


def hand_over(conversation: Conversation, record: Record, item: Item, related: Related) -> RunSection:
    workspace = conversation.workspace
    if not record.attach or not record.attach.socket:
        raise UsageError("the task `attach` needs a terminal; use ghb-attach")
    with workspace.editing() as state:
        state.unsaved, state.inspected = True, None
    interrupted = preparation.prepare(conversation)
    if interrupted and interrupted.status == RunStatus.STOPPED:
        return interrupted
    if interrupted:  # The person may have come to mend just that.
        log.warn(f"{item.name}: `setup` failed ({interrupted.reason}); its output is in {interrupted.failure}")

    ended = _let_person_work(conversation, record.attach)
    summary = conversation.directory / "summary-0.md"
    files.write_text(summary, "This work was done with `ghb-attach`.")
    result = RunSection(status=RunStatus.SUCCESS, exit=ended.exit_code, outcome=None, summary=str(summary))
    if ended.cut:
        result.status, result.reason = ended.cut.status, ended.cut.reason
    else:
        _inspect_and_check(conversation, result)
    return result


def _let_person_work(conversation: Conversation, attach: AttachSection) -> Ended:
    workspace, provider = conversation.workspace, conversation.provider
    directory, resume = _conversation_to_resume(conversation)
    context = workspace.directory / "context"
    context.mkdir(exist_ok=True)
    job = Job(workspace.seen_path, context, resume, workspace.state.foreign, is_sandboxed=conversation.is_sandboxed)
    reading = Reading()
    provider.check_login(reading)
    if reading.must_stop:
        raise NeedsPersonError(reading.error)
    argv = list(attach.command) or [*(provider.program() or []), *provider.interactive_arguments(job)]
    if not attach.command and not resume:
        log.notice(f"{conversation.item.name}: this host has no conversation of {provider.name}'s, so a new one begins")
    conversation.home = CliHome(conversation.config, provider, directory, provider.interactive_settings(job))

    with conversation.view(job, reading) as mounts:
        for note in reading.notes:
            log.notice(note)

        def run(services: str) -> Ended:
            with _borrowed_terminal(attach.socket) as (terminal, connection):
                return run_with_services(
                    conversation.supervisor,
                    workspace,
                    [str(Path(sys.executable).resolve()), "-IS", "-c", _ON_TERMINAL, str(terminal), *argv],
                    conversation.directory / "start.log",
                    services=services,
                    services_log=conversation.directory / "services.log",
                    env=provider.environment(_TERMINAL_VARIABLES),
                    mounts=mounts,
                    check=lambda silence: _cut_if_hung_up(connection),
                    timeout=math.inf,
                    pass_fds=[terminal],
                )

        ended = run(conversation.config.services)
        if ended.cut and ended.cut.status == RunStatus.SERVICES_FAILED:
            log.warn(f"`services` failed, so they are not running; see {conversation.directory / 'services.log'}")
            ended = run("")
    # Only the sandbox's own start writes there, as all later output goes to the terminal.
    if complaint := files.tail(conversation.directory / "start.log").strip():
        log.warn(complaint)
    return ended


def _conversation_to_resume(conversation: Conversation) -> tuple[Path, str | None]:
    """The directory that holds it, and its id. That of a round which is still going on comes first."""
    workspace, name = conversation.workspace, conversation.provider.name
    if present := workspace.state.sessions.get(name, Session()).id:
        return workspace.directory, present
    kept = KeptConversations(workspace.repo, workspace.key)
    kept.note_use()
    return kept.directory, kept.state.sessions.get(name, Session()).id


@contextmanager
def _borrowed_terminal(address: str) -> Iterator[tuple[int, socket.socket]]:
    """A pseudo-terminal of ghb-attach's, which relays it for as long as the connection lasts."""
    with socket.socket(socket.AF_UNIX) as connection:
        try:
            connection.connect(address)
            _, [terminal], _, _ = socket.recv_fds(connection, 1, 1)
        except (OSError, ValueError):
            raise GhbError("ghb-attach has ended, so there is no terminal; run it again") from None
        try:
            yield terminal, connection
        finally:
            os.close(terminal)


def _cut_if_hung_up(connection: socket.socket) -> Cut | None:
    has_hung_up, _, _ = select.select([connection], [], [], 0)
    return Cut(RunStatus.STOPPED, "its terminal was closed") if has_hung_up else None


def _inspect_and_check(conversation: Conversation, result: RunSection) -> None:
    """As after an agent's last turn, except that nothing is sent back to be mended."""
    workspace = conversation.workspace
    inspected = settle_and_inspect(workspace, conversation.item, conversation.claim.terms, result)
    is_held = bool(findings.with_effect(inspected.findings, Effect.HOLD))
    if inspected.tip != workspace.state.pushed and inspected.files and not is_held:
        log.info(f"{conversation.item.name}: checking the work; Ctrl-C pushes it unchecked")
        if proof := verifying.prove(conversation, inspected, None).proof:
            result.verify = proof
    with workspace.editing() as state:
        state.inspected = inspected
