"""Which providers may not start a run now. Only ghb-limit writes this file.

Each provider has: kind (limit, auth, transient or failing), until, reason, and what ghb-limit counts between runs.
"""

from datetime import UTC, datetime
from pathlib import Path

from ghb_core import Json
from ghb_core.base import clock, files, paths, times
from ghb_core.config.schema import Config


def path() -> Path:
    return paths.PAUSES.path


def stored() -> dict[str, Json]:
    return {name: entry for name, entry in files.read_json(path()).items() if isinstance(entry, dict)}


def active(config: Config) -> dict[str, Json]:
    """Each paused provider's kind, until and reason."""
    now, found = times.iso(clock.now()), {}
    for name, entry in stored().items():
        pauses = [pause for pause in (entry, *_reserved(config, name, entry)) if str(pause.get("until", "")) > now]
        if pauses:
            longest = max(pauses, key=lambda pause: str(pause["until"]))
            found[name] = {key: longest.get(key) for key in ("kind", "until", "reason")}
    return found


def _reserved(config: Config, name: str, entry: Json) -> list[Json]:
    reserve = config.provider(name).reserve
    return [
        {
            "kind": "reserve",
            "until": times.iso(datetime.fromtimestamp(window["resets_at"], UTC)),
            "reason": f"{max(0, 1 - window['used']):.0%} of its allowance is left, and `reserve` keeps {reserve:.0%}",
        }
        for window in entry.get("windows", {}).values()
        if reserve and round(1 - window["used"], 6) < reserve
    ]


def describe(name: str, pause: Json) -> str:
    return f"{name} is paused until {pause['until']}: {pause['reason']}"


def is_on_trial(name: str) -> bool:
    """After a dead login or a run of failures, one item tries before the rest."""
    return stored().get(name, {}).get("kind") in ("auth", "failing")
