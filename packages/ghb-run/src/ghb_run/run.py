"""One item's run, from its checked text to its result."""

import sys
import time

from ghb_core.agents import choosing
from ghb_core.base import clock, files, ids, paths, stored, times
from ghb_core.base.errors import GhbError, NeedsPersonError, UsageError
from ghb_core.base.signals import on_stop_signal
from ghb_core.base.typed import Typed
from ghb_core.config.schema import Config
from ghb_core.github import items
from ghb_core.host.builds import services
from ghb_core.host.builds.reach import Reach
from ghb_core.host.builds.supervisor import Supervisor
from ghb_core.host.claim import Claim
from ghb_core.host.holding import Chores
from ghb_core.host.workspace import Workspace
from ghb_core.model import eligibility, inspection
from ghb_core.model.item import CauseKind, Item
from ghb_core.model.record import Outcome, Record, RunSection, RunStatus

from . import choices, context, follow_up, late_posts, mending, preparation, prompt, takeover
from .context import Related
from .conversation import Conversation


class _Unreported(Typed):
    """A finished run, kept until it is reported. A crash or an outage must not cost a second run."""

    run: RunSection | None = None


def run(record: Record, config: Config, *, dry_run: bool) -> None:
    if dry_run:
        item = _checked_afresh(record, config)
        related = Related() if record.is_read_only else context.gather(config, item)
        sys.stderr.write(prompt.build(config, record, item, related))
        return
    claim, workspace = Claim.of(record), Workspace.of(record, config)
    if not workspace.path.exists():
        raise GhbError("its workspace is gone; pipe the record through ghb-checkout again")
    if record.is_attached:  # It is never replayed.
        record.run = _work(record, claim, workspace, claim.item())
        return
    if claim.terms.supervised:
        _replay_or_work(record, claim, workspace, claim.item())
        return
    # Any time may have passed since a claim by hand, and no other process renews its lease.
    item = Item(**vars(claim.item()) | vars(_checked_afresh(record, config)))
    claim.advance()
    with Chores() as chores:
        chores.renew(claim)
        _replay_or_work(record, claim, workspace, item)


def _checked_afresh(record: Record, config: Config) -> Item:
    item = items.require(config, record)
    if record.is_read_only:
        return item
    if record.request:
        refusal = eligibility.request_doubt(item, record.request)
    else:
        refusal = eligibility.refusal(item, record.opt_in, leased=True)
    if refusal:
        raise NeedsPersonError(f"the agent was not started: {refusal.sentence}")
    return item


def _replay_or_work(record: Record, claim: Claim, workspace: Workspace, item: Item) -> None:
    # A kept result counts only for the same item, round and request.
    purpose = [item.number, item.round, record.request.key if record.request else None]
    kept = files.read_json(workspace.result_path)
    unreported = stored.parse(_Unreported, kept, workspace.result_path).run
    if unreported and kept.get("for") == purpose:
        unreported.replayed = True
        record.provider, record.run = unreported.provider, unreported
        return
    workspace.result_path.unlink(missing_ok=True)
    if record.unreported:  # It passed the brakes on the strength of that result, so no agent may start now.
        record.run = RunSection(status=RunStatus.STOPPED, reason="its finished run was for an earlier round")
        return
    record.run = _work(record, claim, workspace, item)
    if record.has_succeeded():
        files.write_json(workspace.result_path, stored.to_json(_Unreported(run=record.run)) | {"for": purpose})


def _work(record: Record, claim: Claim, workspace: Workspace, item: Item) -> RunSection:
    config = workspace.config
    provider, chosen = choosing.provider_for(config, record.provider or claim.terms.provider, record, item)
    if not provider.program():
        raise provider.missing()
    if record.is_read_only and not (provider.can_be_read_only and workspace.state.read_only):
        raise UsageError("a read-only task needs its own claim and checkout, and the provider claude")
    started, run_id = time.monotonic(), ids.new_id()
    directory = paths.RUNS.of(record.repo) / str(item.number) / f"{clock.now():%Y%m%dT%H%M%S}-{run_id}"
    if record.is_attached:  # It has no transcript, so it must not pass for the item's last run.
        directory = directory.with_name(f"attach-{directory.name}")

    related = context.for_reading(item, workspace) if record.is_read_only else context.gather(config, item)
    phase_texts = [text for phase in related.phases for text in (phase.title, *(p.text for p in phase.instructions()))]
    item.phases_speak_of_ci = any(map(inspection.speaks_of_ci, phase_texts))
    stored.write(directory / "thread.json", item)
    related.write(workspace.directory / "context")
    workspace.recover()
    services.clear(workspace)

    reach = Reach.for_item(workspace, provider, item, related.phases)
    supervisor = Supervisor(reach, claim)
    conversation = Conversation(supervisor, workspace, claim, provider, item, directory)
    conversation.attachments.fetch([post for each in (item, *related.phases) for post in each.all_posts()])
    with on_stop_signal(supervisor.ask_to_stop):
        do_task = _read_and_answer if record.is_read_only else _change
        if record.is_attached:
            do_task = takeover.hand_over
        result = do_task(conversation, record, item, related)
    conversation.add_totals(result)
    choices.add_to_result(chosen, conversation, record, result)
    if refused := reach.refused():
        result.refused_hosts = refused
    result.id, result.provider = run_id, provider.name
    result.thread = str(directory / "thread.json")
    result.seconds = round(time.monotonic() - started, 1)
    result.ended = times.iso(clock.now())
    return result


def _read_and_answer(conversation: Conversation, record: Record, item: Item, related: Related) -> RunSection:
    workspace = conversation.workspace
    result = conversation.say(prompt.build(conversation.config, record, item, related, workspace))
    if related.diff:
        result.diff = str(workspace.directory / "context" / "changes.diff")
    return result


def _change(conversation: Conversation, record: Record, item: Item, related: Related) -> RunSection:
    workspace = conversation.workspace
    with workspace.editing() as state:
        state.unsaved, state.inspected = True, None
    # From here on, `item` has only the causes that git could not deal with alone.
    item = item.copy()
    if follow_up.has_conflict(item.causes) and follow_up.merge_base(workspace):
        item.causes = [cause for cause in item.causes if cause.kind != CauseKind.CONFLICT]
    if interrupted := preparation.prepare(conversation):
        return interrupted

    task = prompt.build(conversation.config, record, item, related, workspace)
    if item.is_follow_up and not item.causes:
        summary = conversation.directory / "summary-0.md"
        files.write_text(summary, "Git merged the base branch in, with no need for an agent.")
        result = RunSection(status=RunStatus.SUCCESS, outcome=Outcome.COMPLETE, summary=str(summary))
    else:
        result = conversation.say(task)
    result = mending.until_sound(conversation, task, result)
    result = late_posts.catch_up(conversation, record, task, result)
    if related.strangers:
        result.notes = [*result.notes, related.note_on_strangers()]

    if note := workspace.state.set_up_note:
        result.notes = [note, *result.notes]
    if related.phases:
        result.phases = [f"{phase.repo}#{phase.number}" for phase in related.phases]
    if item.left_out:
        result.left_out = [f"{repo}#{number}" for repo, number in item.left_out]
    if follow_up.has_conflict(item.causes) and not follow_up.holds_base(workspace):
        result.concerns = ["The conflict with the base branch is not resolved."]
    return result
