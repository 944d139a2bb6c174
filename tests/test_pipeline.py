"""A labelled issue becomes a pull request."""

import pytest
from harness import WORK, wait_for

ASK = {"message": "1. Which colour?\nghb-outcome: need-attention"}


def test_an_issue_ends_with_a_branch_a_pull_request_one_comment_and_a_label(world):
    main = world.refs()["refs/heads/main"]
    n = world.add_issue(title="Fix the Thing!", body="Please.")

    [record] = world.tick().records

    assert record["report"]["outcome"] == "complete"
    assert world.labels(n) == {"claude", "ai-complete"}
    assert world.show("feature/1-fix-the-thing", "fix-1.txt") == "fixed\n"
    [pull] = world.pulls()
    assert "Closes #1" in pull["body"].splitlines()
    assert not pull["pull"]["draft"]
    [comment] = world.comments(n)
    assert comment.startswith("<!-- claude-automation -->\n")
    assert record["report"]["pr"] in comment
    assert "100 tokens in, 10 out" in comment
    assert set(world.refs()) == {"refs/heads/main", "refs/heads/feature/1-fix-the-thing", "refs/pull/2/head"}
    assert world.refs()["refs/heads/main"] == main
    assert not list(world.host.state.glob("workspaces/*/*/*/*"))
    made = world.api("GET", "labels/ai-complete")
    assert made["color"] == "0E8A16"
    assert made["description"]


@pytest.mark.parametrize("count", [1, 5])
def test_an_idle_tick_is_silent_and_costs_no_quota(world, count):
    repos = ["ann/app", *(f"ann/app-{n}" for n in range(count - 1))]
    for repo in repos:
        world.seed(repo)
    world.configure(repos=repos)
    world.install("codex", "agent")
    world.add_issue()
    world.add_issue(author="eve")
    world.tick()
    world.tick()
    world.github.reset_log()

    result = world.tick()

    assert (result.stdout, result.stderr) == ("", "")
    # For each repository: four labels, the leases, and the three lists that can hold a command.
    # The reviews of the new pull request are read too, for ten minutes after it changed.
    assert [(entry["status"], entry["cost"]) for entry in world.github.log()] == [(304, 0)] * (8 * count + 1)


def test_one_item_takes_sixteen_requests_and_three_pushes_at_most(world):
    world.add_issue()
    world.tick()
    world.add_issue()
    world.github.reset_log()

    world.tick()

    log = world.github.log()
    assert len([entry for entry in log if not entry["git"]]) <= 16
    assert len([entry for entry in log if entry["git"] and entry["write"]]) == 3


def test_a_reply_and_an_unlabel_resume_on_the_same_branch_and_pull_request(world):
    n = world.add_issue()
    world.agent(WORK | ASK)
    world.tick()
    assert world.labels(n) == {"claude", "ai-need-attention"}
    assert world.pulls()[0]["pull"]["draft"]

    world.api("POST", f"issues/{n}/comments", {"body": "Blue."})
    world.tick()
    assert len(world.agent_runs()) == 1  # A comment alone starts nothing.

    world.api("PATCH", f"issues/{n}", {"title": "Another title"})
    world.api("DELETE", f"issues/{n}/labels/ai-need-attention")
    world.agent({"write": {"blue.txt": "blue"}, "commit": "Paint it"})
    world.tick()

    prompt = world.agent_runs()[1]["prompt"]
    assert prompt.index("> 1. Which colour?") < prompt.index("Blue.")
    [pull] = world.pulls()
    assert not pull["pull"]["draft"]
    assert world.git("log", "--format=%s", "main..feature/1-fix-it").splitlines() == ["Paint it", "Fix 1"]
    assert world.labels(n) == {"claude", "ai-complete"}


def test_a_pull_request_gets_its_commit_and_its_open_review_threads_are_the_prompt(world):
    n = world.add_issue(
        pull={"head": "topic/ü#x", "files": {"a.py": "x\n"}},
        reviews=[{"body": "Rename things", "state": "COMMENTED"}, {"body": "EVIL", "author": "eve"}],
        review_comments=[
            {"body": "This name", "path": "a.py", "replies": [{"body": "EVIL", "author": "eve"}]},
            {"body": "SETTLED", "resolved": True},
        ],
    )

    world.tick()

    prompt = world.agent_runs()[0]["prompt"]
    assert all(text in prompt for text in ("Rename things", "This name", "a.py:1"))
    assert "EVIL" not in prompt
    assert "SETTLED" not in prompt
    assert world.show("topic/ü#x", f"fix-{n}.txt") == "fixed\n"
    assert len(world.pulls()) == len(world.comments(n)) == 1


