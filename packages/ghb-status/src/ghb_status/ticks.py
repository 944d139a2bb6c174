"""Whether ticks still run, and succeed."""

from ghb_core import Json
from ghb_core.base import clock, times
from ghb_core.host import health

FAILURES_IN_A_ROW = 3
SERVED_LATELY = 3600  # Seconds before the last tick.


def last(patience: float = health.PATIENCE) -> Json:
    ends = {tool: health.read(tool) for tool in ("discover", "claim")}
    # ghb-claim also ends for records piped in, which says nothing of the schedule.
    at = ends["discover"].get("at")
    worst = max(ends.values(), key=lambda end: int(end.get("failures", 0)))
    failures, cause = worst.get("failures", 0), worst.get("problem")
    problem = None
    if not at:
        problem = "no tick has run on this host; run `handle-issues`, or schedule it with `ghb-doctor --crontab`"
    elif clock.age(at) > patience:
        problem = f"ticks have stopped: the last was {times.spoken(clock.age(at))} ago; run `ghb-doctor` to see why"
    elif failures >= FAILURES_IN_A_ROW:
        problem = f"the last {failures} ticks failed: {cause or 'see ghb.log, or run `ghb-doctor`'}"
    return {"state": "tick", "at": at, "failures": failures, "reason": cause, "problem": problem}


class Unserved:
    """Ticks may have other repositories, and another PATH, than the shell that asks."""

    def __init__(self) -> None:
        self.last = health.read("discover")

    def reason(self, item: Json) -> str | None:
        at = self.last.get("served", {}).get(f"{item['repo'].lower()} {item['opt_in']}")
        if not self.last or (at and clock.age(at) - clock.age(self.last["at"]) < SERVED_LATELY):
            return None
        when = f"for {times.spoken(clock.age(at))}" if at else "yet"
        return f"no tick on this host has looked for {item['opt_in']} in {item['repo']} {when}; run `ghb-doctor`"
