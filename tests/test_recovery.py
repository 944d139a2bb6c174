"""Each item once and nothing lost: signals, crashes, rivals and a flaky GitHub."""

import os
import signal
import time
from pathlib import Path

import psutil
import pytest
from harness import WORK, wait_for

pytestmark = pytest.mark.scenario
BRANCH = "feature/1-fix-it"


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def family(tick):
    return [psutil.Process(tick.pid), *psutil.Process(tick.pid).children(recursive=True)]


def send(processes, number):
    for process in processes:
        if is_alive(process.pid):
            try:
                process.send_signal(number)
            except psutil.NoSuchProcess:
                continue


def start_working(world, host=None, **issue):
    """A tick whose agent has written draft.txt and waits. Later runs do the usual work."""
    world.add_issue(**issue)
    gate, waiting = world.gate()
    ready = world.agent_dir / "ready"
    first = {"times": 1, "write": {"draft.txt": "draft"}, "commit": None, "run": [["touch", str(ready)], waiting]}
    world.agent(WORK, [first])
    tick = (host or world.host).start("handle-issues")
    wait_for(ready.exists)
    return tick, gate


def assert_done_once(world, runs):
    assert world.labels(1) == {"claude", "ai-complete"}
    assert (len(world.agent_runs()), len(world.pulls()), len(world.comments(1))) == (runs, 1, 1)
    assert not world.leases()


@pytest.mark.parametrize(
    ("number", "kill"),
    [(signal.SIGTERM, os.kill), (signal.SIGINT, os.killpg), (signal.SIGHUP, os.killpg), (signal.SIGINT, os.kill)],
)
def test_a_signal_stops_the_agent_saves_its_work_and_releases(world, number, kill):
    world.configure(attempts=1)
    tick, _ = start_working(world)

    kill(tick.pid, number)
    world.finish(tick)

    assert world.show(BRANCH, "draft.txt") == "draft"
    assert world.labels(1) == {"claude"}
    world.add_host().tick()
    assert_done_once(world, runs=2)


@pytest.mark.parametrize("sandboxed", [False, True])
@pytest.mark.parametrize("victim", ["ghb-claim", "ghb-run", "ghb-"])
def test_after_kill_9_no_agent_runs_on_and_the_next_tick_has_the_work(world, victim, sandboxed):
    if sandboxed:
        world.sandbox()
    tick, _ = start_working(world)
    everyone = family(tick)
    agents = [each for each in everyone if any(word.endswith("/claude") for word in each.cmdline())]

    send([each for each in everyone if Path([*each.cmdline(), "", ""][1]).name.startswith(victim)], signal.SIGKILL)
    world.finish(tick, check=False)

    if sandboxed or victim != "ghb-":  # With neither a sandbox nor a survivor, only the next tick can end it.
        wait_for(lambda: not any(is_alive(each.pid) for each in agents))
    world.tick()
    assert not any(is_alive(each.pid) for each in agents)
    assert world.show(BRANCH, "draft.txt") == "draft"
    assert_done_once(world, runs=2)


def test_a_live_holder_is_never_displaced_and_a_removed_label_starts_nothing(world):
    other = world.add_host()
    world.configure(lease="6s")
    tick, gate = start_working(world)
    world.api("DELETE", "issues/1/labels/ai-in-progress")

    until = time.monotonic() + 8
    while time.monotonic() < until:
        assert other.tick().records == world.tick().records == []
    gate.touch()
    world.finish(tick)

    assert_done_once(world, runs=1)


def test_a_paused_holder_that_was_replaced_publishes_nothing_and_keeps_its_work(world):
    other = world.add_host()
    world.configure(lease="4s")
    tick, gate = start_working(world)
    paused = family(tick)
    send(paused, signal.SIGSTOP)
    second_gate, waiting = world.gate()
    world.agent(WORK | {"run": [waiting]})

    other.tick()
    time.sleep(4.1)
    successor = other.start("handle-issues")
    wait_for(lambda: len(world.agent_runs()) == 2)
    gate.touch()
    send(paused, signal.SIGCONT)
    result = world.finish(tick)

    [record] = result.records
    assert record["report"]["outcome"] == "lost"
    assert record["workspace"]["path"] in result.stderr
    assert Path(record["workspace"]["path"], "draft.txt").exists()
    assert world.labels(1) == {"claude", "ai-in-progress"}
    assert f"refs/heads/{BRANCH}" not in world.refs()
    second_gate.touch()
    other.finish(successor)
    assert_done_once(world, runs=2)


