"""A failure that lasts is capped, holds up no more than it must, and reaches the owner once."""

import json
from datetime import UTC, datetime

import pytest
from harness import WORK, wait_for

pytestmark = pytest.mark.scenario


@pytest.fixture(autouse=True)
def notify(world):
    world.configure(notify="cat >> ~/told")


def told(world):
    path = world.host.home / "told"
    return [json.loads(line)["event"] for line in path.read_text().splitlines()] if path.exists() else []


def ticks(world, count):
    for _ in range(count):
        world.tick(check=False)


def writes_of_a_tick(world):
    world.github.reset_log()
    world.tick(check=False)
    return [entry for entry in world.github.log() if entry["write"]]


def test_a_setup_that_fails_alike_pauses_the_repository_until_its_base_moves(world):
    world.configure(setup="test -e mended || { echo 503 Service Unavailable; exit 1; }", jobs=2)
    numbers = world.seed(issues=[{"count": 6, "labels": ["claude"]}])

    world.tick(check=1)

    assert writes_of_a_tick(world) == []
    assert [(world.labels(n), world.comments(n)) for n in numbers] == [({"claude"}, [])] * 6
    assert told(world) == ["repo-paused"]
    assert "Service Unavailable" in world.run("ghb-status", "--check", check=1).stderr
    assert [row["repo"] for row in world.run("ghb-status").records if row["state"] == "paused"] == ["ann/app"]

    world.push("main", {"mended": ""})
    ticks(world, 2)

    assert all("ai-complete" in world.labels(n) for n in numbers)
    world.run("ghb-status", "--check")


def test_a_pull_request_that_cannot_be_marked_ready_parks_its_item_with_the_cause(world):
    n = world.add_issue()
    world.agent(WORK | {"message": "Which?\nghb-outcome: need-attention"})
    world.tick()
    world.api("DELETE", f"issues/{n}/labels/ai-need-attention")
    world.agent()
    world.github.add_fault("error", status=422, body="markPullRequestReadyForReview")

    ticks(world, 4)

    assert world.labels(n) == {"claude", "ai-need-attention"}
    assert "422" in world.comments(n)[-1]
    assert (len(world.agent_runs()), told(world)) == (2, ["parked", "parked"])
    assert writes_of_a_tick(world) == []


def test_a_token_that_cannot_write_labels_pauses_the_repository(world):
    world.seed(issues=[{"count": 3, "labels": ["claude"]}])
    world.github.add_fault("error", status=403, method="POST", path="/labels")

    world.tick(check=1)

    assert writes_of_a_tick(world) == []
    assert told(world) == ["repo-paused"]
    world.github.clear_faults()
    world.run("ghb-limit", "--clear", "ann/app")
    world.tick()
    assert len(world.pulls()) == 3


def test_an_item_that_cannot_be_claimed_is_paused_alone(world):
    stuck = world.add_issue()
    world.github.add_fault("error", status=422, method="POST", path=f"/issues/{stuck}/labels")
    ticks(world, 3)
    other = world.add_issue()

    world.tick()

    assert "ai-complete" in world.labels(other)
    assert told(world) == ["parked", "pr-ready"]
    assert f"ghb-limit --clear 'ann/app#{stuck}'" in world.run("ghb-status", "--check", check=1).stderr


def test_an_outage_between_the_comment_and_the_label_loses_no_event(world):
    n = world.add_issue()
    world.github.add_fault("error", method="POST", path="/issues/.*/labels", body="ai-complete")
    world.tick(check=1)
    world.github.clear_faults()
    ticks(world, 2)
    assert "ai-complete" in world.labels(n)
    assert told(world) == ["pr-ready"]


def test_an_event_that_notify_did_not_take_is_tried_again(world):
    world.configure(notify="test -e ~/up && cat >> ~/told")
    world.add_issue()
    world.tick()
    (world.host.home / "up").touch()
    ticks(world, 2)
    assert told(world) == ["pr-ready"]


@pytest.mark.parametrize("brake", ["hours", "pause"])
def test_a_finished_run_is_published_whatever_the_brakes_say(world, brake):
    n = world.add_issue()
    world.github.add_fault("error", method="POST", path="/pulls")
    world.tick(check=1)
    world.github.clear_faults()
    if brake == "hours":
        hour = (datetime.now(UTC).hour + 6) % 24
        world.configure(hours=f"{hour}:00-{hour}:01")
    else:
        pause = {"kind": "limit", "until": "2999-01-01T00:00:00Z", "reason": "No more"}
        (world.host.state / "pauses.json").write_text(json.dumps({"claude": pause}))

    world.tick("claude")

    assert "ai-complete" in world.labels(n)
    assert len(world.agent_runs()) == 1


def test_a_full_disk_blocks_the_host_until_there_is_room(world):
    n = world.add_issue()
    world.configure(min_free_space="900TB")
    ticks(world, 2)
    assert (told(world), world.labels(n)) == (["host-blocked"], {"claude"})
    assert "make room" in world.run("ghb-status", "--check", check=1).stderr

    world.configure(min_free_space="1MB")
    world.tick()

    assert "ai-complete" in world.labels(n)
    world.run("ghb-status", "--check")


