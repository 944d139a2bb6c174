"""Cron's environment, as a crontab gives it. The `crontab` program here is the test's own."""

import shutil
import sys
from pathlib import Path

import pytest

BIN = Path(sys.executable).parent


def install(world, text):
    (world.host.home / "table").write_text(text)
    program = world.host.tools / "crontab"
    program.write_text('#!/bin/sh\n[ "$*" = -l ] && cat "$HOME/table"\n')
    program.chmod(0o755)


def by_hand(world, command, *, path=None, api=True):
    path = path or [world.agent_dir, BIN, world.host.tools]
    where = f"GITHUB_API_URL = '{world.github.url}'\n" if api else ""
    install(world, f"# Mine.\nPATH={':'.join(map(str, path))}\n{where}*/5 * * * * {command}\n")


def troubles(world, status="fail", check=1, **options):
    found = world.run("ghb-doctor", "--dry-run", check=check, **options).records
    return [f"{each['where']} {each['check']}: {each['message']}" for each in found if each["status"] == status]


def env_file(world):
    return world.host.config_file.with_name("env")


def test_its_own_lines_pass_and_keep_tokens_private(world):
    world.configure(repos=None)
    login = {"CLAUDE_CODE_OAUTH_TOKEN": "oat-secret", "ANTHROPIC_API_KEY": "sk-paid"}
    printed = world.run("ghb-doctor", "--crontab", "--repo", "ann/app", env=login)
    assert not any(secret in printed.stdout + printed.stderr for secret in ("t-ann", "oat-secret"))
    assert env_file(world).stat().st_mode & 0o777 == 0o600
    assert "oat-secret" in env_file(world).read_text()
    assert "sk-paid" not in env_file(world).read_text()
    [drain] = [line for line in printed.stdout.splitlines() if "handle-notifications" in line]
    assert drain.startswith("# ")

    install(world, printed.stdout)
    warnings = troubles(world, "warn", check=0, env={"GH_TOKEN": None})
    assert any("only in this shell, not under cron: no GitHub token" in each for each in warnings)


def test_the_env_file_takes_ghs_token_and_keeps_what_was_added(world):
    added = "export CLAUDE_CODE_OAUTH_TOKEN=kept\nexport NOTE='two\nPATH=lines'\n"
    env_file(world).write_text(f"export GITHUB_TOKEN=t-old\n{added}")
    gh = world.host.tools / "gh"
    gh.write_text("#!/bin/sh\necho t-ann\n")
    gh.chmod(0o755)
    world.run("ghb-doctor", "--crontab", "--dry-run", env={"GH_TOKEN": None})
    assert "t-old" in env_file(world).read_text()
    world.run("ghb-doctor", "--crontab", env={"GH_TOKEN": None})
    assert env_file(world).read_text().endswith(f"_TOKEN=t-ann\n{added}")
    assert "t-old" not in env_file(world).read_text()


@pytest.mark.parametrize("others", [[], ["codex"]])
def test_an_agent_missing_from_crons_path(world, others):
    world.install(*others)
    for name in others:
        (world.host.tools / name).symlink_to(world.agent_dir / name)
    by_hand(world, "GH_TOKEN=t-ann handle-issues >/dev/null 2>&1", path=[BIN, world.host.tools])
    [failure] = troubles(world)
    assert failure.startswith(f"cron agent: it is in {world.agent_dir}, which is not on cron's PATH")


def test_a_line_is_read_as_a_shell_would_but_its_other_commands_never_run(world):
    world.install("codex")
    (world.host.tools / "codex").symlink_to(world.agent_dir / "codex")
    (world.host.home / "100%").write_text("t-ann")
    command = r"touch ran; cd / && export GH_TOKEN=$(cat ~/100\%) && nohup handle-issues codex --repo=ann/app | cat"
    by_hand(world, command, path=[BIN, world.host.tools])
    assert troubles(world, check=0) == []
    assert not (world.host.home / "ran").exists()


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("GH_TOKEN=t-expired handle-issues", "cron token: GitHub rejected the token"),
        ("handle-issues", "cron token: no GitHub token"),
        (". ./gone && handle-issues", "cron cron: its line fails before handle-issues"),
        ("GH_TOKEN=t-ann /gone/handle-issues", "cron cron: it cannot find /gone/handle-issues"),
    ],
)
def test_a_line_that_would_fail(world, command, words):
    by_hand(world, command)
    [failure] = troubles(world)
    assert failure.startswith(words)
    assert "ghb-doctor --crontab" in failure


def test_a_crontab_that_names_another_github_gets_no_request(world):
    by_hand(world, f"GITHUB_API_URL={world.github.url}/other GH_TOKEN=t-ann handle-issues", api=False)
    [failure] = troubles(world)
    assert "it would talk to" in failure
    assert not any("/other" in str(entry) for entry in world.github.log())


@pytest.mark.skipif(
    any(shutil.which(name, path="/usr/bin:/bin") for name in ("gh", "claude", "codex", "agent", "cursor-agent")),
    reason="cron's own PATH would reach a real one",
)
def test_with_no_crontab_it_says_what_cron_would_lack(world):
    [note] = [each for each in troubles(world, "note", check=0) if each.startswith("cron")]
    assert "lacks claude or its login, the GitHub token" in note


def test_the_env_file_is_renewed_outside_a_clone_but_never_with_a_dead_token(world):
    world.configure(repos=None)
    install(world, world.run("ghb-doctor", "--crontab", "--repo", "ann/app").stdout)
    world.run("ghb-doctor", "--crontab", env={"GH_TOKEN": "t-bob"})
    refused = world.run("ghb-doctor", "--crontab", env={"GH_TOKEN": "t-expired"}, check=2)
    assert "GitHub rejected the token" in refused.stderr
    assert refused.stdout == ""
    assert "GH_TOKEN=t-bob\n" in env_file(world).read_text()


def test_a_repository_that_no_line_scans(world):
    world.seed("ann/site")
    world.configure(repos=["ann/app", "ann/site"])
    by_hand(world, "GH_TOKEN=t-ann handle-issues --repo Ann/App")
    found = world.run("ghb-doctor", "--dry-run").records
    assert [each["subject"] for each in found if "no crontab line scans it" in each["message"]] == ["ann/site"]
    assert not any("all holds" in each["message"] for each in found)


def test_a_line_that_finds_its_repository_in_a_clone(world):
    world.configure(repos=None)
    world.run("git", "init", "-q", "app")
    world.run("git", "-C", "app", "remote", "add", "origin", "git@github.com:ann/app.git")
    by_hand(world, "cd app && GH_TOKEN=t-ann handle-issues")
    assert troubles(world, check=0) == []


def test_sound_lines_that_cron_does_not_run(world):
    by_hand(world, "GH_TOKEN=t-ann handle-issues")
    world.tick()
    assert not any("cron daemon" in each for each in troubles(world, "warn", check=0))
    (world.host.state / "last-discover.json").write_text('{"at": "2001-01-01T00:00:00Z"}')
    assert any("cron daemon" in each for each in troubles(world, "warn", check=0))


def test_the_recommenders_line_is_off_until_its_state_issue_exists(world):
    off = "Off: it needs `ghb-recommend --init` first."
    assert off in world.run("ghb-doctor", "--crontab", "--dry-run").stdout
    world.run("ghb-recommend", "--init")
    printed = world.run("ghb-doctor", "--crontab", "--dry-run").stdout
    assert "# ghb: rank the backlog into a state issue.\n*/15" in printed
