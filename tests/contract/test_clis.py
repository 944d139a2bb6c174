"""What only the real CLIs can show: their waits, and Codex's shell."""

import time

import pytest
from model_steps import DONE, sent


def test_codex_has_the_network_whatever_its_shell_inherits(world, codex_model):
    (world.host.home / ".codex/config.toml").write_text('[shell_environment_policy]\ninherit = "core"\n')
    world.configure(sandbox={"hosts": [world.github.url]})
    world.add_issue(labels=["codex"])
    codex_model.load([{"shell": f"git ls-remote {world.github.url}/ann/app.git"}, DONE])
    world.tick()
    assert "\\trefs/heads/main" in sent(codex_model)


def hang(request):
    time.sleep(60)
    return DONE


@pytest.mark.parametrize(
    ("steps", "status"),
    [
        ([{"tool": "exec_command", "input": {"cmd": "sleep 14", "yield_time_ms": 30000}}, DONE], "success"),
        ([{"tool": "exec_command", "input": {"cmd": "sleep 600", "yield_time_ms": 250}}, hang], "stalled"),
    ],
)
def test_codex_may_wait_for_a_command_but_not_hang_behind_a_server(world, codex_model, steps, status):
    world.configure(stall="10s", timeout="50s")
    world.add_issue(labels=["codex"])
    codex_model.load(steps)
    assert world.tick(check=False, timeout=120).records[0]["run"]["status"] == status


def test_claude_does_not_hang_behind_a_subagent(world, model):
    world.configure(stall="10s", timeout="50s")
    world.add_issue()
    model.load([{"tool": "Agent", "input": {"description": "Look", "prompt": "Look around"}}, hang])
    assert world.tick(check=False, timeout=120).records[0]["run"]["status"] == "stalled"
