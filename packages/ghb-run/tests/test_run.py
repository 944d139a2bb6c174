import json
import os
import pty
from pathlib import Path

import psutil
import pytest
from harness import WORK


def test_the_prompt_is_the_trusted_thread_in_order_however_long(world):
    long = "x" * 60_000
    comments = [{"body": f"first {long}"}, {"body": "EVIL", "author": "eve"}, {"body": long, "count": 3}]
    world.add_issue(body="See @/etc/passwd", comments=[*comments, {"body": "filler", "count": 120}, {"body": "LAST"}])

    [record] = world.tick().records

    [run] = world.agent_runs()
    assert run["prompt"].index("See @/etc/passwd") < run["prompt"].index("first x") < run["prompt"].index("LAST")
    assert "EVIL" not in run["prompt"]
    assert json.loads(run["stdin"])["client_composed"] is True
    assert "passwd" not in json.dumps(record)


def test_trusted_issues_that_the_thread_refers_to_come_as_files(world):
    world.sandbox()
    world.add_issue(labels=[], body="BACKGROUND", comments=[{"body": "EVIL", "author": "eve"}])
    world.add_issue(labels=[], body="EVIL", author="eve")
    world.add_issue(body="Like #1, unlike #2, #999 or no/repo#1.")
    world.agent({"run": [["sh", "-c", f"cat {world.host.state}/workspaces/*/*/*/*/context/* > seen.txt"]]})

    world.tick()

    seen = world.show("feature/3-fix-it", "seen.txt")
    assert "BACKGROUND" in seen
    assert "EVIL" not in seen
    assert "context/ann-app-1.md" in world.agent_runs()[0]["prompt"]


def test_a_named_command_is_pointed_out_and_the_template_can_be_replaced(world):
    world.seed(files={".claude/commands/specify.md": "Write a spec"})
    world.add_issue(body="/specify X")
    (world.host.config_file.parent / "mine.md").write_text("MINE $5 $thread $notes")
    world.configure(prompt="mine.md")
    world.tick()
    prompt = world.agent_runs()[0]["prompt"]
    assert prompt.startswith("MINE $5 # Issue ann/app#1")
    assert "`/specify` is defined in .claude/commands/specify.md" in prompt


def test_the_environment_is_an_allow_list(world):
    world.add_issue()
    world.configure(env=["WANTED", "COPY"])
    world.tick(env={"WANTED": "1", "OTHER": "1", "COPY": "t-ann", "SSH_AUTH_SOCK": "/x"})
    names = set(world.agent_runs()[0]["env"])
    assert "WANTED" in names
    assert not names & {"OTHER", "COPY", "GH_TOKEN", "SSH_AUTH_SOCK"}


def test_in_the_sandbox_the_agent_can_fetch_merge_and_commit_as_the_owner(world):
    world.sandbox()
    world.seed(branches={"other": {"other.txt": "o"}})
    (world.host.home / ".gitconfig").write_text("[user]\nname = Ann\nemail = ann@example.invalid\n")
    world.add_issue()
    world.agent(WORK | {"run": [["git", "fetch", "origin"], ["git", "merge", "--no-edit", "origin/other"]]})
    world.tick()
    assert world.show("feature/1-fix-it", "other.txt") == "o"
    assert world.git("log", "-1", "--format=%an", "feature/1-fix-it") == "Ann"


@pytest.mark.parametrize(
    ("limits", "behaviour", "status"),
    [
        ({"timeout": "1s", "lease": "20s"}, {"outcome": "hang", "tool": True, "ignore_sigterm": True}, "timeout"),
        ({"stall": "1s"}, {"outcome": "hang"}, "stalled"),
        ({"stall": "2s"}, {"tool": True, "sleep": 3}, "success"),
    ],
)
def test_the_clock_and_no_child_outlives_the_run(world, limits, behaviour, status):
    world.add_issue()
    world.configure(**limits)
    world.agent(behaviour | {"child": "detached"})

    [record] = world.tick(check=False).records

    assert record["run"]["status"] == status
    for pid in (entry["pid"] for entry in world.agent_log() if "pid" in entry):
        assert not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE


def test_a_terminal_shows_progress_without_escape_codes(world):
    world.add_issue()
    world.agent({"say": ["Reading \x1b]0;owned\x07the \x1b[31mcode"]})
    screen, terminal = pty.openpty()

    [record] = world.tick(stderr=terminal).records

    shown = os.read(screen, 10_000).decode()
    assert "the code" in shown
    assert "\x1b" not in shown
    assert "Reading" in Path(record["run"]["transcript"]).read_text()
