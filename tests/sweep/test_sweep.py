"""Whichever request fails, an item ends complete, or its owner is told once of a remedy that works."""

import json
import re
import shlex
from pathlib import Path

import pytest
from sweep.cases import LIVES

MOST_TICKS = 10
MOST_REQUESTS = 500
SECONDS_A_TICK = 3700  # More than `limit_backoff`, so that every wait is over by the next tick.
CALLS_FOR_A_PERSON = ("parked", "repo-paused", "host-blocked", "provider-paused")


class Night:
    """One item's ticks, an hour apart."""

    def __init__(self, world, number):
        self.world, self.number, self.ticks = world, number, 0
        self.told = world.host.home / "told"
        self.told.write_text("")
        world.configure(notify="cat >> ~/told")

    def tick(self):
        """Returns whether a fault struck."""
        before = len(self.world.github.log())
        self.ticks += 1
        self.run("handle-issues")
        return any(entry["fault"] for entry in self.world.github.log()[before:])

    def run(self, *argv):
        site = {"PYTHONPATH": Path(__file__).with_name("site"), "SWEEP_SECONDS_PASSED": self.ticks * SECONDS_A_TICK}
        return self.world.run(*argv, env=site, check=False, timeout=240)

    def calls(self):
        events = map(json.loads, self.told.read_text().splitlines())
        return [event for event in events if event["event"] in CALLS_FOR_A_PERSON]

    def has_label(self, name):
        return name in self.world.labels(self.number)

    def tick_until_settled(self):
        """Settled is complete with no more failing requests, or a new call for a person."""
        calls = len(self.calls())
        for _ in range(MOST_TICKS):
            was_struck = self.tick()
            if len(self.calls()) > calls or (self.has_label("ai-complete") and not was_struck):
                return
        pytest.fail(f"neither complete nor reported after {MOST_TICKS} ticks\n{self.ghb_log()}")

    def apply_remedy(self, call):
        """Do what the owner was told to do."""
        command = re.search(r"`((?:ghb-limit --clear|ghb-retry) [^`]+)`", call["reason"] or "")
        if command:
            assert self.has_label("ai-need-attention") or self.run("ghb-status", "--check").returncode == 1
            assert self.run(*shlex.split(command[1])).returncode == 0
        else:
            assert "remove" in self.world.comments(self.number)[-1].lower()
            self.world.api("DELETE", f"issues/{self.number}/labels/ai-need-attention")

    def ghb_log(self):
        return (self.world.host.state / "ghb.log").read_text()[-5000:]


def test_a_failed_request(world, case):
    number = LIVES[case.life](world)
    night = Night(world, number)
    world.github.reset_log()
    case.inject(world)

    night.tick_until_settled()

    assert any(entry["fault"] for entry in world.github.log()), "the request was never made"
    if night.calls():
        night.tick()
        assert len(night.calls()) == 1, night.calls()
        world.github.clear_faults()
        if not night.has_label("ai-complete"):
            night.apply_remedy(night.calls()[0])
        night.tick_until_settled()
        assert len(night.calls()) == 1, night.calls()
    else:
        assert world.leases() == [], night.ghb_log()

    assert world.labels(number) == {"claude", "ai-complete"}, night.ghb_log()
    [pull] = world.pulls()
    assert not pull["pull"]["draft"]
    assert world.show(pull["pull"]["head_sha"], f"fix-{number}.txt") == "fixed\n"
    comments = world.comments(number)
    assert len(comments) == len(set(comments))
    assert len(world.github.log()) <= MOST_REQUESTS
    assert "crashed" not in night.ghb_log()
