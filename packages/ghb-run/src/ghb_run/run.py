"""One item's run, from its checked thread to its result."""

import sys
import time

from ghb_core import Json
from ghb_core.agents import providers
from ghb_core.base import clock, files, ids, paths, times
from ghb_core.base.errors import GhbError, NeedsPersonError, UsageError
from ghb_core.config.schema import Config
from ghb_core.github import thread
from ghb_core.host.claim import Claim
from ghb_core.host.workspace import Workspace
from ghb_core.model import eligibility
from ghb_core.tool import records

from . import checks, context, following, prompt
from .context import Related
from .conversation import Conversation
from .supervisor import Supervisor


def run(record: Json, config: Config, *, dry_run: bool) -> Json | None:
    if dry_run:
        item = _checked_afresh(record, config)
        related = Related([], []) if records.is_read_only(record) else context.gather(config, item)
        sys.stderr.write(prompt.build(config, record, item, related))
        return None
    claim, workspace = Claim.of(record), Workspace.of(record, config)
    if not workspace.path.exists():
        raise GhbError("its workspace is gone; pipe the record through ghb-checkout again")
    # By hand, any time may have passed since the claim.
    item = claim.thread() if claim.terms.supervised else claim.thread() | _checked_afresh(record, config)
    task = [item["number"], item["round"], record.get("request", {}).get("key")]
    unreported = files.read_json(workspace.result_path)
    if unreported.get("for") == task and "run" in unreported:
        return {"provider": unreported["run"]["provider"], "run": unreported["run"] | {"replayed": True}}
    workspace.result_path.unlink(missing_ok=True)
    result = _work(record, config, claim, workspace, item)
    if result["status"] == "success":
        files.write_json(workspace.result_path, {"for": task, "run": result})
    return {"run": result}


def _checked_afresh(record: Json, config: Config) -> Json:

    item = thread.require(config, record)
    if records.is_read_only(record):
        return item
    if reason := (
        eligibility.request_doubt(item, record["request"])
        if "request" in record
        else eligibility.refusal(item, record.get("opt_in"), leased=True)
    ):
        raise NeedsPersonError(f"the agent was not started: {reason}")
    return item


def _work(record: Json, config: Config, claim: Claim, workspace: Workspace, item: Json) -> Json:
    provider = providers.get(config, record.get("provider") or claim.terms.provider)
    if not provider.program():
        raise provider.missing()
    if records.is_read_only(record) and not (provider.can_be_read_only and workspace.facts.get("read_only")):
        raise UsageError("a read-only task needs its own claim and checkout, and the provider claude")
    started, run_id = time.monotonic(), ids.new_id()
    directory = paths.RUNS.of(record["repo"]) / str(item["number"])
    directory /= f"{clock.now():%Y%m%dT%H%M%S}-{run_id}"
    files.write_json(directory / "thread.json", item)
    read_only = records.is_read_only(record)
    related = context.for_reading(item, workspace) if read_only else context.gather(config, item)
    related.write(workspace.directory / "context")
    workspace.recover()
    with Supervisor(workspace, claim) as supervisor:
        conversation = Conversation(supervisor, provider, item, directory)
        if read_only:
            result = conversation.say(prompt.build(config, record, item, related, workspace))
            result |= {"diff": str(workspace.directory / "context" / "changes.diff")} if related.diff else {}
        else:
            workspace.note(unsaved=True)
            result = _change(conversation, record, item, related)
    return {
        "id": run_id,
        "provider": provider.name,
        **conversation.totals(),
        **result,
        "thread": str(directory / "thread.json"),
        "seconds": round(time.monotonic() - started, 1),
        "ended": times.iso(clock.now()),
    }


def _change(conversation: Conversation, record: Json, item: Json, related: Related) -> Json:
    workspace, config, causes = conversation.workspace, conversation.config, item.get("causes", [])
    left = following.unresolved(workspace, causes)
    if interrupted := checks.set_up(conversation.supervisor, conversation.directory):
        return interrupted
    text = prompt.build(config, record, item | {"causes": left}, related, workspace)
    if item.get("is_follow_up") and not left:
        summary = conversation.directory / "summary-0.md"
        files.write_text(summary, "Git merged the base branch in, with no need for an agent.")
        result: Json = {"status": "success", "outcome": "complete", "summary": str(summary)}
    else:
        result = conversation.say(text)
    result = checks.until_verified(conversation, text, result)
    extras = {
        "phases": [f"{each['repo']}#{each['number']}" for each in related.phases],
        "left_out": [f"{repo}#{number}" for repo, number in item.get("left_out", [])],
        "concerns": following.concerns(workspace, left),
    }
    return result | {key: value for key, value in extras.items() if value}
