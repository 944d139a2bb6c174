"""What follows from a run: its outcome, and the terms that its lease is left with."""

from typing import NamedTuple

from ghb_core import Json
from ghb_core.config.schema import Config
from ghb_core.host.lease import FREE, Terms

COMPLETE, NEED_ATTENTION = FINAL = ("complete", "need-attention")
_STAGE_FAILED = {
    "claim": "No run was started",
    "checkout": "There is no workspace",
    "salvage": "The work is not pushed",
}


class Decision(NamedTuple):
    outcome: str  # One of FINAL, or: retry, continue, paused, stopped, lost.
    terms: Terms  # For a FINAL outcome, these count only if publishing it fails.
    cause: str = ""
    failed: bool = False


def decide(record: Json, terms: Terms, config: Config) -> Decision:
    run, error, salvage = record.get("run", {}), record.get("error"), record.get("salvage", {})
    status, limit = run.get("status"), record.get("limit", {})
    charged = terms._replace(state=FREE)
    refunded = charged._replace(attempts=max(0, terms.attempts - 1))

    def failure(cause: str) -> Decision:
        if terms.attempts < config.attempts:
            return Decision("retry", charged, cause, failed=True)
        return Decision(
            NEED_ATTENTION, charged, f"{cause} That was attempt {terms.attempts} of {config.attempts}.", True
        )

    if salvage.get("lost"):
        return Decision("lost", charged)
    if error:
        cause = _sentence(f"{_STAGE_FAILED.get(error['stage'], 'ghb could not go on')}: {error['message']}")
        # Another provider or host would start without the work that could not be saved.
        if error.get("retry") == "never" or (error["stage"] == "salvage" and limit.get("kind") == "limit"):
            return Decision(NEED_ATTENTION, charged, cause, failed=True)
        return Decision("retry", refunded, cause, failed=True) if error.get("retry") == "free" else failure(cause)
    if status == "success":
        passed = run.get("verify", {}).get("passed", True) and not salvage.get("concerns")
        return Decision(COMPLETE if run.get("outcome") == COMPLETE and passed else NEED_ATTENTION, refunded)
    cause = _cause(run)
    if status == "setup-failed" or salvage.get("concerns"):
        return Decision(NEED_ATTENTION, charged, cause, failed=True)
    if status == "stopped":
        return Decision("stopped", refunded, cause)
    if limit.get("kind") in ("limit", "auth"):
        return Decision("paused", refunded, f"{run.get('provider')} is paused until {limit.get('paused_until')}.")
    if limit.get("shared") and terms.continuations < config.continuations:  # Other items fail alike.
        return Decision("retry", refunded._replace(continuations=terms.continuations + 1), cause, failed=True)
    if status in ("timeout", "max-turns") and salvage.get("new_commits") and terms.continuations < config.continuations:
        return Decision("continue", charged._replace(attempts=0, continuations=terms.continuations + 1), cause)
    return failure(cause)


def _cause(run: Json) -> str:
    what = {
        "setup-failed": "`setup` failed, so the agent was not started",
        "max-turns": "The agent ran out of turns (`max_turns`)",
        "failed": f"The agent failed (exit status {run.get('exit')})",
    }.get(run["status"], "The agent was stopped")
    return _sentence(f"{what}: {run['reason']}" if run.get("reason") else what)


def _sentence(text: str) -> str:
    return text.rstrip(".") + "."
