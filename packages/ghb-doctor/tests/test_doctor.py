"""Each broken part is named, with its remedy."""

import json
from datetime import UTC, datetime, timedelta

import pytest
from ghb_doctor.repository import token


def examine(world, *args, check=True, **options):
    result = world.run("ghb-doctor", "--no-cron", *args, check=check, **options)
    return {(each["check"], each["subject"]): each for each in reversed(result.records)}


def only_failure(world, *args, **options):
    [found] = [each for each in examine(world, *args, check=1, **options).values() if each["status"] == "fail"]
    return f"{found['check']}: {found['message']}"


def test_a_sound_set_up_passes_runs_no_agent_and_leaves_no_ref(world):
    before = world.refs()
    found = examine(world, env={"ANTHROPIC_API_KEY": "sk-paid"})
    assert found["lease", "ann/app"]["status"] == "ok"
    assert "subscription pays (ANTHROPIC_API_KEY is kept from it)" in found["agent", "claude"]["message"]
    assert found["agent", "codex"]["status"] == "note"
    assert [entry["event"] for entry in world.agent_log()] == ["login"]
    assert len([entry for entry in world.github.log() if entry["git"] and entry["write"]]) == 2
    assert world.refs() == before


def test_fix_creates_the_ten_labels_and_a_dry_run_writes_nothing(world):
    world.seed(labels=["Claude"])
    assert "--fix" in examine(world, "--dry-run")["labels", "ann/app"]["message"]
    assert "would create codex" in examine(world, "--fix", "--dry-run")["labels", "ann/app"]["message"]
    assert not any(entry["write"] for entry in world.github.log())
    examine(world, "--fix")
    assert len(world.api("GET", "labels")) == 10


def test_an_expired_token_is_found_even_with_warm_caches(world):
    world.tick()
    world.github.add_fault("error", status=401)
    assert "token: GitHub rejected the token" in only_failure(world)


@pytest.mark.parametrize(
    ("seed", "env", "words"),
    [
        ({}, {"GH_TOKEN": None}, "token: no GitHub token"),
        ({}, {"GH_TOKEN": "t-eve"}, "repository: eve may not write"),
        ({}, {"GH_REPO": "ann/typo"}, "repository: the repository ann/typo was not found"),
        ({"archived": True}, {}, "repository: it is archived"),
        ({"reject_pushes": True}, {}, "set `lease_prefix`"),
    ],
)
def test_trouble_with_github(world, seed, env, words):
    world.seed(**seed)
    assert words in only_failure(world, env=env)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"jbos": 2}, "line 1: unknown key 'jbos'"),
        ({"repos": None}, "repository: no repository is named"),
        ({"trusted": "nobody"}, "not a GitHub user"),
        ({"min_free_space": "9999TB"}, "disk: only"),
        ({"providers": {"codex": {"command": "/gone/codex"}}}, "agent: /gone/codex was not found"),
    ],
)
def test_trouble_with_the_config(world, keys, words):
    world.configure(**keys)
    assert words in only_failure(world, "--dry-run")


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("echo git version 2.25.1", "git: git version 2.25.1 is too old"),
        ('for a; do shift; set -- "$@" "${a%%-with-lease=*}"; done; exec GIT "$@"', "a stale update got through"),
    ],
)
def test_trouble_with_git(world, script, words):
    git = world.host.tools / "git"
    real = git.resolve()
    git.unlink()
    git.write_text(f"#!/bin/sh\n{script.replace('GIT', str(real))}\n")
    git.chmod(0o755)
    assert words in only_failure(world)
    assert set(world.refs()) == {"refs/heads/main"}


def test_a_missing_sandbox(world):
    world.configure(sandbox=None)
    (world.host.tools / "bwrap").unlink(missing_ok=True)
    assert "sandbox: bubblewrap" in only_failure(world, "--dry-run")


def test_a_dry_run_starts_no_cli_whose_login_it_would_renew(world):
    world.sandbox()
    login = {"claudeAiOauth": {"accessToken": "dummy", "refreshToken": "dummy", "expiresAt": 1000}}
    (world.host.home / ".claude").mkdir(exist_ok=True)
    (world.host.home / ".claude/.credentials.json").write_text(json.dumps(login))
    assert "would renew its login" in world.run("ghb-doctor", "--dry-run", "--no-cron").stdout
    assert world.agent_log() == []


def test_a_logged_out_agent(world):
    world.agent({"logged_in": False})
    assert "claude setup-token" in only_failure(world, "--dry-run")


def test_an_agent_that_is_too_old(world):
    world.agent({"version": "2.1.200 (Claude Code)"})
    assert "2.1.200 is too old" in only_failure(world, "--dry-run")


def test_an_agent_that_starts_only_outside_the_sandbox(world):
    world.sandbox()
    (world.host.home / "needed").touch()
    (world.agent_dir / "claude").write_text('#!/bin/sh\ntest -e "$HOME/needed"\n')
    assert "does not start in the sandbox" in only_failure(world, "--dry-run")


@pytest.mark.parametrize(("event", "status"), [("PreToolUse", "fail"), ("Stop", "warn")])
def test_a_hook_that_cannot_run_in_the_sandbox(world, event, status):
    world.sandbox()
    (world.host.home / ".claude").mkdir(exist_ok=True)
    hooks = {event: [{"hooks": [{"type": "command", "command": "no-such-checker"}]}]}
    (world.host.home / ".claude/settings.json").write_text(json.dumps({"hooks": hooks}))
    found = examine(world, "--dry-run", check=False)
    assert found["agent", "claude"]["status"] == "ok"
    assert found["hooks", "claude"]["status"] == status
    assert "no-such-checker" in found["hooks", "claude"]["message"]


def test_a_login_that_only_a_run_found_dead(world):
    world.add_issue()
    world.agent({"outcome": "auth"})
    world.tick(check=False)
    assert "ghb-limit --clear claude" in only_failure(world, "--dry-run")


def test_a_stored_api_key_fails_until_it_is_allowed(world):
    world.install("codex")
    (world.host.home / ".codex").mkdir()
    (world.host.home / ".codex/auth.json").write_text('{"OPENAI_API_KEY": "sk-paid"}')
    assert examine(world, "--dry-run")["agent", "codex"]["status"] == "warn"  # Nothing uses it yet.
    world.configure(providers={"codex": {"jobs": 1}})
    assert "providers.codex.billing: api" in only_failure(world, "--dry-run")
    world.configure(providers={"codex": {"billing": "api"}})
    assert "you pay for each token" in examine(world, "--dry-run")["agent", "codex"]["message"]


def ends_in(days):
    return {"github-authentication-token-expiration": f"{datetime.now(UTC) + timedelta(days):%F %T} UTC"}


@pytest.mark.parametrize(
    ("headers", "statuses"),
    [
        ({"x-oauth-scopes": "gist, read:org"}, ["fail"]),
        ({"x-oauth-scopes": ""}, ["ok"]),
        ({"x-oauth-scopes": "repo"}, ["ok", "note"]),
        ({"x-oauth-scopes": "repo, workflow"} | ends_in(30), ["ok"]),
        (ends_in(3), ["ok", "warn"]),
    ],
)
def test_scopes_and_expiry(headers, statuses):
    """The local GitHub's tokens have neither."""
    assert [each.status for each in token("ann", headers)] == statuses
