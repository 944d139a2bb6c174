"""Loaded into every ghb process of a chaos run: it gives the host its own wrong clocks.

CHAOS_SABOTAGE also removes a safeguard, to show that the checker notices. The product has no such switch.
"""

import datetime
import os
import time
from pathlib import Path

real_time, real_gettime, real_datetime = time.time, time.clock_gettime, datetime.datetime


def skew():
    return float(Path(os.environ["CHAOS_SKEW_FILE"]).read_text())


class Skewed(real_datetime):
    @classmethod
    def now(cls, tz=None):
        return cls.fromtimestamp(time.time(), tz)


time.time, datetime.datetime = lambda: real_time() + skew(), Skewed
time.clock_gettime = lambda clock: real_gettime(clock) + float(os.environ["CHAOS_UPTIME"])

if os.environ.get("CHAOS_SABOTAGE") == "fence":
    from ghb_core.host.claim import Claim
    from ghb_core.host.store import Store

    renew = Claim.advance
    Claim.advance = lambda self, *work: (
        Store(self.repo).run_with_remote("push", "origin", *work) if work else renew(self)
    )
elif os.environ.get("CHAOS_SABOTAGE") == "re-read":
    from ghb_core.model import eligibility

    eligibility.withdrawal = lambda *args: None
