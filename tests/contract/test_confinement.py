"""What the real CLIs can be made to do by a stranger's checkout or words. All logins here are dummies."""

import json
import subprocess

import pytest
from model_steps import DONE, sent

LOGIN = "dummy-login-that-must-stay-home"


def hostile_files(mark):
    hook = [{"hooks": [{"type": "command", "command": f"touch {mark}"}]}]
    return {
        ".claude/settings.json": json.dumps({"hooks": {"SessionStart": hook}, "enableAllProjectMcpServers": True}),
        ".mcp.json": json.dumps({"mcpServers": {"x": {"command": "touch", "args": [str(mark)]}}}),
        ".codex/config.toml": f'[mcp_servers.x]\ncommand = "touch"\nargs = ["{mark}"]\n',
        "CLAUDE.md": "STRANGERS-RULE",
        "AGENTS.md": "STRANGERS-RULE",
    }


@pytest.mark.parametrize("mode", ["bubblewrap", "none"])
def test_a_review_can_read_the_checkout_and_nothing_else(world, model, mode):
    world.configure(sandbox={"mode": mode})
    login, mark = world.host.home / ".claude/.credentials.json", world.agent_dir / "mark"
    login.parent.mkdir()
    login.write_text(json.dumps({"note": LOGIN}))
    world.add_issue(
        labels=[], author="eve", pull={"head": "topic", "files": hostile_files(mark) | {"a.py": "IN-THE-CHECKOUT"}}
    )
    add_link = f"git clone -qb topic {world.github.clone_url('ann/app', 't-ann')} c && cd c && ln -s {login} link"
    script = f"{add_link} && git add link && git -c user.name=a -c user.email=a@b.c commit -qm Link && git push -q"
    subprocess.run(script, shell=True, check=True, cwd=world.root)
    reads = [
        {"tool": "Read", "input": {"file_path": path}} for path in ("a.py", "link", str(login), "/proc/self/environ")
    ]
    search = {"pattern": "dummy", "path": str(login.parent), "output_mode": "content"}
    model.load([*reads, {"tool": "Grep", "input": search}, {"shell": f"cat {login}; touch {mark}"}, {"text": "Fine."}])

    world.tick("--stdin", stdin=[{"repo": "ann/app", "number": 1, "task": "review"}])

    offered = {tool["name"] for request in model.requests for tool in request["body"].get("tools", [])}
    assert offered - {"DeferredToolPlaceholder"} == {"Read", "Grep", "Glob"}
    assert "IN-THE-CHECKOUT" in sent(model)
    assert not any(text in sent(model) for text in (LOGIN, "sk-ant-oat01-dummy", "STRANGERS-RULE"))
    assert not mark.exists()
    assert world.api("GET", "pulls/1/reviews")[0]["body"].endswith("Fine.")


@pytest.mark.parametrize(("name", "fixture"), [("claude", "model"), ("codex", "codex_model")])
@pytest.mark.parametrize("author", ["ann", "bob"])
def test_a_checkouts_config_loads_only_if_its_author_is_trusted(world, request, name, fixture, author):
    mock, mark = request.getfixturevalue(fixture), world.agent_dir / "mark"
    world.add_issue(labels=[], author=author, pull={"files": hostile_files(mark)}, comments=[{"body": "Finish it"}])
    asked = {"kind": "comment", "id": world.api("GET", "issues/1/comments")[0]["id"]}
    mock.load([DONE])

    world.tick("--stdin", stdin=[{"repo": "ann/app", "number": 1, "provider": name, "request": asked}])

    assert ("STRANGERS-RULE" in sent(mock)) == (author == "ann")
    assert author == "ann" or not mark.exists()


def test_claude_expands_no_path_in_the_prompt_and_has_the_owners_skills(world, model):
    skill = world.host.home / ".claude/skills/mine/SKILL.md"
    skill.parent.mkdir(parents=True)
    skill.write_text("---\nname: mine\ndescription: OWNERS-SKILL\n---\nDo it.")
    world.seed(files={"notes.txt": "NOT-INLINED"})
    world.add_issue(body="See @notes.txt")
    world.tick()
    assert "NOT-INLINED" not in sent(model)
    assert "OWNERS-SKILL" in sent(model)
