"""Damaged files, odd records and bugs stop nothing else, and never pass in silence."""

import os

import pytest
from harness import WORK

ITEM = {"repo": "ann/app", "number": 1}
# A bug for one item in one tool, put into every Python process of a tick.
BUG = """
import sys
if sys.argv and sys.orig_argv[1].endswith("ghb-route"):
    from ghb_route.router import Router
    sound = Router.route
    Router.route = lambda self, record: 1 / 0 if record.number == 1 else sound(self, record)
"""


def test_a_crash_is_logged_and_counted_and_the_other_records_go_on(world, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(BUG)
    first, second = world.add_issue(), world.add_issue()
    log = world.host.state / "ghb.log"

    result = world.tick(env={"PYTHONPATH": tmp_path}, check=1)

    assert str(log) in result.stderr
    assert "Traceback" in log.read_text()
    assert (world.labels(first), world.labels(second)) == ({"claude"}, {"claude", "ai-complete"})
    assert "ZeroDivisionError" in world.run("ghb-status", "--check", check=1).stderr
    world.run("ghb-route")
    world.run("ghb-status", "--check")


@pytest.mark.parametrize("damage", ['{"claude": "1"}', '{"claude": {"until": 5, "windows": [1]}, "failures": "x"}'])
def test_a_state_file_of_the_wrong_shape_is_made_anew(world, damage):
    world.host.state.mkdir(parents=True)
    for name in ("route.json", "pauses.json", "last-discover.json", "last-claim.json"):
        (world.host.state / name).write_text(damage)
    n = world.add_issue(labels=["auto-ai"])
    world.tick()
    assert "ai-complete" in world.labels(n)


def test_a_bad_record_gets_one_message_and_the_next_goes_on(world):
    good = ITEM | {"provider": "CLAUDE", "skipped": None, "run": {"status": "success"}}
    result = world.run("ghb-limit", stdin=[good | {"run": {"status": "failed", "ended": "yesterday"}}, good], check=1)
    assert len(result.stderr.splitlines()) == 1
    assert [record["limit"]["kind"] for record in result.records] == ["none"]


def by_hand(world, *tools):
    found = [ITEM]
    for tool in tools:
        found = world.run(tool, stdin=found).records
    return found


def test_a_dry_run_of_the_report_gives_the_real_outcome(world):
    world.add_issue()
    world.agent({})
    salvaged = by_hand(world, "ghb-claim", "ghb-checkout", "ghb-run", "ghb-salvage")
    outcomes = [
        world.run("ghb-report", *dry, "--jq=.report.outcome", stdin=salvaged).stdout for dry in (["--dry-run"], [])
    ]
    assert outcomes == ["need-attention\n"] * 2


def test_a_claim_counts_only_for_its_own_item(world):
    world.add_issue()
    [claimed] = by_hand(world, "ghb-claim")
    result = world.run("ghb-checkout", stdin=[claimed | {"number": world.add_issue()}], check=2)
    assert "claim is for ann/app#1" in result.stderr


@pytest.mark.scenario
def test_a_run_by_hand_gets_its_whole_timeout(world):
    world.add_issue()
    world.configure(timeout="4s")
    world.agent(WORK | {"outcome": "hang"})
    [record] = by_hand(world, "ghb-claim", "ghb-checkout", "ghb-run")
    assert record["run"]["status"] == "timeout"


def test_a_tick_works_without_its_cache_directory_and_stays_free(world):
    world.host.cache.parent.write_text("A file is in the way.")
    n = world.add_issue()
    world.tick()
    assert "ai-complete" in world.labels(n)
    world.tick()
    world.github.reset_log()
    assert world.tick().stderr == ""
    assert sum(entry["cost"] for entry in world.github.log()) == 0


def test_the_sweep_leaves_nothing_of_an_old_item(world):
    world.add_issue()
    world.tick()
    places = [world.host.state / name for name in ("claims", "runs", "leases", "throttle")] + [world.host.cache]
    old = [path for place in places for path in place.rglob("*")]
    for path in (*old, world.host.state / "swept"):
        os.utime(path, (0, 0))
    world.run("ghb-claim", "--", "true")
    assert [path for path in old if path.is_file()] == []