def test_a_question_gets_an_answer_and_no_branch(world):
    n = world.add_issue()
    world.agent({"message": "It is in main.py.\nghb-outcome: complete"})

    world.tick()

    assert set(world.refs()) == {"refs/heads/main"}
    assert "It is in main.py." in world.comments(n)[0]
    assert "ghb-outcome" not in world.comments(n)[0]
    assert "ai-complete" in world.labels(n)


def test_a_summary_without_an_outcome_needs_attention(world):
    n = world.add_issue()
    world.agent(WORK | {"message": "I will end with\nghb-outcome: complete\nonce I am done."})
    world.tick()
    assert world.labels(n) == {"claude", "ai-need-attention"}


def test_an_agent_that_always_crashes_runs_three_times_and_is_parked(world):
    n = world.add_issue()
    world.agent({"outcome": "crash"})

    for _ in range(2):
        world.tick(check=1)
        assert world.labels(n) == {"claude"}
        assert f"refs/ghb/claims/{n}" in world.refs()
    world.tick(check=1)
    world.tick()

    assert len(world.agent_runs()) == 3
    assert world.labels(n) == {"claude", "ai-need-attention"}
    [comment] = world.comments(n)
    assert "out of memory" in comment
    assert set(world.refs()) == {"refs/heads/main"}


def test_eight_issues_run_four_at_a_time_over_overlapping_ticks(world):
    world.seed(issues=[{"count": 8, "labels": ["claude"]}])
    gate, waiting = world.gate()
    world.agent(WORK | {"run": [waiting]})

    first = world.start("handle-issues")
    wait_for(lambda: len(world.agent_runs()) == 4)
    world.tick()  # It finds no slot, and ends.
    assert sorted(run["n"] for run in world.agent_runs()) == ["1", "2", "3", "4"]
    gate.touch()
    world.finish(first)

    assert sorted(run["n"] for run in world.agent_runs()) == list("12345678")
    assert len(world.pulls()) == 8


def test_stage_lines_move_the_label_while_the_agent_runs(world):
    n = world.add_issue()
    gate, waiting = world.gate()
    world.agent(
        {"say": ["ghb-stage: specify", "Next.\nghb-stage: plan"], "run": [waiting], "write": {"specs/1/plan.md": "p"}}
    )

    tick = world.start("handle-issues")
    wait_for(lambda: world.labels(n) == {"claude", "ai-in-progress", "ai-plan"})
    gate.touch()
    world.finish(tick)

    assert world.labels(n) == {"claude", "ai-complete"}
    assert "/blob/feature/1-fix-it/specs/1/plan.md" in world.comments(n)[0]


def test_no_config_is_needed_in_a_clone(world):
    n = world.add_issue()
    clone = world.host.home / "app"
    world.run("git", "clone", f"{world.github.url}/ann/app.git", clone)
    world.run("git", "config", "user.name", "Ann", cwd=clone)
    world.run("git", "config", "user.email", "ann@example.invalid", cwd=clone)
    world.configure(repos=None)

    world.tick(cwd=clone)

    assert "ai-complete" in world.labels(n)
    assert world.git("log", "-1", "--format=%an", "feature/1-fix-it") == "Ann"
    assert world.run("git", "status", "--porcelain", "--branch", cwd=clone).stdout == "## main...origin/main\n"


def test_a_dry_run_writes_nothing(world):
    world.add_issue()
    assert world.tick("--dry-run", "--jq", ".number").stdout == "1\n"
    assert not any(entry["write"] for entry in world.github.log())
    assert not world.agent_runs()


def test_flags_reach_the_agent(world):
    world.add_issue()
    world.configure(providers={"claude": {"max_turns": 5, "model": "small"}})
    world.tick("claude", "--max-turns=7", "--effort", "high")
    words = " ".join(world.agent_runs()[0]["argv"])
    assert all(part in words for part in ("--max-turns 7", "--model small", "--effort high"))
