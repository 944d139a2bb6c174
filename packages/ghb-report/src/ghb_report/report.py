"""Report one record: decide, publish, and keep the host's own account of it."""

from pathlib import Path

from ghb_core import Json
from ghb_core.base import files, log
from ghb_core.base.errors import GhbError, LeaseLostError
from ghb_core.base.text import one_line
from ghb_core.config.schema import Config
from ghb_core.host import history
from ghb_core.host.claim import Claim
from ghb_core.host.secrets import Secrets
from ghb_core.tool import records, stage

from .decision import FINAL, NEED_ATTENTION, Decision, decide
from .publication import Publication
from .summary import read


def report(record: Json, config: Config, *, dry_run: bool) -> Json | None:
    if "error" in record and "claim" not in record:
        return None
    claim = Claim.of(record)
    if "error" not in record:
        stage.needs(record, "run", "ghb-run")
        stage.needs(record, "salvage", "ghb-salvage")
    decision = decide(record, claim.terms, config)
    if dry_run:
        return {"report": {"outcome": decision.outcome, "pr": None}}
    if claim.read().get("next", True):
        claim.update(next=decision.terms._asdict())
    seen = record.get("run", {}).get("thread")
    publication = Publication(record, config, claim, decision, (seen and files.read_json(Path(seen))) or claim.thread())
    try:
        if decision.outcome != "lost":
            with claim.guarding():
                publication.publish()
    except LeaseLostError:
        publication.decision = Decision("lost", decision.terms)
    except GhbError as error:
        if decision.outcome != "paused":
            raise
        log.warn(f"{records.name(record)}: it is paused as planned, but its note failed: {error}")
    return {"report": _account(publication)}


def _account(done: Publication) -> Json:
    decision, record, run = done.decision, done.record, done.run
    result: Json = {"outcome": decision.outcome, "pr": done.pull and done.pull["url"], "comment": done.comment}
    reason = " ".join(filter(None, [decision.cause, *done.concerns]))
    if decision.failed and run.get("failure"):
        reason = f"{reason} {one_line(Secrets(done.config).redact(read(run['failure']))[-300:], 300)}".strip()
    say = log.warn if decision.failed and "error" not in record else log.info  # A failed stage has said so already.
    say(" ".join(filter(None, [f"{records.name(record)}: {decision.outcome}.", reason, result["pr"]])))
    if not done.is_repeat:
        item = {key: record.get(key) for key in ("repo", "number", "title", "url", "provider")}
        used = {key: run.get(key) for key in ("status", "seconds", "tokens", "cost", "transcript")}
        history.add("run", run=done.run_id, **item, **result, **used, reason=reason, failed=decision.failed)
        if decision.outcome in FINAL and not records.is_read_only(record):
            event = "parked" if decision.outcome == NEED_ATTENTION else "pr-ready" if done.pull else "answered"
            said = reason or one_line(Secrets(done.config).redact(done.summary.message), 300)
            history.add(event, **item, pr=result["pr"], comment=done.comment, reason=said)
    return result | ({"failed": True} if decision.failed else {})
