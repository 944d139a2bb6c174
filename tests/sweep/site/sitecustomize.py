"""Loaded into every ghb process of a sweep. It shortens each wait, and lets the sweep move the host's clocks on."""

import os
from datetime import timedelta

from ghb_core.base import clock
from ghb_core.github import client
from ghb_core.host.store import Store

DEADLINE = 2  # Seconds. A slow machine may miss it, which is one more failure that ghb must outlast.
SECONDS_PASSED = float(os.environ["SWEEP_SECONDS_PASSED"])
real_now, real_uptime, real_run = clock.now, clock.uptime, Store.run_with_remote

clock.now = lambda: real_now() + timedelta(seconds=SECONDS_PASSED)
clock.uptime = lambda: real_uptime() + SECONDS_PASSED
clock.FIRST_BACK_OFF = 0.001
client.REPLY_DEADLINE = DEADLINE
Store.run_with_remote = lambda *args, **options: real_run(*args, **options | {"timeout": DEADLINE})