def test_with_reclaim_off_recovery_is_the_owners(world):
    world.configure(reclaim=False)
    tick, _ = start_working(world)
    send(family(tick), signal.SIGKILL)
    world.finish(tick, check=False)

    assert world.tick().records == []
    assert "--release" in world.run("ghb-discover", "--explain").records[0]["skipped"]
    world.run("ghb-claim", "--release", "--force", stdin=[{"repo": "ann/app", "number": 1}])
    world.tick()
    assert_done_once(world, runs=2)


def test_an_item_that_keeps_killing_its_host_is_parked_with_its_work(world):
    world.configure(attempts=1)
    tick, _ = start_working(world)
    send(family(tick), signal.SIGKILL)
    world.finish(tick, check=False)

    world.tick(check=1)

    assert len(world.agent_runs()) == 1
    assert world.labels(1) == {"claude", "ai-need-attention"}
    assert world.show(BRANCH, "draft.txt") == "draft"


@pytest.mark.parametrize(
    "step",
    [
        {"method": "POST", "path": "git-receive-pack", "skip": 1, "git": True},
        {"method": "POST", "path": "/pulls$"},
        {"method": "POST", "path": "/comments$"},
        {"method": "POST", "path": "/labels$", "body": "labels.*ai-complete"},
        {"method": "DELETE", "path": "ai-in-progress"},
    ],
    ids=lambda step: step["path"],
)
def test_a_crash_at_any_step_of_publishing_is_finished_without_the_agent(world, step):
    world.add_issue()
    world.github.add_fault("delay", seconds=0.5, count=1, **step)
    tick = world.start("handle-issues")
    wait_for(lambda: any(entry["fault"] for entry in world.github.log()))
    send(family(tick), signal.SIGKILL)
    world.finish(tick, check=False)
    wait_for(lambda: all(entry["duration"] for entry in world.github.log()))  # The request lands after its sender died.

    world.tick()

    assert_done_once(world, runs=1)
    assert not list(world.host.state.glob("workspaces/*/*/*/*"))


@pytest.mark.parametrize(
    ("cancel", "left"),
    [
        (("PATCH", "issues/1", {"state": "closed"}), {"auto-ai", "claude"}),
        (("DELETE", "issues/1/labels/auto-ai"), set()),
        (("POST", "issues/1/labels", {"labels": ["ai-need-attention"]}), {"auto-ai", "claude", "ai-need-attention"}),
    ],
)
def test_a_cancel_stops_the_agent_and_saves_its_work(world, cancel, left):
    world.configure(lease="6s")
    tick, _ = start_working(world, labels=["auto-ai"])

    world.api(*cancel)
    world.finish(tick)

    assert world.show(BRANCH, "draft.txt") == "draft"
    assert (world.labels(1), world.comments(1), world.leases()) == (left, [], [])


def test_a_persons_push_during_the_run_is_merged(world):
    tick, gate = start_working(world)
    theirs = world.push(BRANCH, {"theirs.txt": "t"})
    gate.touch()
    world.finish(tick)
    assert theirs in world.git("rev-list", BRANCH)
    assert world.show(BRANCH, "draft.txt") == "draft"
    assert_done_once(world, runs=1)


def test_a_conflicting_push_sends_the_work_to_a_side_branch(world):
    tick, gate = start_working(world)
    theirs = world.push(BRANCH, {"draft.txt": "theirs"})
    gate.touch()
    world.finish(tick)
    [side] = [ref.removeprefix("refs/heads/") for ref in world.refs() if "conflict" in ref]
    assert (world.refs()[f"refs/heads/{BRANCH}"], world.show(side, "draft.txt")) == (theirs, "draft")
    assert side in world.comments(1)[0]
    assert "ai-need-attention" in world.labels(1)


@pytest.mark.parametrize("kind", ["error", "drop_after"])
def test_every_kind_of_request_may_fail_once(world, kind):
    world.add_issue()
    for path in ("/pulls$", "/comments$", "issues/1/labels$", "/graphql", "git-receive-pack$", "git-upload-pack$"):
        world.github.add_fault(kind, method="POST", path=path, git=path.startswith("git"), count=1)
    world.github.add_fault(kind, method="POST", path="git-receive-pack$", git=True, skip=1, count=1)
    world.github.add_fault(kind, method="DELETE", count=1)
    world.github.add_fault("secondary_limit", path="/issues\\?", seconds=1, count=1)
    world.tick()
    assert sum(bool(entry["fault"]) for entry in world.github.log()) >= 8
    assert_done_once(world, runs=1)


