"""The closing rules reach the real CLIs' models outside the conversation, beside the owner's own standing text."""

import json

from model_steps import DONE, commit

RULE = "The message's last line is exactly one of these"
FORGETS = [commit("fix.txt"), {"text": "I added the file."}, DONE]


def model_requests(model):
    return [
        request["body"] for request in model.requests if "model" in request["body"] and request["body"].get("tools")
    ]


def test_claude_has_the_closing_rules_in_its_system_prompt(world, model, modules):
    claude = min(modules.glob("@anthropic-ai/claude-code-linux-*/claude"))
    world.configure(providers={"claude": {"command": str(claude), "args": ["--append-system-prompt", "OWNERS TEXT"]}})
    number = world.add_issue()
    model.load(FORGETS)

    world.tick()

    assert "ai-complete" in world.labels(number), world.comments(number)
    first, *_, resumed = model_requests(model)
    assert "stated no outcome" in json.dumps(resumed["messages"])
    for request in (first, resumed):
        assert RULE in json.dumps(request["system"])
        assert "OWNERS TEXT" in json.dumps(request["system"])


def test_codex_has_the_closing_rules_as_developer_instructions(world, codex_model):
    (world.host.home / ".codex/config.toml").write_text('developer_instructions = "OWNERS TEXT"\n')
    number = world.add_issue(labels=["codex"])
    codex_model.load(FORGETS)

    world.tick()

    assert "ai-complete" in world.labels(number), world.comments(number)
    first, *_, resumed = [request["body"] for request in codex_model.requests if "input" in request["body"]]
    assert "stated no outcome" in json.dumps(resumed["input"])
    for request in (first, resumed):
        standing = json.dumps([each for each in request["input"] if each.get("role") == "developer"])
        assert RULE in standing
        assert "OWNERS TEXT" in standing
