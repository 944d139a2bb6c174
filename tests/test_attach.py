"""ghb-attach: a person works on an item in its sandbox, and the item's status stays as it was."""

import json
import os
import signal
import sys
import time
from pathlib import Path

import psutil
import pytest
from harness import WORK, wait_for
from owners_terminal import OwnersTerminal

COMPLETE = {"claude", "ai-complete"}
BRANCH = "feature/1-fix-it"
WAIT = "echo mine > mine.txt; echo ready; sleep 600"


def attach(world, script, **options):
    return world.run("ghb-attach", "ann/app#1", "--", "sh", "-c", script, **options)


def completed(world):
    world.configure(verify="test ! -e broken.txt")
    world.add_issue()
    world.tick()
    assert "**Verified**" in world.pulls()[0]["body"]


def sweep_after(world, days):
    then = time.time() - days * 86400
    for path in [world.host.state / "swept", *kept(world)]:
        os.utime(path, (then, then))
    world.tick()


def kept(world):
    return list(world.host.state.glob("conversations/*/*/*/*"))


def test_work_is_pushed_and_checked_again_and_no_label_changes(world):
    completed(world)

    [record] = attach(world, "echo mine > mine.txt").records

    [pull] = world.pulls()
    assert world.show(BRANCH, "mine.txt") == "mine\n"
    assert record["report"]["verified"]
    assert f"passed on a clean checkout of {world.git('rev-parse', BRANCH)[:12]}" in pull["body"]
    assert not pull["pull"]["draft"]

    attach(world, "echo x > broken.txt")

    [pull] = world.pulls()
    assert "**Verified**" not in pull["body"]
    assert pull["pull"]["draft"]
    assert (world.labels(1), world.leases()) == (COMPLETE, [])
    assert len(world.comments(1)) == 3

    assert "mine" in attach(world, "cat mine.txt; exit 3", check=1).stderr
    assert len(world.comments(1)) == 3


def test_a_secret_is_kept_back(world):
    world.add_issue(labels=[])

    done = attach(world, "echo ghp_$(echo aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6) > notes.txt", check=1)

    assert "its work is kept" in done.stderr
    assert f"refs/heads/{BRANCH}" not in world.refs()
    assert (world.labels(1), world.leases(), world.comments(1)) == (set(), [], [])


def test_the_sandbox_has_a_terminal_of_its_own_while_the_lease_is_renewed(world):
    world.sandbox()
    world.configure(lease="9s")
    world.add_issue(labels=["claude", "ai-need-attention"])
    python = Path(sys.executable).resolve()
    size = f"{python} -c 'import os; print(os.get_terminal_size())'\r"

    with OwnersTerminal(world.host, 1, "--", "bash", "--norc") as owner:
        owner.expect("bash-")
        owner.type(size)
        owner.expect("columns=120, lines=40")
        owner.resize(30, 100)
        owner.type("echo slee''ping; sleep 600\r")
        owner.expect("sleeping")
        [lease] = world.leases()
        first = world.refs()[lease]
        wait_for(lambda: world.refs()[lease] != first)
        owner.type("\x03")
        owner.type(size)
        owner.expect("columns=100, lines=30")
        owner.type("stat -L -c 'device %d:%i.' /proc/[0-9]*/fd/*; echo lis''ted\r")
        owner.expect("listed")
        owners = os.fstat(owner.inside)
        assert "device " in owner.text
        assert f"device {owners.st_dev}:{owners.st_ino}." not in owner.text
        owner.type("echo mine > mine.txt; exit\r")
        assert owner.finish() == 0

    assert world.show(BRANCH, "mine.txt") == "mine\n"
    assert world.pulls()[0]["pull"]["draft"]
    assert (world.labels(1), world.leases()) == ({"claude", "ai-need-attention"}, [])


@pytest.mark.scenario
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_signal_loses_no_work_and_leaves_no_old_verdict(world, number):
    completed(world)

    with OwnersTerminal(world.host, 1, "--", "sh", "-c", WAIT) as owner:
        owner.expect("ready")
        owner.process.send_signal(number)
        wait_for(lambda: not world.leases())
        if number == signal.SIGTERM:
            assert owner.finish() == 1

    assert world.show(BRANCH, "mine.txt") == "mine\n"
    assert "**Not verified**" in world.pulls()[0]["body"]
    assert world.labels(1) == COMPLETE


@pytest.mark.scenario
@pytest.mark.parametrize("labels", [[], ["claude", "ai-complete"]])
def test_after_a_power_cut_no_agent_starts_and_the_work_is_still_there(world, labels):
    world.add_issue(labels=labels)
    with OwnersTerminal(world.host, 1, "--", "sh", "-c", WAIT) as owner:
        owner.expect("ready")
        everything = [psutil.Process(owner.process.pid), *psutil.Process(owner.process.pid).children(recursive=True)]
        for number in (signal.SIGSTOP, signal.SIGKILL):
            for process in everything:
                process.send_signal(number)

    world.tick()

    assert (world.labels(1), world.leases(), world.agent_runs()) == (set(labels), [], [])
    attach(world, "true")
    assert world.show(BRANCH, "mine.txt") == "mine\n"


@pytest.mark.scenario
def test_the_attempts_of_a_round_stay_as_they_were(world):
    world.agent(WORK | {"outcome": "error"})
    world.add_issue()
    world.tick(check=1)

    def terms():
        [lease] = world.leases()
        return json.loads(world.git("log", "-1", "--format=%b", lease)) | {"nonce": None}

    before = terms()
    attach(world, "true")
    assert (terms(), world.labels(1)) == (before, {"claude"})


@pytest.mark.scenario
def test_a_conversation_outlives_its_workspace_but_no_later_round_resumes_it(world):
    world.sandbox()
    completed(world)
    assert not list(world.host.state.glob("workspaces/*/*/*/*"))

    with OwnersTerminal(world.host, 1) as owner:
        wait_for(lambda: owner.settings() != owner.settings_before)
        owner.type("\x04")  # The scripted agent reads its input to the end.
        owner.finish()
    world.api("DELETE", "issues/1/labels/ai-complete")
    world.tick()

    first, attached, later = (run["argv"] for run in world.agent_runs())
    assert attached[attached.index("--resume") + 1] == world.agent_runs()[0]["id"]
    assert "-p" in first
    assert "-p" not in attached
    assert "--resume" not in later


@pytest.mark.scenario
@pytest.mark.parametrize(("state", "days"), [("closed", 1), ("open", 31)])
def test_a_conversation_goes_with_its_pull_request_or_after_30_days(world, state, days):
    completed(world)
    sweep_after(world, 29)
    assert kept(world)

    world.api("PATCH", "pulls/2", {"state": state})
    sweep_after(world, days)
    assert not kept(world)


def test_what_cannot_be_attached_says_why(world):
    world.add_issue(state="closed")
    world.add_issue(labels=["ai-in-progress"])

    assert "needs a terminal" in world.run("ghb-attach", "1", check=2).stderr
    assert "OWNER/NAME#N" in world.run("ghb-attach", "soon", check=2).stderr
    assert "closed" in attach(world, "true", check=1).stderr
    assert "ai-in-progress" in world.run("ghb-attach", "2", "--", "true", check=1).stderr
    assert (world.labels(2), world.leases()) == ({"ai-in-progress"}, [])