def test_a_spent_quota_delays_the_report_at_no_cost_in_attempts_or_tokens(world):
    world.configure(attempts=1)
    tick, gate = start_working(world)
    world.github.add_fault("quota", path="/graphql", seconds=600, count=1)
    gate.touch()
    assert "rate limit" in world.finish(tick, check=1).stderr
    assert world.add_host().tick(check=False).records == []

    world.github.configure(advance_clock=700)
    for path in world.host.state.glob("throttle/*.json"):
        path.unlink()
    world.tick()

    assert_done_once(world, runs=1)


def test_stale_reads_do_not_run_a_finished_item_again(world):
    world.add_issue()
    world.github.add_fault("stale", user="bob")
    world.tick()
    other = world.add_host()
    other.configure(trusted="ann")
    other.tick(env={"GH_TOKEN": "t-bob"}, check=False)
    assert_done_once(world, runs=1)


def test_an_unreachable_repository_does_not_hold_up_the_others(world):
    world.add_issue()
    world.seed("ann/slow")
    world.configure(repos=["ann/slow", "ann/app"])
    world.github.add_fault("delay", path="ann/slow", seconds=18)
    tick = world.start("handle-issues")
    wait_for(lambda: "ai-complete" in world.labels(1))
    assert tick.poll() is None


def test_old_workspaces_and_transcripts_go_but_unpushed_work_never(world):
    world.seed(issues=[{"labels": ["claude"], "count": 2}])
    world.agent(WORK | {"message": "Which?\nghb-outcome: need-attention"})
    records = sorted(world.tick().records, key=lambda record: record["number"])
    clean, edited = (Path(record["workspace"]["path"]) for record in records)
    transcript = Path(records[0]["run"]["transcript"])
    (edited / "by-hand.txt").write_text("mine")
    long_ago = time.time() - 40 * 86400
    for path in (clean.parent, edited.parent, transcript.parent, world.host.state / "swept"):
        os.utime(path, (long_ago, long_ago))

    world.add_issue()
    world.tick()

    assert (clean.exists(), edited.exists(), transcript.exists()) == (False, True, False)


def test_below_the_free_space_floor_nothing_starts(world):
    world.add_issue()
    world.configure(min_free_space="9999TB")
    assert "min_free_space" in world.tick(check=1).stderr
    assert (world.labels(1), world.leases()) == ({"claude"}, [])


@pytest.mark.parametrize("junk", [b"", b'{"trunc', b"\xff\x00", b"[]"])
def test_corrupt_files_heal_themselves(world, junk):
    world.configure(trusted="ann")
    world.add_issue(labels=["auto-ai"])
    world.agent({"run": [["sh", "-c", "echo x > .git/../kept"]], "outcome": "error"})
    world.tick(check=1)
    caches = [path for path in world.host.cache.rglob("*") if path.is_file()]
    for path in (*caches, *world.host.state.rglob("*.json")):
        path.write_bytes(junk)

    world.agent()
    world.tick()

    assert "ai-complete" in world.labels(1)
    assert world.show(BRANCH, "kept") == "x\n"


def test_a_conflict_is_still_told_when_a_later_tick_reports(world):
    tick, gate = start_working(world)
    world.push(BRANCH, {"draft.txt": "theirs"})
    world.github.add_fault("error", count=1, status=401, method="POST", path="/pulls$")
    gate.touch()
    world.finish(tick, check=False)

    world.tick(check=False)

    assert world.labels(1) == {"claude", "ai-need-attention"}
    assert "side branch `ghb/conflict-1-" in world.comments(1)[0]


def test_a_replayed_run_on_a_pull_request_still_counts_as_a_change(world):
    world.add_issue(pull={"head": "topic"})
    world.github.add_fault("error", count=1, status=401, method="POST", path="/graphql", skip=2)
    world.tick(check=False)
    assert not world.comments(1)
    world.tick()
    assert (world.labels(1), len(world.agent_runs())) == ({"claude", "ai-complete"}, 1)


def test_a_kill_inside_ghbs_own_commit_leaves_no_lock(world):
    world.add_issue()
    mark = world.agent_dir / "adding"
    slow = f"git config filter.slow.clean '[ -e {mark} ] || {{ touch {mark}; sleep 60; }}; cat'"
    world.agent({"write": {".gitattributes": "*.txt filter=slow", "a.txt": "a"}, "run": [["sh", "-c", slow]]})
    tick = world.start("handle-issues")
    wait_for(mark.exists)
    send(family(tick), signal.SIGKILL)
    world.finish(tick, check=False)

    world.tick()

    assert_done_once(world, runs=2)  # The work was not yet inspected, so its conversation goes on.


