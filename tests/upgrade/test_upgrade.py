"""Today's executables finish what release 0.1.0 left behind, and share a queue with it."""

import time
from contextlib import suppress

import psutil
import pytest
from harness import WORK, wait_for

BRANCH = "feature/1-fix-it"
COMPLETE = {"claude", "ai-complete"}


def kill_all_of(world, tick):
    """End a tick and all that it started, as a power cut would. Stopping them first lets none of them clean up."""
    leader = psutil.Process(tick.pid)
    family = [leader, *leader.children(recursive=True)]
    for action in (psutil.Process.suspend, psutil.Process.kill):
        for process in family:
            with suppress(psutil.NoSuchProcess):
                action(process)
    world.finish(tick, check=False)


def assert_done_once(world, number):
    assert world.labels(number) == COMPLETE
    assert len(world.comments(number)) == 1
    assert len([ref for ref in world.refs() if ref.startswith(f"refs/heads/feature/{number}-")]) == 1


def is_stored(host, text):
    """Whether the old release has written this text into its notes on a workspace."""
    for path in host.state.glob("workspaces/**/*.json"):
        with suppress(FileNotFoundError):
            if text in path.read_text():
                return True
    return False


@pytest.mark.parametrize("sandboxed", [False, True])
def test_a_killed_run_goes_on_with_its_uncommitted_work_and_its_conversation(world, old_release, sandboxed):
    if sandboxed:
        world.sandbox()
    world.add_issue()
    _, waiting = world.gate()
    ready = world.agent_dir / "ready"
    drafting = {"times": 1, "write": {"draft.txt": "draft"}, "commit": None, "run": [["touch", str(ready)], waiting]}
    world.agent(WORK, [drafting])
    with old_release(world.host):
        tick = world.start("handle-issues")
        wait_for(ready.exists)
        conversation = world.agent_runs()[0]["id"]
        wait_for(lambda: is_stored(world.host, conversation))
        kill_all_of(world, tick)
    assert world.leases()
    assert f"refs/heads/{BRANCH}" not in world.refs()

    world.tick()

    _, resumed = world.agent_runs()
    assert resumed["argv"][resumed["argv"].index("--resume") + 1] == conversation
    assert world.show(BRANCH, "draft.txt") == "draft"
    assert_done_once(world, 1)
    assert (len(world.pulls()), world.leases()) == (1, [])


@pytest.mark.parametrize(
    "step",
    [
        {"path": "git-receive-pack", "skip": 1, "git": True},  # The first push takes the lease.
        {"path": "/comments$"},
    ],
    ids=["while pushing", "while commenting"],
)
def test_an_unreported_result_is_published_without_the_agent(world, old_release, step):
    world.add_issue()
    world.agent(WORK | {"message": "The old run's summary.\n\nghb-outcome: complete"})
    world.github.add_fault("delay", method="POST", seconds=1, count=1, **step)
    with old_release(world.host):
        tick = world.start("handle-issues")
        wait_for(lambda: any(entry["fault"] for entry in world.github.log()))
        kill_all_of(world, tick)
    wait_for(lambda: all(entry["duration"] for entry in world.github.log()))  # The request lands after its sender died.
    assert world.labels(1) == {"claude", "ai-in-progress"}

    world.tick()

    assert len(world.agent_runs()) == 1
    assert world.show(BRANCH, "fix-1.txt") == "fixed\n"
    assert "The old run's summary." in world.comments(1)[0]
    assert_done_once(world, 1)
    assert (len(world.pulls()), world.leases()) == (1, [])


def test_a_pause_holds_until_it_is_lifted_and_the_item_then_goes_on(world, old_release):
    world.add_issue()
    limited = {"write": {"half.txt": "half"}, "commit": None, "outcome": "limit", "resets_at": int(time.time()) + 7200}
    world.agent(WORK, [limited | {"times": 1}])
    with old_release(world.host):
        world.tick()
        [before] = world.run("ghb-limit", "--list").records

    [after] = world.run("ghb-limit", "--list").records
    assert after.items() >= before.items()
    assert world.tick().records == []
    assert len(world.agent_runs()) == 1

    world.run("ghb-limit", "--clear", "claude")
    world.tick()
    assert world.show(BRANCH, "half.txt") == "half"
    assert world.labels(1) == COMPLETE
    assert (len(world.agent_runs()), len(world.pulls())) == (2, 1)


def test_the_history_is_reported_and_a_parked_item_resumes(world, old_release):
    parked, done = world.add_issue(), world.add_issue()
    world.agent(WORK, [{"match": f"app#{parked}", "message": "1. Which colour?\nghb-outcome: need-attention"}])
    with old_release(world.host):
        world.tick()
        before = world.run("ghb-status", "--since", "12h").records
    assert "<!-- ghb {" in world.comments(parked)[0]

    after = world.run("ghb-status", "--since", "12h").records
    events = {(each["section"], each["number"]) for each in after if "event" in each}
    assert events == {("questions", parked), ("pull-requests", done)}
    for old, new in zip(before, after, strict=True):
        assert new.items() >= old.items()
    [waiting] = [each for each in world.run("ghb-status").records if each["state"] == "waiting"]
    assert (waiting["number"], waiting["reason"]) == (parked, "1. Which colour?")

    # The reply goes to a host with no state, which knows of the first round only from GitHub.
    world.api("POST", f"issues/{parked}/comments", {"body": "Blue."})
    world.api("DELETE", f"issues/{parked}/labels/ai-need-attention")
    world.agent({"write": {"blue.txt": "blue"}, "commit": "Paint it"})
    world.add_host().tick()

    [resumed] = world.agent_runs()[2:]
    assert resumed["prompt"].index("> 1. Which colour?") < resumed["prompt"].index("Blue.")
    assert "<!-- ghb {" not in resumed["prompt"]
    assert world.git("log", "--format=%s", f"main..{BRANCH}").splitlines() == ["Paint it", "Fix 1"]
    assert world.labels(parked) == COMPLETE
    assert [pull["pull"]["draft"] for pull in world.pulls()] == [False, False]


def test_an_old_and_a_new_host_respect_each_others_leases_and_share_the_queue(world, old_release):
    old, new = world.add_host(), world.host
    gate, waiting = world.gate()
    world.agent(WORK | {"run": [waiting]})
    for host in (old, new):
        host.configure(jobs=2)

    with old_release(old):
        # Each host takes one item. Without the labels, only the leases keep the other host and its free slot away.
        world.add_issue()
        old_tick = old.start("handle-issues")
        wait_for(lambda: len(world.agent_runs()) == 1)
        world.add_issue()
        new_tick = new.start("handle-issues")
        wait_for(lambda: len(world.agent_runs()) == 2)
        leases = {ref: world.refs()[ref] for ref in world.leases()}
        for number in (1, 2):
            world.api("DELETE", f"issues/{number}/labels/ai-in-progress")
        assert old.tick().records == new.tick().records == []
        assert len(leases) == 2
        assert world.refs().items() >= leases.items()
        gate.touch()
        assert [record["number"] for record in old.finish(old_tick).records] == [1]
        assert [record["number"] for record in new.finish(new_tick).records] == [2]

        # Then both race for the same items.
        world.seed(issues=[{"title": "Fix it", "labels": ["claude"], "count": 3}])
        for host, tick in [(host, host.start("handle-issues")) for host in (old, new)]:
            host.finish(tick)

    issues = [1, 2, 5, 6, 7]  # The first two pull requests took 3 and 4.
    for number in issues:
        assert_done_once(world, number)
    assert len(world.agent_runs()) == len(world.pulls()) == len(issues)
    assert not world.leases()
