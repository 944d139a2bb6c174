"""Usage limits with the real Claude Code and Codex, in ghb's own sandbox."""

import time

import pytest
from mock_model import claude_headers, claude_limit, claude_warning, codex_headers, codex_limit
from model_steps import DONE, commit, sent

BRANCH = "feature/1-fix-it"


def pauses(world):
    return {pause["provider"]: pause for pause in world.run("ghb-limit", "--list").records}


def test_codex_finishes_what_claude_was_editing_when_it_hit_its_limit(world, model, codex_model):
    world.add_issue(labels=["auto-ai"])
    model.load([{"shell": "echo half > claude.txt"}, claude_limit(int(time.time()) + 3600)])
    codex_model.load([commit("codex.txt"), DONE])

    world.tick()

    assert world.labels(1) == {"auto-ai", "codex", "ai-complete"}, world.comments(1)
    [pull] = world.pulls()
    assert not pull["pull"]["draft"]
    assert world.git("log", "--format=%s", f"main..{BRANCH}").splitlines() == [
        "Add codex.txt",
        "chore: salvage uncommitted work after session limit",
    ]
    assert world.show(BRANCH, "claude.txt") == "half\n"


@pytest.mark.parametrize(
    ("name", "fixture", "limit"), [("claude", "model", claude_limit), ("codex", "codex_model", codex_limit)]
)
def test_each_resumes_its_own_conversation_after_the_reset(world, request, name, fixture, limit):
    mock, reset = request.getfixturevalue(fixture), int(time.time()) + 3600
    world.add_issue(labels=[name])
    mock.load([{"shell": "echo remembered-$((6 * 7))"}, limit(reset)])
    [first] = world.tick(env={"TZ": "Asia/Tokyo"}).records
    assert first["limit"]["retry_at"][:16] == time.strftime("%Y-%m-%dT%H:%M", time.gmtime(reset))

    world.run("ghb-limit", "--clear", name)
    mock.load([commit("rest.txt"), DONE])
    [record] = world.tick().records

    assert "remembered-42" in sent(mock)
    assert record["report"]["outcome"] == "complete"
    assert first["run"]["tokens"]["output"] + record["run"]["tokens"]["output"] == 45  # Each request counts once.


def test_codex_has_the_network_and_is_led_to_a_command_file(world, codex_model):
    world.seed(files={".claude/commands/specify.md": "Write a spec", "AGENTS.md": "House rule 7"})
    world.configure(sandbox={"hosts": [world.github.url]})
    world.add_issue(labels=["codex"], body="/specify X")
    codex_model.load([{"shell": f"git ls-remote {world.github.url}/ann/app.git > refs.txt"}, DONE])
    world.tick()
    assert "refs/heads/main" in world.show(BRANCH, "refs.txt")
    assert ".claude/commands/specify.md" in sent(codex_model)
    assert "House rule 7" in sent(codex_model)


def test_claude_on_paid_overage_is_stopped(world, model):
    world.add_issue()
    overage = claude_headers("rejected", int(time.time()) + 3600, "five_hour", {"overage-status": "allowed"})
    model.load([{"shell": "sleep 20", "headers": overage}, DONE])
    assert world.tick().records[0]["report"]["outcome"] == "paused"
    assert len([each for each in model.requests if "/messages" in each["path"]]) == 1


def test_an_api_key_in_the_environment_is_not_used(world, model):
    world.add_issue()
    world.tick(env={"ANTHROPIC_API_KEY": "sk-ant-paid", "ANTHROPIC_AUTH_TOKEN": "paid"})
    assert model.requests
    assert "paid" not in str([each["headers"] for each in model.requests])


@pytest.mark.parametrize(("name", "fixture"), [("claude", "model"), ("codex", "codex_model")])
def test_the_reserve_follows_what_each_cli_reports(world, request, name, fixture):
    reset = int(time.time()) + 3600
    headers = claude_warning(reset, 0.92) if name == "claude" else codex_headers(92, reset)
    request.getfixturevalue(fixture).load([DONE | {"headers": headers}])
    world.configure(providers={name: {"reserve": "20%"}})
    world.add_issue(labels=[name])
    world.tick()
    assert "8% of its allowance is left" in pauses(world)[name]["reason"]
