"""The present, as records: each has a `state`."""

from ghb_core import Json
from ghb_core.agents import pauses
from ghb_core.base import clock
from ghb_core.base.errors import GhbError, UsageError
from ghb_core.base.times import DAY
from ghb_core.config.schema import Config
from ghb_core.github import items
from ghb_core.github.client import RefusedError
from ghb_core.host import leases, troubles
from ghb_core.host.claim import live_claims
from ghb_core.host.history import Event
from ghb_core.model import failures, labels
from ghb_core.model.failures import HOST
from ghb_core.model.item import IssueKey
from ghb_core.model.pause import Pause
from ghb_core.model.record import Record
from ghb_core.model.refusal import Skip
from ghb_core.model.terms import LeaseState, Terms

from . import local, remote, ticks
from .local import key

ORDER = ("running", "queued", "waiting", "skipped", "done", "paused", "kept", "tick", "unknown")
ITEM_STATES = ORDER[:5]
REMEMBERED = 7 * DAY  # How long, without GitHub, a parked item is taken to be still waiting.


def repositories(config: Config) -> list[str]:
    """The configured repositories. Outside a clone and with no config, those that this host has worked in."""
    try:
        return config.repo_names()
    except UsageError:
        return local.worked_in()


def everything(config: Config, only: list[str]) -> list[Json]:
    discovery = remote.Discovery(only or repositories(config))
    live, paused = live_claims(), pauses.active(config)
    rows = {key(row): row for row in map(local.running, live)}
    endings = local.last_endings()
    about_host = [*local.kept(config, live), ticks.last(), *map(_paused, paused.values())]
    about_host += [{"state": "paused", **pause} for pause in troubles.pauses()]

    listed, problems = discovery.result()
    held_elsewhere = {record.repo for record in listed if _is_held(record) and _key(record) not in rows}
    holders, more_problems = remote.holders(config, held_elsewhere)
    unserved = ticks.Unserved()
    for record in listed:
        name = _key(record)
        if name in rows:
            rows[name]["stage"] = _stage(record)
            continue
        rows[name] = _named(record.to_json()) | _placed(record, holders.get(name), endings.get(name, {}), paused)
        if refused := endings.get(name, {}).get("refused_hosts"):
            rows[name]["refused_hosts"] = refused
        if rows[name]["state"] == "queued":
            rows[name]["reason"] = unserved.reason(record) or _waits_for_trouble(record) or rows[name]["reason"]
    if problems:
        rows = _remembered_waiting(endings, {record.repo.lower() for record in listed}) | rows

    unknown = [{"state": "unknown", "reason": problem} for problem in problems + more_problems]
    wanted = {repo.lower() for repo in only}
    found = [*rows.values(), *about_host, *unknown]
    found = [row for row in found if not wanted or "repo" not in row or row["repo"].lower() in wanted]
    return sorted(found, key=lambda row: ORDER.index(row["state"]))


def one(config: Config, repo: str, number: int) -> list[Json]:
    found = [row for row in everything(config, [repo]) if row.get("number", number) == number]
    if any(row["state"] in (*ITEM_STATES, "unknown") for row in found):
        return found
    return [_unlisted(config, repo, number), *found]


def _waits_for_trouble(record: Record) -> str | None:
    current = troubles.read()
    for name in (HOST, failures.subject(record.repo), failures.subject(record.repo, record.number)):
        if name in current:
            trouble = current[name]
            return f"it waits for the end of the pause of {name}" if trouble.needs_person else trouble.reason
    return None


def _remembered_waiting(endings: dict[IssueKey, Json], answered: set[str]) -> dict[IssueKey, Json]:
    """What this host parked lately, in the repositories that GitHub did not answer for."""
    return {
        name: _named(event) | _waiting(event)
        for name, event in endings.items()
        if event["event"] == Event.PARKED and name[0] not in answered and clock.age(event["at"]) < REMEMBERED
    }


def _unlisted(config: Config, repo: str, number: int) -> Json:
    try:
        issue = items.listed(repo, number)
    except RefusedError as error:
        if error.status not in (404, 410):
            raise
        raise GhbError(f"{repo} has no issue or pull request {number}; check the number") from None
    opt_ins = [*config.provider_names(), labels.AUTO]
    reason = f"it has no opt-in label; add one of {', '.join(opt_ins)}, or comment `/ghb` on it"
    if issue["state"] == "closed":
        reason = "it is closed; reopen it"
    elif set(opt_ins) & set(labels.names(issue["labels"])):
        reason = "GitHub does not list it under its label yet; the next tick looks again"
    item = {"repo": repo, "number": number, "title": issue["title"], "url": issue["html_url"]}
    return {"state": "skipped", **item, "reason": reason}


def _paused(pause: Pause) -> Json:
    reason = f"{pause.reason}; {pause.remedy}" if pause.kind.needs_person else pause.reason
    return {"state": "paused", **pause._asdict(), "reason": reason}


def _key(record: Record) -> IssueKey:
    return record.repo.lower(), record.number


def _is_held(record: Record) -> bool:
    return record.lease_state == LeaseState.HELD and record.skip_code == Skip.LEASED


def _named(source: Json) -> Json:
    return {"state": None} | {name: source.get(name) for name in ("repo", "number", "title", "url", "provider")}


def _stage(record: Record) -> str | None:
    return next((name.removeprefix("ai-") for name in labels.STAGES if name in record.label_names), None)


def _waiting(ending: Json) -> Json:
    if ending.get("event") != Event.PARKED:
        return {"state": "waiting", "since": None, "reason": "it was not parked by this host; see its last comment"}
    return {"state": "waiting", "since": ending["at"], "reason": ending.get("reason"), "comment": ending.get("comment")}


def _placed(record: Record, holder: Terms | None, ending: Json, paused: dict[str, Pause]) -> Json:
    """The state of an item that ghb-discover listed, and that no process on this host holds."""
    if holder and record.lease and _is_held(record):
        is_ours = leases.is_ours(record.repo, record.lease.number or record.number, holder)
        # A supervised lease of this host that no process holds is a dead run.
        if not (is_ours and holder.supervised):
            run = {"provider": holder.provider, "host": "this" if is_ours else holder.host[:8], "stage": _stage(record)}
            return {"state": "running", **run, "since": holder.started}
    if record.lease_state == LeaseState.LIMITED:
        return {"state": "queued", "reason": "every provider is limited; it goes on by itself"}
    if record.commands:
        return _queued_or_skipped(record, paused)
    if labels.NEED_ATTENTION in record.label_names:
        return _waiting(ending)
    if labels.COMPLETE in record.label_names and record.skip_code != Skip.UNREADABLE:
        return {"state": "done", "pr": ending.get("pr")}
    return _queued_or_skipped(record, paused)


def _queued_or_skipped(record: Record, paused: dict[str, Pause]) -> Json:
    waits_for = record.opt_in if not record.is_skipped else None
    if record.skip_code == Skip.PAUSED:
        waits_for = next((name for name in paused if name in record.label_names), None)
    if waits_for in paused:
        return {"state": "queued", "provider": waits_for, "reason": f"it waits for the end of {waits_for}'s pause"}
    if paused and record.skip_code == Skip.NO_PROVIDER:
        return {"state": "queued", "reason": "it waits for the end of a pause"}
    if record.is_skipped:
        return {"state": "skipped", "reason": record.skipped}
    if record.lease_state == LeaseState.HELD:
        return {"state": "queued", "reason": "its run died; the next tick takes it over"}
    return {"state": "queued", "reason": "its last run did not finish" if record.lease else None}
