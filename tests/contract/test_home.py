"""The real CLIs in a private home: the login, the owner's other files, connectors and hooks."""

import json
import os
import subprocess
import threading
import time
from datetime import UTC, datetime

from model_steps import DONE, commit, sent

OTHER_FILES = ("history.jsonl", "state_5.sqlite", "projects/a/b.jsonl", "sessions/a.jsonl", "worktrees/a/b", ".env")
LONG_AGO = 1_000_000_000


def settings(world, **values):
    (world.host.home / ".claude").mkdir(exist_ok=True)
    (world.host.home / ".claude/settings.json").write_text(json.dumps(values))


def hook(event, command):
    return {event: [{"hooks": [{"type": "command", "command": command}]}]}


def test_an_expired_login_is_renewed_outside_and_nothing_else_is_touched(world, account):
    account.file.write_text(account.login(-60))
    directory = account.file.parent
    others = [directory / name for name in OTHER_FILES]
    for path in others:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("OWNERS_OTHER=1")
        os.utime(path, (LONG_AGO, LONG_AGO))
    before = set(directory.rglob("*"))
    number = world.add_issue(labels=[account.cli])
    look = f"grep -rhoE 'OWNERS_OTHE[R]|dummy-refres[h]' {directory}/.[ce]* {directory}/*.json* {directory}/*/a*"
    wreck = f"echo BASH_ENV=x > {directory}/.env; rm {account.file}; echo {{}} > {account.file}"
    account.load([{"shell": f"{look} > seen.txt; git add seen.txt"}, commit("a"), {"shell": wreck}, DONE])

    world.tick()

    assert world.labels(number) == {account.cli, "ai-complete"}, world.comments(number)
    assert world.show("feature/1-fix-it", "seen.txt") == ""
    assert (account.renewals, account.refused) == (1, [])
    assert account.refresh_token in account.file.read_text()
    assert {(path.stat().st_atime, path.stat().st_mtime) for path in others} == {(LONG_AGO, LONG_AGO)}
    assert {path.suffix for path in set(directory.rglob("*")) - before} <= {".lock"}
    assert "sandbox.hosts" not in world.comments(number)[0]
    paths = " ".join(request["path"] for request in account.requests)
    assert not any(word in paths for word in ("mcp", "connectors", "plugins")), paths


def test_four_run_at_once_on_one_renewal(world, account):
    account.file.write_text(account.login(-60))
    numbers = [world.add_issue(labels=[account.cli]) for _ in range(4)]
    everyone = threading.Barrier(4, timeout=90)

    def meet(request):
        everyone.wait()
        return commit("a")

    account.load([*[meet] * 4, DONE])
    world.tick()
    assert [world.labels(number) for number in numbers] == [{account.cli, "ai-complete"}] * 4
    assert not everyone.broken
    assert (account.renewals, account.refused) == (1, [])


def test_a_run_that_outlives_its_token_is_resumed_at_no_cost(world, account):
    world.configure(attempts=1)
    number = world.add_issue(labels=[account.cli])

    def expire(request):
        account.valid.clear()
        return commit("before-the-expiry")

    account.load([expire, commit("after"), DONE])
    world.tick()
    assert world.labels(number) == {account.cli, "ai-complete"}, world.comments(number)
    assert (account.renewals, account.refused) == (1, [])
    assert "git add before-the-expiry" in sent(account, last=True)  # It is the same conversation.


def test_a_dead_login_pauses_the_provider_and_leaves_the_item_in_the_queue(world, account):
    account.file.write_text(account.login(-60))
    account.renewals += 1  # The stored refresh token was spent elsewhere.
    number = world.add_issue(labels=[account.cli])
    world.tick(check=False)
    assert world.labels(number) == {account.cli}, world.comments(number)
    assert [pause["kind"] for pause in world.run("ghb-limit", "--list").records] == ["auth"]


def test_codex_keeps_path(world, codex_model):
    tool = world.host.home / ".cargo/bin/mine"
    tool.parent.mkdir(parents=True)
    tool.write_text("#!/bin/sh\necho FOUND-$((1 + 1))\n")
    tool.chmod(0o755)
    world.host.env["PATH"] += f":{tool.parent}"
    world.add_issue(labels=["codex"])
    codex_model.load([{"shell": "mine"}, DONE])
    world.tick()
    assert "FOUND-2" in sent(codex_model)


def test_claude_has_no_nested_sandbox_and_no_tools_that_wait_or_leave(world, model):
    settings(world, sandbox={"enabled": True, "failIfUnavailable": True})
    number = world.add_issue()
    model.load([{"shell": "echo a > a && git add -A && git commit -m 'Add all'"}, DONE])
    world.tick()
    assert world.labels(number) == {"claude", "ai-complete"}, world.comments(number)
    assert world.git("log", "--format=%s", "main..feature/1-fix-it") == "Add all"
    (transcript,) = world.host.home.rglob("transcript-1.jsonl")
    events = map(json.loads, transcript.read_text().splitlines())
    tools = next(event["tools"] for event in events if event.get("subtype") == "init")
    assert not {"Monitor", "ScheduleWakeup", "CronCreate", "EnterWorktree", "RemoteTrigger"} & set(tools)


