"""The item's private copy of its CLI's directory: settings, login and hooks. All secrets here are dummies."""

import base64
import json
import re
import sys
from pathlib import Path

import pytest
from mock_model import codex_dummy_auth
from sandboxed import BRANCH, TOKEN, observed, put, random_text, shell

pytestmark = pytest.mark.scenario


def contents(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def use(world, cli):
    world.install("codex", "agent")
    world.api("PUT", "issues/1/labels", {"labels": [cli]})


def hooks(event, command):
    return json.dumps({"hooks": {event: [{"hooks": [{"type": "command", "command": command}]}]}})


@pytest.mark.parametrize("cli", ["claude", "codex", "cursor"])
def test_the_agent_has_the_owners_instructions_and_can_neither_read_nor_change_the_rest(world, home, cli):
    use(world, cli)
    directory = home / f".{cli}"
    put(home / "dotfiles/skills/a/SKILL.md", "skill ")
    put(directory / "AGENTS.md", "rules ")
    (directory / "skills").symlink_to(home / "dotfiles/skills")
    for name in ("state.sqlite", "worktrees/a", "projects/a", "sessions/a", ".git/config", "settings.json.bak", ".env"):
        put(directory / name, "OTHER ")
    before = contents(directory) | contents(home / "dotfiles")
    script = f"""cd {directory}; cat AGENTS.md skills/a/SKILL.md; grep -rho OTHER .
        echo x | tee .env .config.json skills/a/SKILL.md ~/.claude.json ~/.bashrc >/dev/null; rm -rf {directory}; :"""

    assert observed(world, script) == ["rules", "skill"]

    assert contents(directory) | contents(home / "dotfiles") == before
    assert not (home / ".bashrc").exists()
    assert not (home / ".claude.json").exists()


@pytest.mark.parametrize(("cli", "variable"), [("claude", "CLAUDE_CONFIG_DIR"), ("codex", "CODEX_HOME")])
def test_the_copy_is_where_the_owners_variable_points(world, home, cli, variable):
    use(world, cli)
    put(home / "elsewhere/AGENTS.md", "rules")
    put(home / "elsewhere/history.jsonl", "OTHER")
    script = f'cd "${variable}"; cat AGENTS.md history.jsonl; :'
    assert observed(world, script, env={variable: str(home / "elsewhere")}) == ["rules"]


def test_only_conversations_stay_and_no_planted_link_is_followed(world, home):
    private = put(home / "private/note", "PRIVATE")
    put(home / ".claude/skills/note", "skill ")
    plant = f"""cd ~/.claude; mkdir projects; echo talk > projects/a; echo planted > other; rm -r skills settings.json
        ln -s {private.parent} skills; ln -s {private} settings.json; ln -s {private} .credentials.json; chmod 0 ."""
    world.agent(shell(plant) | {"outcome": "max_turns"})  # The round goes on, and so does its conversation.
    world.tick(check=1)
    assert observed(world, "cd ~/.claude; cat skills/note projects/a other; :") == ["skill", "talk"]
    assert contents(private.parent) == {private: b"PRIVATE"}


def test_links_that_loop_dangle_or_lead_to_a_login_are_left_out(world, home):
    login = put(home / ".claude/.credentials.json", "LOGIN")
    skills = put(home / ".claude/skills/a", "skill").parent
    for name, target in {"up": skills, "home": home, "self": "self", "gone": "nothing", "login": login}.items():
        (skills / name).symlink_to(target)
    assert observed(world, "ls ~/.claude/skills") == ["a"]


def test_github_tokens_and_other_projects_are_out_of_sight(world, home):
    value = f"kept:{TOKEN}:ghp_{random_text(36)}"
    state = {"mcpServers": {"a": {"env": {"A": value}}}, "projects": {"kept:other": {}}}
    settings = [
        put(home / ".claude.json", json.dumps(state)),
        put(home / ".claude/settings.json", json.dumps({"env": {"A": value, "https_proxy": "kept:password"}})),
        *(put(home / name, value) for name in (".claude/plugins/p/.mcp.json", ".claude/hooks/a.sh")),
    ]
    seen = observed(world, f"grep -hoE 'kept[:a-zA-Z0-9_-]+' {' '.join(map(str, settings))}")
    assert seen == ["kept:redacted:redacted"] * 4
    assert all(TOKEN in path.read_text() for path in settings)


def test_an_mcp_servers_key_cannot_be_pushed(world, home):
    put(home / ".claude.json", json.dumps({"mcpServers": {"a": {"env": {"API_KEY": random_text(30)}}}}))
    world.agent(shell("cp ~/.claude.json copy"))
    world.tick(check=False)
    assert "ai-need-attention" in world.labels(1)
    assert f"refs/heads/{BRANCH}" not in world.refs()


CLAUDE_LOGIN = {"claudeAiOauth": {"accessToken": "a", "refreshToken": "dummy"}, "mcpOAuth": {"refreshToken": "dummy"}}
CLAUDE_LOGIN["mcpOAuth"]["accessToken"] = TOKEN


@pytest.mark.parametrize(
    ("cli", "name", "login"),
    [("claude", ".credentials.json", CLAUDE_LOGIN), ("codex", "auth.json", codex_dummy_auth())],
)
def test_the_sandbox_gets_no_refresh_token_and_no_login_stays_behind(world, home, cli, name, login):
    use(world, cli)
    put(home / f".{cli}" / name, json.dumps(login))
    script = f"""grep -ciE 'access_?token' ~/.{cli}/{name}; grep -ciE 'refresh_?token": "d' ~/.{cli}/{name}; :"""
    assert observed(world, script) == ["1", "0"]
    assert list(home.rglob(name)) == [home / f".{cli}" / name]


def cursor_login(account, serial):
    claims = base64.urlsafe_b64encode(json.dumps({"sub": account}).encode()).decode().rstrip("=")
    return json.dumps({"accessToken": f"e30.{claims}.a{serial}", "refreshToken": f"e30.{claims}.r{serial}"})


@pytest.mark.parametrize(
    ("returned", "is_kept"), [(cursor_login("ann", 2), True), (cursor_login("eve", 2), False), ("{}", False)]
)
def test_cursors_login_comes_back_only_as_the_same_accounts(world, home, returned, is_kept):
    use(world, "cursor")
    login = put(home / ".config/cursor/auth.json", cursor_login("ann", 1))
    source = put(world.agent_dir / "returned", returned)
    observed(world, f"cp {source} {login}; echo done")
    assert login.read_text() == (returned if is_kept else cursor_login("ann", 1))


def test_a_hooks_script_comes_along_without_its_neighbours_or_its_data(world, home):
    put(home / "dotfiles/key", "KEY")
    put(home / "dotfiles/guard.sh", f"echo guard {TOKEN}")
    put(home / ".claude/settings.json", hooks("PreToolUse", 'sh "$HOME/dotfiles/guard.sh" --key ~/dotfiles/key'))
    assert observed(world, "sh ~/dotfiles/guard.sh; ls ~/dotfiles") == ["guard", "redacted", "guard.sh"]


@pytest.mark.parametrize(("cli", "name"), [("claude", "settings.json"), ("codex", "hooks.json")])
def test_no_agent_starts_without_its_guard(world, home, cli, name):
    use(world, cli)
    put(home / f".{cli}" / name, hooks("PreToolUse", "sh ~/dotfiles/gone.sh"))
    world.tick(check=False)
    assert not world.agent_runs()
    assert "ai-need-attention" in world.labels(1)
    assert "PreToolUse hook cannot run in the sandbox, where `gone.sh`" in world.comments(1)[0]


def test_other_hooks_and_servers_that_cannot_run_are_named_in_the_comment(world, home):
    use(world, "codex")
    put(home / ".codex/hooks.json", hooks("Stop", "no-such-chime --loud"))
    put(home / ".codex/config.toml", '[mcp_servers.db]\ncommand = "no-such-server"\n[mcp_servers.ok]\ncommand = "sh"')
    world.tick()
    (comment,) = world.comments(1)
    assert "ai-complete" in world.labels(1)
    assert "Stop hook cannot run" in comment
    assert "MCP server `db` cannot run" in comment
    assert "`ok`" not in comment


@pytest.mark.parametrize(
    ("guard", "code", "told", "label"),
    [
        ("true && no-such-checker", "127", ["127"], "ai-need-attention"),
        ("false", "1", ["1"], "ai-complete"),
        ("sh -c 'exit 2' # It says no.", "2", [], "ai-complete"),
    ],
)
def test_a_cursor_guard_that_starts_and_fails_is_reported(world, home, guard, code, told, label):
    use(world, "cursor")
    put(home / ".cursor/hooks.json", json.dumps({"hooks": {"beforeShellExecution": [{"command": guard}]}}))
    run_guard = f"""import json, subprocess
(hook,) = json.load(open("{home}/.cursor/hooks.json"))["hooks"]["beforeShellExecution"]
print(subprocess.run(hook["command"], shell=True).returncode)"""
    script = f"{Path(sys.executable).resolve()} {put(world.agent_dir / 'guard.py', run_guard)}"

    assert observed(world, script, check=False) == [code]

    assert label in world.labels(1)
    assert re.findall(r"hook failed with exit code (\d+)", world.comments(1)[0]) == told