# The disk seems to fill up as soon as the agent has written a file.
FILLING = """
import collections, os, shutil
usage = collections.namedtuple("usage", "free")
shutil.disk_usage = lambda path: usage(0 if os.path.exists(os.environ["FULL"]) else 1 << 40)
"""


def test_a_run_is_stopped_before_it_fills_the_disk(world, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(FILLING)
    n = world.add_issue()
    world.agent(WORK | {"run": [["touch", str(tmp_path / "full")]], "outcome": "hang"})
    [record] = world.tick(env={"PYTHONPATH": tmp_path, "FULL": tmp_path / "full"}).records
    assert (record["report"]["outcome"], record["salvage"]["pushed"]) == ("stopped", True)
    assert (told(world), world.labels(n)) == (["host-blocked"], {"claude"})


def test_an_item_is_parked_for_limits_even_if_its_note_cannot_be_posted(world):
    n = world.add_issue(labels=["auto-ai"])
    pauses = world.host.state / "pauses.json"
    pauses.parent.mkdir(parents=True)
    pauses.write_text(json.dumps({"claude": {"kind": "limit", "until": "2999-01-01T00:00:00Z", "reason": "No more"}}))
    world.github.add_fault("error", status=403, method="POST", path="/comments", count=1)
    world.tick()
    assert world.labels(n) == {"auto-ai", "ai-need-attention"}
    pauses.unlink()
    world.tick()
    assert "ai-complete" in world.labels(n)


def test_a_watched_pull_request_that_stays_unreadable_reaches_the_owner_once(world):
    world.configure(follow_up=["reviews"], attempts=2, limit_backoff="1s")
    world.add_issue()
    world.tick()
    world.github.add_fault("error", status=422, path="/pulls/2/reviews")
    other = world.add_issue()

    wait_for(lambda: world.tick(check=False) and "parked" in told(world), timeout=120)
    world.tick(check=False)

    assert told(world).count("parked") == 1
    assert "ai-complete" in world.labels(other)
    assert "could not look for follow-ups" in world.run("ghb-status", "--check", check=1).stderr
    world.github.clear_faults()
    world.tick()
    world.run("ghb-status", "--check")


def pause_for_setup(world, until):
    path = world.host.state / "troubles.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    trouble = {"step": "setup", "reason": "`setup` failed", "is_spent": True, "needs_person": True, "until": until}
    path.write_text(json.dumps({"ann/app": trouble}))
    return path


def test_a_finished_run_is_published_while_setup_keeps_its_repository_paused(world):
    n = world.add_issue()
    world.github.add_fault("error", method="POST", path="/pulls")
    world.tick(check=1)
    world.github.clear_faults()
    pause_for_setup(world, "2999-01-01T00:00:00Z")

    world.tick()

    assert "ai-complete" in world.labels(n)
    assert "ann/app is paused" in world.run("ghb-status", "--check", check=1).stderr


def test_a_dry_claim_takes_no_trial_asks_no_allowance_and_clears_no_litter(world):
    world.add_issue()
    (world.host.home / ".claude").mkdir(exist_ok=True)
    (world.host.home / ".claude/.credentials.json").write_text(json.dumps({"claudeAiOauth": {"accessToken": "dummy"}}))
    world.configure(providers={"claude": {"reserve": "20%"}})
    found = world.run("ghb-discover").records
    troubles = pause_for_setup(world, f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}")
    before = troubles.read_text()
    litter = world.host.state / "trash/old"
    litter.mkdir(parents=True)

    assert len(world.run("ghb-claim", "--dry-run", stdin=found).records) == 1
    world.configure(min_free_space="900TB")
    assert "make room" in world.run("ghb-claim", "--dry-run", stdin=found, check=1).stderr

    assert (troubles.read_text(), told(world), world.agent_log()) == (before, [], [])
    assert litter.exists()


def test_a_remedy_for_one_item_says_that_its_repository_is_still_paused(world):
    n = world.add_issue()
    pause_for_setup(world, "2999-01-01T00:00:00Z")
    for remedy in (["ghb-retry"], ["ghb-limit", "--clear"]):
        assert "ghb-limit --clear 'ann/app'" in world.run(*remedy, f"ann/app#{n}").stderr
    assert "ann/ap has no pause" in world.run("ghb-limit", "--clear", "ann/ap").stderr
    assert world.run("ghb-limit", "--clear", "ann/app").stderr == ""


def test_an_outage_that_outlasts_the_lease_uses_no_attempt(world):
    world.configure(lease="6s", attempts=1)
    n = world.add_issue()
    gate, waiting = world.gate()
    world.agent(WORK | {"run": [waiting]})
    tick = world.start("handle-issues")
    wait_for(world.agent_runs)
    for git in (False, True):
        world.github.add_fault("error", git=git)
    world.finish(tick, check=1, timeout=150)
    world.github.clear_faults()
    gate.touch()

    wait_for(lambda: world.tick(check=False) and told(world), timeout=90)

    assert told(world) == ["pr-ready"], world.comments(n)
