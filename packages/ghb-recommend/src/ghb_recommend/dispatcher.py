"""What is running, limited and free: from ghb's leases and pauses, or from another dispatcher's context."""

import re
from collections import Counter
from datetime import datetime

from ghb_core import Json
from ghb_core.agents import pauses, providers
from ghb_core.base import clock, files, times
from ghb_core.base.errors import UsageError
from ghb_core.config.schema import Config
from ghb_core.host import lease

from .body import NAME
from .context import Context
from .model import Flight, View
from .quota import until


def view(config: Config, repo: str, about: Json, leases: dict[int, lease.Lease], given: Context, quota: str) -> View:
    now, own = clock.now(), config.provider_names()
    default = given.default or config.recommend.default_adapter
    named = [name for name in (*given.limits, *(given.slots or ())) if name not in ("github", "total", "global")]
    known = list(dict.fromkeys([*own, *named, *filter(None, [given.default])]))
    if default not in known:
        raise UsageError(f"recommend.default_adapter is '{default}'; use one of {', '.join(known)}")
    here = [name for name in own if providers.get(config, name).program()]
    # A host that only ranks has no agent to go by.
    usable = here or ["claude", "codex", *config.providers]
    adapters = list(dict.fromkeys([default, *named, *(name for name in usable if not named or name in own[:2])]))
    limits = dict.fromkeys(here, "AVAILABLE") | {"github": quota}
    for name, pause in pauses.active(config).items():
        limits[name] = f"RATE LIMITED until {pause['until']} (in {until(datetime.fromisoformat(pause['until']), now)})"
    live = {key: (each, why) for key, each in leases.items() if (why := lease.obstacle(config, repo, key, each))}
    held = [each.terms for each, _ in live.values() if each.terms.state == lease.HELD]
    used = Counter(terms.provider for terms in held if terms.host == lease.host_id())
    slots = {name: f"{used[name]}/{_jobs(config, name)}" for name in own if name in adapters or used[name]}
    totals = {"total": f"{used.total()}/{config.jobs}", "global": f"{used.total() + _elsewhere(repo)}/{config.jobs}"}
    if given.slots is not None:
        slots = {name: usage for name, usage in given.slots.items() if name not in totals}
        totals = {name: given.slots.get(name, usage) for name, usage in totals.items()}
    flights = [_flight(key, each, why, about, now) for key, (each, why) in live.items()]
    return View(default, adapters, known, limits | given.limits, slots | totals, flights, given.flights)


def with_slots_for(seen: View, config: Config, names: set[str]) -> View:
    """An adapter that a label pins needs its line too, even if only another host has it."""
    missing = sorted(names.intersection(config.provider_names()) - seen.slots.keys())
    *adapters, total, overall = seen.slots.items()
    return seen._replace(
        slots=dict([*adapters, *((name, f"0/{_jobs(config, name)}") for name in missing), total, overall])
    )


def _jobs(config: Config, name: str) -> int:
    return min(config.jobs, config.provider(name).jobs or providers.kind_of(name).default_jobs or config.jobs)


def _elsewhere(repo: str) -> int:
    """This host's runs in other repositories. Probing the slots themselves could take one from a starting tick."""
    own = lease.local_file(repo, 0, "json").parent
    claims = (path for path in own.parents[2].glob("*/*/*/*.json") if path.parent != own)
    held = (path for path in claims if files.read_json(path).get("commit"))
    return sum(files.is_locked(path.with_suffix(".holder")) for path in held)


def _flight(key: int, found: lease.Lease, why: str, about: Json, now: datetime) -> Flight:
    """A renewal is a new commit, so the commit's date is the last heartbeat."""
    targets = (each["target"] for each in (about["refs"] or {"nodes": []})["nodes"] if each)
    date = next((each.get("committedDate") for each in targets if each and each["oid"] == found.commit), None)
    age = max(0.0, (now - datetime.fromisoformat(date)).total_seconds()) if date else None
    adapter = found.terms.provider if re.fullmatch(NAME, found.terms.provider) else ""
    return Flight(f"#{key}", adapter, why, heartbeat="unknown" if age is None else f"{times.spoken(age)} ago")
