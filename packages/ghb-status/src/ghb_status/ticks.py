"""Whether ticks still run, and succeed."""

from ghb_core import Json
from ghb_core.agents import pauses
from ghb_core.base import clock, paths, times
from ghb_core.config.loading import load_config
from ghb_core.host import crashes, health, notify, troubles
from ghb_core.host.health import Health
from ghb_core.model.record import Record

FAILURES_IN_A_ROW = 3
SERVED_LATELY = 3600  # Seconds before the last tick.


def last(longest_silence: float = health.LONGEST_SILENCE) -> Json:
    # Only discovery shows that the schedule works. The other two also run for records that are piped in.
    discovery = health.read(paths.LAST_DISCOVER)
    tools = [discovery, health.read(paths.LAST_ROUTE), health.read(paths.LAST_CLAIM)]
    worst = max(tools, key=lambda tool: tool.failures)
    problem = _problem(discovery.at, worst, longest_silence)
    return {
        "state": "tick",
        "at": discovery.at,
        "failures": worst.failures,
        "reason": worst.problem,
        "problem": problem,
    }


def _problem(at: str | None, worst: Health, longest_silence: float) -> str | None:
    if at and clock.age(at) > longest_silence:
        return f"ticks have stopped: the last was {times.spoken(clock.age(at))} ago; run `ghb-doctor` to see why"
    if crashed := crashes.unmended():
        return crashed[0]
    if paused := troubles.pauses():
        return str(paused[0]["reason"])
    for pause in pauses.active(load_config()).values():
        if pause.kind.needs_person:
            return f"{pause.refusal().sentence}; {pause.remedy}"
    if not at:
        return "no tick has run on this host; run `handle-issues`, or schedule it with `ghb-doctor --crontab`"
    if worst.failures >= FAILURES_IN_A_ROW:
        return f"the last {worst.failures} ticks failed: {worst.problem or 'see ghb.log, or run `ghb-doctor`'}"
    return notify.problem()


class Unserved:
    """Finds the queued items that no tick looks for. Ticks may have other repositories and PATH than this shell."""

    def __init__(self) -> None:
        self.discovery = health.read(paths.LAST_DISCOVER)

    def reason(self, record: Record) -> str | None:
        if not self.discovery.at or not record.opt_in:
            return None
        served_at = self.discovery.served.get(f"{record.repo.lower()} {record.opt_in}")
        if served_at and clock.age(served_at) - clock.age(self.discovery.at) < SERVED_LATELY:
            return None
        when = f"for {times.spoken(clock.age(served_at))}" if served_at else "yet"
        return f"no tick on this host has looked for {record.opt_in} in {record.repo} {when}; run `ghb-doctor`"