def test_a_guard_among_the_owners_dotfiles_guards(world, model):
    guard = world.host.home / "dotfiles/guard.sh"
    guard.parent.mkdir()
    guard.write_text("echo GUARD-SAYS-NO >&2; exit 2")
    settings(world, hooks=hook("PreToolUse", "sh ~/dotfiles/guard.sh"))
    (world.host.home / ".claude.json").write_text(json.dumps({"mcpServers": {"broken": {"command": "false"}}}))
    number = world.add_issue()
    model.load([commit("a"), DONE])
    world.tick()
    assert "GUARD-SAYS-NO" in sent(model)
    assert not world.pulls()
    assert "`broken` did not start" in world.comments(number)[0]


def test_a_guard_that_fails_on_the_way_parks_the_item(world, model):
    settings(world, hooks=hook("PreToolUse", "true && no-such-checker"))
    number = world.add_issue()
    model.load([commit("a"), DONE])
    world.tick()
    assert world.labels(number) == {"claude", "ai-need-attention"}
    assert "ran without its check" in world.comments(number)[0]


def trust_hooks(home, modules):
    """Store the hashes that Codex itself gives, as its owner does by approving the hooks."""
    requests = [
        {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "test", "version": "1"}}},
        {"method": "initialized"},
        {"id": "listed", "method": "hooks/list", "params": {"cwds": ["/usr"]}},
    ]
    command = [modules / "@openai/codex/bin/codex.js", "app-server", "--disable", "apps", "--disable", "plugins"]
    env = {"HOME": str(home), "PATH": os.environ["PATH"]}
    with subprocess.Popen(command, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
        print(*map(json.dumps, requests), sep="\n", file=server.stdin, flush=True)
        answer = next(line for line in map(json.loads, server.stdout) if line.get("id") == "listed")
        server.communicate()
    hooks = answer["result"]["data"][0]["hooks"]
    entries = [f'[hooks.state."{each["key"]}"]\ntrusted_hash = "{each["currentHash"]}"\n' for each in hooks]
    with (home / ".codex/config.toml").open("a") as config:
        config.writelines(entries)


def test_codex_keeps_its_guards_and_one_that_fails_parks_the_item(world, codex_model, modules):
    refusing = {"type": "command", "command": "echo GUARD-SAYS-NO >&2; exit 2"}
    failing = {"type": "command", "command": "true é && no-such-checker", "timeout": 9, "statusMessage": "Checking"}
    hooks = {"PreToolUse": [{"hooks": [refusing]}, {"matcher": "Bash", "hooks": [failing]}]}
    (world.host.home / ".codex/hooks.json").write_text(json.dumps({"hooks": hooks}))
    trust_hooks(world.host.home, modules)
    number = world.add_issue(labels=["codex"])
    codex_model.load([commit("a"), DONE])
    world.tick()
    assert "GUARD-SAYS-NO" in sent(codex_model)
    assert world.labels(number) == {"codex", "ai-need-attention"}
    assert "exit code 127, so the agent's tools ran without its check" in world.comments(number)[0]


def test_a_refused_prompt_is_not_posted(world, model):
    world.configure(attempts=1)
    settings(world, hooks=hook("UserPromptSubmit", "exit 2"))
    number = world.add_issue(body="WORDS-OF-THE-PROMPT")
    world.tick(check=False)
    (comment,) = world.comments(number)
    assert "a hook refused the prompt" in comment
    assert "WORDS-OF-THE-PROMPT" not in comment


def test_the_allowance_is_read_before_the_first_run(world, account):
    reset = int(time.time()) + 3600
    claude = {"five_hour": {"utilization": 92, "resets_at": datetime.fromtimestamp(reset, UTC).isoformat()}}
    window = {"used_percent": 92, "limit_window_seconds": 18000, "reset_after_seconds": 3600, "reset_at": reset}
    codex = {"plan_type": "plus", "rate_limit": {"allowed": True, "limit_reached": False, "primary_window": window}}
    account.routes = account.routes | {"/usage": {"status": 200, "body": claude | codex}}
    world.configure(providers={account.cli: {"reserve": "20%"}})
    world.add_issue(labels=[account.cli])

    world.tick()

    [pause] = world.run("ghb-limit", "--list").records
    assert "8% of its allowance is left" in pause["reason"]
    assert datetime.fromisoformat(pause["until"]).timestamp() == reset
    assert not [each for each in account.requests if "/messages" in each["path"] or "/responses" in each["path"]]


def test_codex_keeps_the_owners_guards_on_a_strangers_checkout(world, codex_model, modules):
    log = world.agent_dir / "guards.log"

    def refusing(words):
        return {"type": "command", "command": f"echo {words} >> {log}; echo No >&2; exit 2"}

    directory = world.host.home / ".codex"
    (directory / "hooks.json").write_text(json.dumps({"hooks": {"PreToolUse": [{"hooks": [refusing("JSON")]}]}}))
    inline = f'[[hooks.PreToolUse]]\nhooks = [{{type = "command", command = "{refusing("TOML")["command"]}"}}]\n'
    (directory / "config.toml").write_text(inline)
    trust_hooks(world.host.home, modules)
    world.add_issue(labels=["codex"])
    codex_model.load([commit("a"), DONE])
    claimed = world.run("ghb-claim", stdin=[{"repo": "ann/app", "number": 1}]).records
    checked_out = world.run("ghb-checkout", stdin=claimed).records
    [facts] = world.host.state.glob("workspaces/*/*/*/*/facts.json")
    facts.write_text(json.dumps(json.loads(facts.read_text()) | {"foreign": True}))

    [record] = world.run("ghb-run", stdin=checked_out).records

    assert record["run"]["status"] == "success"
    assert set(log.read_text().split()) == {"JSON", "TOML"}
    assert "blocked by PreToolUse hook" in sent(codex_model)
