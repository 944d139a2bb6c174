"""What is running, limited and free: from ghb's leases and pauses, or from another dispatcher's context."""

import re
from collections import Counter
from datetime import datetime
from typing import NamedTuple

from ghb_core import Json
from ghb_core.agents import pauses, providers
from ghb_core.base import clock, times
from ghb_core.base.errors import UsageError
from ghb_core.config.schema import Config
from ghb_core.host import leases
from ghb_core.host.claim import live_claims
from ghb_core.model.terms import Lease, Terms

from .body import NAME
from .context import Context
from .model import Flight, View
from .quota import until

_SUMS = ("total", "global")  # The last two lines of the slots, which name no adapter.


class _LiveLease(NamedTuple):
    number: int
    commit: str
    terms: Terms
    why: str  # Why it keeps others from the issue.


def view(config: Config, repo: str, overview: Json, all_leases: dict[int, Lease], given: Context, quota: str) -> View:
    now = clock.now()
    own_names = config.provider_names()
    given_names = [name for name in (*given.limits, *(given.slots or ())) if name not in ("github", *_SUMS)]
    known = _unique([*own_names, *given_names, *filter(None, [given.default])])
    default = given.default or config.recommend.default_adapter
    if default not in known:
        raise UsageError(f"recommend.default_adapter is '{default}'; use one of {', '.join(known)}")

    installed = [name for name in own_names if providers.get(config, name).program()]
    # A host that only ranks has no agent installed, so assume the usual ones.
    usable = installed or ["claude", "codex", *config.providers]
    if given_names:  # Another dispatcher is assumed to have only what it names, and claude and codex.
        usable = [name for name in usable if name in ("claude", "codex")]
    adapters = _unique([default, *given_names, *usable])

    limits = dict.fromkeys(installed, "AVAILABLE") | {"github": quota} | _paused(config, now) | given.limits
    live = _live_leases(config, repo, all_leases)
    slots = _slots(config, repo, adapters, live, given.slots)
    flights = [_flight(each, overview, now) for each in live]
    return View(default, adapters, known, limits, slots, flights, given.flights)


def _unique(names: list[str]) -> list[str]:
    return list(dict.fromkeys(names))


def _paused(config: Config, now: datetime) -> dict[str, str]:
    """The rate-limit line of each provider that is paused."""
    lines = {}
    for name, pause in pauses.active(config).items():
        end = pause.until
        lines[name] = f"RATE LIMITED until {end} (in {until(datetime.fromisoformat(end), now)})"
    return lines


def _live_leases(config: Config, repo: str, all_leases: dict[int, Lease]) -> list[_LiveLease]:
    live = []
    for number, found in all_leases.items():
        if why := leases.refusal(config, repo, number, found):
            live.append(_LiveLease(number, found.commit, found.terms, why.sentence))
    return live


def _slots(
    config: Config, repo: str, adapters: list[str], live: list[_LiveLease], given: dict[str, str] | None
) -> dict[str, str]:
    """USED/MAX on this host: for each adapter, then for this repository in total, then for all repositories."""
    held = [each for each in live if each.terms.is_held]
    used = Counter(each.terms.provider for each in held if leases.is_ours(repo, each.number, each.terms))
    sums = {
        "total": f"{used.total()}/{config.jobs}",
        "global": f"{used.total() + _runs_in_other_repos(repo)}/{config.jobs}",
    }
    if given is not None:
        given_adapters = {name: usage for name, usage in given.items() if name not in _SUMS}
        return given_adapters | {name: given.get(name, usage) for name, usage in sums.items()}
    shown = [name for name in config.provider_names() if name in adapters or used[name]]
    return {name: f"{used[name]}/{_jobs(config, name)}" for name in shown} | sums


def with_slots_for(current: View, config: Config, names: set[str]) -> View:
    """Add a line of slots for each named provider that lacks one. A label may pin one that only another host has."""
    slots = {name: usage for name, usage in current.slots.items() if name not in _SUMS}
    for name in sorted(names.intersection(config.provider_names())):
        slots.setdefault(name, f"0/{_jobs(config, name)}")
    return current._replace(slots=slots | {name: current.slots[name] for name in _SUMS})


def _jobs(config: Config, name: str) -> int:
    return min(config.jobs, providers.jobs(config, name))


def _runs_in_other_repos(repo: str) -> int:
    return sum(claim.repo != repo.lower() for claim in live_claims())


def _flight(live: _LiveLease, overview: Json, now: datetime) -> Flight:
    provider = live.terms.provider
    adapter = provider if re.fullmatch(NAME, provider) else ""
    return Flight(f"#{live.number}", adapter, live.why, heartbeat=_heartbeat(live.commit, overview, now))


def _heartbeat(commit: str, overview: Json, now: datetime) -> str:
    """How long ago a lease was renewed. Each renewal is a new commit, so that is the commit's age."""
    refs = overview["refs"]["nodes"] if overview["refs"] else []
    targets = [ref["target"] for ref in refs if ref and ref["target"]]
    date = next((target.get("committedDate") for target in targets if target["oid"] == commit), None)
    if not date:
        return "unknown"
    age = now - datetime.fromisoformat(date)
    return f"{times.spoken(max(0.0, age.total_seconds()))} ago"
