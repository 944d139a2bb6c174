"""How long each kind of failure pauses a provider."""

import re
from contextlib import nullcontext
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

from ghb_core import Json
from ghb_core.agents import pauses, providers
from ghb_core.agents.interface import Provider
from ghb_core.base import clock, files, ids, log, times
from ghb_core.base.text import one_line
from ghb_core.config.schema import Config
from ghb_core.host import history
from ghb_core.host.secrets import Secrets
from ghb_core.tool import records, stage

if TYPE_CHECKING:
    from .failure import Failure

SHORT = 60  # Seconds: the first pause after a transient failure, and the margin on a printed reset time.
AFTER_PAST_RESET = 300
ITEMS_IN_A_ROW = 3
MAX_ITEMS = 200


def judge(record: Json, config: Config, *, dry_run: bool) -> Json:
    """The record's `limit`. `alarm` marks news that needs a person."""
    run = stage.needs(record, "run", "ghb-run")
    provider = providers.get(config, run.get("provider") or record.get("provider", ""))
    failure = None
    if run["status"] in ("failed", "stalled", "timeout"):
        from .failure import of_run  # Most runs succeed, and need none of this.

        failure = of_run(provider, run)
    limit: Json = {"kind": failure.kind if failure else "none", "retry_at": None}
    if failure and failure.reset:
        limit["retry_at"] = times.iso(failure.reset)
    if run.get("replayed") or not (failure or run.get("windows") or provider.name in pauses.stored()):
        return limit
    with nullcontext(pauses.stored()) if dry_run else files.editing(pauses.path()) as everyone:
        before = pauses.stored().get(provider.name, {})
        if run.get("id") and before.get("run") == run["id"]:  # Judging a run twice must not count it twice.
            entry = before
        else:
            entry = everyone[provider.name] = _updated(before, record, failure, config, clock.now())
    if failure and entry.get("run") == run.get("id") and "until" in entry:
        limit |= {"paused_until": entry["until"], "shared": entry["kind"] == "failing"}
        if not dry_run and entry is not before:
            limit["alarm"] = _tell(provider, before, entry)
    return limit


def _updated(before: Json, record: Json, failure: "Failure | None", config: Config, now: datetime) -> Json:
    from .reset import is_epoch

    run = record["run"]
    is_paused = before.get("until", "") > times.iso(now)
    windows = {  # Every tick reads these, so one in an unknown form would stop them all.
        name: each
        for name, each in run.get("windows", {}).items()
        if is_epoch(each.get("resets_at")) and isinstance(each.get("used"), int | float)
    }
    kept = {"windows": before.get("windows", {}) | windows}
    if not failure or (failure.kind == "none" and run["status"] == "timeout"):
        # A run that began before a pause says nothing about it, and one that was stopped says nothing at all.
        return before | kept if is_paused or run["status"] in ("stopped", "setup-failed") else kept
    signature = ids.digest(run["status"], re.sub(r"\S*\d\S*", "", failure.message[-300:]))
    items = before.get("items", []) if before.get("signature") == signature else []
    items = [*(name for name in items if name != records.name(record)), records.name(record)][-MAX_ITEMS:]
    transients = before.get("transients", 0) + 1 if failure.kind == "transient" else 0
    entry = kept | {"run": run.get("id"), "signature": signature, "items": items, "transients": transients}
    kind, seconds = failure.kind, config.limit_backoff
    if kind == "limit" and failure.reset:
        left = (failure.reset - now).total_seconds() + (1 if failure.is_exact else SHORT)
        seconds = left if left > 0 else min(AFTER_PAST_RESET, config.limit_backoff)
    elif kind == "transient":
        seconds = min(SHORT * 2 ** min(transients - 1, 10), config.limit_backoff)
    if kind in ("none", "transient") and len(items) >= ITEMS_IN_A_ROW:
        kind = "failing"
    until = times.iso(now + timedelta(seconds=seconds + 1))
    if is_paused and (kind == "none" or until < before["until"]):
        return entry | {key: before[key] for key in ("kind", "until", "reason")}
    return entry if kind == "none" else entry | {"kind": kind, "until": until, "reason": _reason(kind, failure, config)}


def _reason(kind: str, failure: "Failure", config: Config) -> str:

    said = one_line(Secrets(config).redact(failure.message)[-400:], 400) or "no message"
    return f"{ITEMS_IN_A_ROW} items in a row failed alike ({said})" if kind == "failing" else said


def _tell(provider: Provider, before: Json, entry: Json) -> bool:
    """The owner hears of each pause once, however many runs meet it."""
    kind, message = entry["kind"], pauses.describe(provider.name, entry)
    needs_person = kind in ("auth", "failing")
    is_news = before.get("kind") != kind or not (needs_person or before.get("until", "") > times.iso(clock.now()))
    if is_news and needs_person:
        remedy = f"{provider.login_hint}, then" if kind == "auth" else "when that is mended,"
        message = f"{message}. To go on at once, {remedy} `ghb-limit --clear {provider.name}`"
    (log.warn if is_news and needs_person else log.info)(message)
    if is_news and kind != "transient":
        event = "login-dead" if kind == "auth" else "provider-paused"
        history.add(event, provider=provider.name, kind=kind, until=entry["until"], reason=entry["reason"])
    return bool(is_news and needs_person)


def clear(config: Config, name: str, *, dry_run: bool) -> None:
    if name not in pauses.stored():
        providers.get(config, name)
    elif not dry_run:
        with files.editing(pauses.path()) as everyone:
            everyone.pop(name, None)
