"""What this host did in a span of time, as records: each has a `section`."""

from collections import defaultdict
from datetime import timedelta

from ghb_core import Json
from ghb_core.base import clock, times
from ghb_core.host.history import Event

from . import local

SECTIONS = {
    Event.PR_READY: "pull-requests",
    Event.ANSWERED: "answers",
    Event.PARKED: "questions",
    Event.GAVE_UP: "failures",
    Event.KEPT: "failures",
    Event.LOGIN_DEAD: "limits",
    Event.PROVIDER_PAUSED: "limits",
    Event.REPO_PAUSED: "limits",
    Event.HOST_BLOCKED: "limits",
    Event.ALL_LIMITED: "limits",
}


def report(seconds: float, only: list[str]) -> list[Json]:
    start, wanted = times.iso(clock.now() - timedelta(seconds=seconds)), {repo.lower() for repo in only}
    events = [
        event
        for event in local.events()
        if event["at"] >= start and (not wanted or not event.get("repo") or event["repo"].lower() in wanted)
    ]
    found: list[Json] = []
    last_runs = {}
    for event in events:
        section = SECTIONS.get(event["event"])
        if event["event"] == Event.RUN:
            last_runs[local.key(event)] = event
            section = "failures" if event.get("failed") else None
            if section:  # It gives the same cause as the note that its work was kept.
                found = [each for each in found if (each["event"], local.key(each)) != (Event.KEPT, local.key(event))]
        elif event["event"] == Event.PARKED and last_runs.get(local.key(event), {}).get("failed"):
            section = None  # Its run is among the failures.
        if section:
            found.append({"section": section, **event})
    runs = [event for event in events if event["event"] == Event.RUN and event.get("status")]
    return [*found, *_usage(runs, "provider"), *_usage(runs, "repo")]


def _usage(runs: list[Json], by: str) -> list[Json]:
    groups = defaultdict(list)
    for run in runs:
        groups[str(run.get(by)).lower()].append(run)
    return [{"section": f"by-{by}", by: name, **_totals(group)} for name, group in sorted(groups.items())]


def _totals(runs: list[Json]) -> Json:
    """Only some CLIs report a cost, so `unpriced` counts the runs that it leaves out."""
    costs = [run["cost"] for run in runs if run.get("cost") is not None]
    kinds = ("input", "cached", "output")
    return {
        "runs": len(runs),
        "seconds": round(sum(run.get("seconds") or 0 for run in runs), 1),
        "tokens": {kind: sum((run.get("tokens") or {}).get(kind, 0) for run in runs) for kind in kinds},
        "cost": round(sum(costs), 6) if costs else None,
        "unpriced": len(runs) - len(costs),
    }