def test_files_that_a_power_cut_emptied_heal(world):
    tick, _ = start_working(world)
    send(family(tick), signal.SIGKILL)
    world.finish(tick, check=False)
    for place in ("stores/*/*/*/HEAD", "stores/*/*/*/refs/heads/main", "workspaces/*/*/*/*/work/.git/index"):
        [path] = world.host.state.glob(place)
        path.write_bytes(b"")

    world.tick()

    assert world.show(BRANCH, "draft.txt") == "draft"
    assert_done_once(world, runs=2)


def test_a_holder_that_is_replaced_while_it_waits_to_retry_posts_nothing(world):
    other = world.add_host()
    world.configure(lease="4s")
    world.add_issue()
    world.github.add_fault("secondary_limit", method="POST", path="/comments$", seconds=3, count=1)
    tick = world.start("handle-issues")
    wait_for(lambda: any("secondary" in path.read_text() for path in world.host.state.glob("throttle/*.json")))
    time.sleep(0.2)
    send(paused := family(tick), signal.SIGSTOP)
    try:
        wait_for(lambda: other.tick().records)
    finally:
        send(paused, signal.SIGCONT)
    world.finish(tick, check=False)
    assert_done_once(world, runs=2)


def test_an_idle_host_clears_old_workspaces(world):
    world.add_issue()
    world.agent(WORK | {"message": "Which?\nghb-outcome: need-attention"})
    workspace = Path(world.tick().records[0]["workspace"]["path"])
    for path in (workspace.parent, world.host.state / "swept"):
        os.utime(path, (0, 0))
    assert world.tick().records == []
    assert not workspace.exists()


def test_a_stopped_wrapper_cannot_carry_on_and_report_success(world):
    wrapper, ready = world.agent_dir / "wrapper", world.agent_dir / "ready"
    wrapper.write_text(f"#!/bin/sh\ntouch half {ready}; sleep 60; echo ghb-outcome: complete\n")
    wrapper.chmod(0o755)
    world.configure(providers={"mine": {"command": str(wrapper)}})
    world.add_issue(labels=["mine"])
    tick = world.start("handle-issues")
    wait_for(ready.exists)
    tick.terminate()
    assert world.finish(tick, check=False).records[0]["report"]["outcome"] == "stopped"


def test_a_concern_that_a_later_run_resolved_is_not_told(world):
    world.add_issue()
    _, waiting = world.gate()
    ready = world.agent_dir / "ready"
    world.configure(lease="6s")
    world.agent({"write": {"README.md": "new"}, "run": [["git", "stash"], ["touch", str(ready)], waiting]})
    tick = world.start("handle-issues")
    wait_for(ready.exists)
    world.api("DELETE", "issues/1/labels/claude")
    world.finish(tick, check=False)
    world.api("POST", "issues/1/labels", {"labels": ["claude"]})
    world.agent({"run": [["git", "stash", "pop"]]})
    world.tick()
    assert world.show(BRANCH, "README.md") == "new"
    assert "ai-complete" in world.labels(1), world.comments(1)


@pytest.mark.parametrize("what", ["blob", "config"])
def test_store_heals(world, what):
    world.add_issue()
    world.tick()
    [store] = world.host.state.glob("stores/*/*/*.git")
    blob = world.git("rev-parse", "main:README.md")
    paths = {"blob": [store / "objects" / blob[:2] / blob[2:]], "config": [store / "config"]}
    for path in paths[what]:
        path.unlink()
        path.touch()
    n = world.add_issue()
    for _ in range(2):
        world.tick(check=False)
    assert "ai-complete" in world.labels(n), world.comments(n)


def test_a_commit_by_hand_after_a_kill_in_verify_survives(world):
    world.add_issue()
    ready = world.agent_dir / "ready"
    world.configure(verify=f"[ -e {ready} ] || {{ touch {ready}; sleep 20; }}")
    tick = world.start("handle-issues")
    wait_for(ready.exists)
    send(family(tick), signal.SIGKILL)
    world.finish(tick, check=False)
    [work] = world.host.state.glob("workspaces/*/*/*/*/work")
    world.run("sh", "-ec", "echo mine > mine; git add mine; git commit -qm Mine", cwd=work)
    world.tick()
    assert "mine" in world.git("ls-tree", "--name-only", BRANCH)
