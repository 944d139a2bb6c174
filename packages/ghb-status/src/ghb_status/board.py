"""The present, as records: each has a `state`."""

from ghb_core import Json
from ghb_core.agents import pauses
from ghb_core.base import clock
from ghb_core.base.errors import GhbError, UsageError
from ghb_core.config.schema import Config
from ghb_core.github.client import RefusedError, client
from ghb_core.host import lease
from ghb_core.model import labels

from . import local, remote, ticks
from .local import key

ORDER = ("running", "queued", "waiting", "skipped", "done", "paused", "kept", "tick", "unknown")
REMEMBERED = 7 * 86400  # Seconds for which, without GitHub, a parked item is taken to be still waiting.


def repositories(config: Config) -> list[str]:
    """Outside a clone and with no config, those that this host has worked in."""
    try:
        return config.repo_names()
    except UsageError:
        return local.worked_in()


def everything(config: Config, only: list[str]) -> list[Json]:
    discovery = remote.Discovery(only or repositories(config))
    live = local.live_claims()
    items = {key(record): record for record in map(local.running, live)}
    endings = {key(event): event for event in local.events() if event["event"] in ("parked", "pr-ready", "answered")}
    rest = [*local.kept(config, live), ticks.last()]
    paused = pauses.active(config)
    rest += [_paused(name, pause) for name, pause in paused.items()]
    listed, problems = discovery.result()
    elsewhere = {item["repo"] for item in listed if _is_held(item) and key(item) not in items}
    holders, more_problems = remote.holders(config, elsewhere)
    for item in listed:
        if key(item) in items:
            items[key(item)]["stage"] = _stage(item)
        else:
            items[key(item)] = _placed(item, holders.get(key(item)), endings.get(key(item), {}), paused)
    unserved = ticks.Unserved()
    for item in listed:
        if items[key(item)]["state"] == "queued" and "opt_in" in item:
            items[key(item)]["reason"] = unserved.reason(item) or items[key(item)]["reason"]
    if problems:
        answered = {item["repo"].lower() for item in listed}
        for name, event in endings.items():
            if event["event"] == "parked" and name[0] not in answered and clock.age(event["at"]) < REMEMBERED:
                items.setdefault(name, _named(event) | _waiting(event))
    found = [*items.values(), *rest, *({"state": "unknown", "reason": each} for each in problems + more_problems)]
    wanted = {repo.lower() for repo in only}
    found = [each for each in found if not wanted or "repo" not in each or each["repo"].lower() in wanted]
    return sorted(found, key=lambda record: ORDER.index(record["state"]))


def one(config: Config, repo: str, number: int) -> list[Json]:
    found = [each for each in everything(config, [repo]) if each.get("number", number) == number]
    if any(each["state"] in (*ORDER[:5], "unknown") for each in found):
        return found
    return [_unlisted(config, repo, number), *found]


def _unlisted(config: Config, repo: str, number: int) -> Json:

    try:
        issue = client().get(f"/repos/{repo}/issues/{number}")
    except RefusedError as error:
        if error.status not in (404, 410):
            raise
        raise GhbError(f"{repo} has no issue or pull request {number}; check the number") from None
    opt_ins = [*config.provider_names(), labels.AUTO]
    reason = f"it has no opt-in label; add one of {', '.join(opt_ins)}"
    if issue["state"] == "closed":
        reason = "it is closed; reopen it"
    elif set(opt_ins) & set(labels.names(issue["labels"])):
        reason = "GitHub does not list it under its label yet; the next tick looks again"
    item = {"repo": repo, "number": number, "title": issue["title"], "url": issue["html_url"]}
    return {"state": "skipped", **item, "reason": reason}


def _paused(name: str, pause: Json) -> Json:
    """Waiting mends a limit, but not these."""
    cure = {"auth": "log in again", "failing": "mend that"}.get(pause["kind"])
    remedy = f"; {cure}, then run `ghb-limit --clear {name}`" if cure else ""
    return {"state": "paused", "provider": name, **pause, "reason": f"{pause['reason']}{remedy}"}


def _is_held(item: Json) -> bool:
    return bool(item.get("lease", {}).get("state") == lease.HELD and "skipped" in item)


def _named(item: Json) -> Json:
    return {"state": None} | {name: item.get(name) for name in ("repo", "number", "title", "url", "provider")}


def _present(item: Json) -> list[str]:
    return [name.lower() for name in item.get("labels", [])]


def _stage(item: Json) -> str | None:
    return next((name.removeprefix("ai-") for name in labels.STAGES if name in _present(item)), None)


def _waiting(ending: Json) -> Json:
    if ending.get("event") != "parked":
        return {"state": "waiting", "since": None, "reason": "it was not parked by this host; see its last comment"}
    return {"state": "waiting", "since": ending["at"], "reason": ending.get("reason"), "comment": ending.get("comment")}


def _placed(item: Json, holder: lease.Terms | None, ending: Json, paused: dict[str, Json]) -> Json:
    """One of ghb-discover's records, for an item that no process on this host holds."""
    record, left = _named(item), item.get("lease", {}).get("state")
    is_ours = bool(holder and holder.host == lease.host_id())
    if holder and _is_held(item) and not (is_ours and holder.supervised):
        run = {"provider": holder.provider, "host": "this" if is_ours else holder.host[:8], "stage": _stage(item)}
        return record | {"state": "running", **run, "since": holder.started}
    if left == lease.LIMITED:
        return record | {"state": "queued", "reason": "every provider is limited; it goes on by itself"}
    if labels.NEED_ATTENTION in _present(item):
        return record | _waiting(ending)
    if labels.COMPLETE in _present(item):
        return record | {"state": "done", "pr": ending.get("pr")}
    for name, pause in paused.items():
        if item.get("skipped") == pauses.describe(name, pause) or (
            item.get("opt_in") == name and "skipped" not in item
        ):
            return record | {"state": "queued", "provider": name, "reason": f"it waits for the end of {name}'s pause"}
    if paused and item.get("skipped", "").startswith("no provider is"):
        return record | {"state": "queued", "reason": "it waits for the end of a pause"}
    if "skipped" in item:
        return record | {"state": "skipped", "reason": item["skipped"]}
    after = {lease.HELD: "its run died; the next tick takes it over", lease.FREE: "its last run did not finish"}
    return record | {"state": "queued", "reason": after.get(left)}
