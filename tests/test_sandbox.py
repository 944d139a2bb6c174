"""What an agent can see and change. All secrets here are dummies."""

import os
import socket
import sys
from pathlib import Path

import pytest
from sandboxed import BRANCH, TOKEN, observed, put, shell

pytestmark = pytest.mark.scenario


def test_the_home_directory_sockets_and_other_workspaces_are_out_of_sight(world, home):
    other = world.run("ghb-checkout", stdin=[{"repo": "ann/app", "number": world.add_issue(labels=[])}]).records[0]
    hidden = [put(home / name) for name in (".ssh/id_ed25519", ".config/gh/hosts.yml", ".cargo/credentials.toml")]
    hidden += [world.host.config_file, world.host.state / "host.json", other["workspace"]["path"], home / "s"]
    put(home / ".cargo/bin/cargo")
    shown = put(home / "notes/readme")
    world.sandbox(read=[shown.parent, home / ".local"])
    script = f"ls -d {shown} {' '.join(map(str, hidden))} /run/user; grep -l {TOKEN[2:]} /proc/*/environ"

    with socket.socket(socket.AF_UNIX) as agent_socket, pytest.MonkeyPatch.context() as patch:
        patch.chdir(home)
        agent_socket.bind("s")
        seen = observed(world, script, env={"PATH": f"{home}/.cargo/bin:{home}:{world.host.env['PATH']}"})

    assert seen == [str(shown)]


def test_the_agent_sees_only_its_own_processes_and_can_write_where_the_owner_says(world, home):
    world.sandbox(write=[put(home / "out/old").parent])
    assert observed(world, f"echo new > ~/out/new; ls -d /proc/{os.getpid()}; cat /proc/1/comm") == ["bwrap"]
    assert (home / "out/new").read_text() == "new\n"


def test_an_agent_that_is_installed_under_the_home_directory_runs(world, home):
    root = home / ".local/share/cli/versions/1"
    put(root / "engine", f'#!/bin/sh\nexec {world.agent_dir}/claude "$@"\n')
    (home / ".local/bin").mkdir()
    launcher = put(root / "start", '#!/bin/sh\nexec "$(dirname "$(readlink -f "$0")")/engine" "$@"\n')
    (home / ".local/bin/claude").symlink_to(launcher)
    world.tick(env={"PATH": f"{home}/.local/bin:{world.host.env['PATH']}"})
    assert "ai-complete" in world.labels(1)


def test_toolchains_under_the_home_directory_work_and_caches_stay_warm(world, home):
    tool = '#!/bin/sh\ncat "$(dirname "$(readlink -f "$0")")/../lib/data"\n'
    for root in (".nvm/versions/node/v22", ".local/share/pipx/venvs/black", "dotnet"):
        put(home / root / "lib/data", f"{Path(root).name}\n")
        put(home / root / "bin/tool", tool)
    (home / ".local/bin").mkdir()
    (home / ".local/bin/black").symlink_to(home / ".local/share/pipx/venvs/black/bin/tool")
    path = f"{home}/.nvm/versions/node/v22/bin:{home}/.local/bin:{world.host.env['PATH']}"
    env = {"PATH": path, "DOTNET_ROOT": home / "dotnet"}
    caches = "~/.npm/c ~/.cache/c ~/.cargo/registry/c ~/.nuget/packages/c ~/.gradle/c"
    script = f"tool; black; $DOTNET_ROOT/bin/tool; cat {caches}; echo warm | tee {caches} > /dev/null"

    assert observed(world, script, env=env) == ["v22", "black", "dotnet"]
    world.api("DELETE", "issues/1/labels/ai-complete")
    assert observed(world, script, env=env)[3:] == ["warm"] * 5
    assert not (home / ".npm").exists()


def test_nothing_that_the_agent_plants_runs_or_is_followed_outside_the_sandbox(world, home):
    secret, mark = put(home / "secret", "PRIVATE"), home / "mark"
    plant = f"""mkdir -p .git/hooks; ln -s {secret} link; echo '* filter=x' > .gitattributes
        for hook in pre-commit post-commit pre-push; do echo 'touch {mark}' > .git/hooks/$hook; done
        chmod +x .git/hooks/*
        git config core.fsmonitor 'touch {mark}'; git config filter.x.clean 'touch {mark}; cat'
        ln -sf {mark} .git/info/exclude; ln -s {home} dir"""
    world.agent(shell(plant))

    world.tick()

    assert world.show(BRANCH, "link") == str(secret)
    assert not mark.exists()
    assert secret.exists()


def test_setup_and_verify_are_confined_too(world, home):
    check = f'test ! -e {put(home / "secret")} && test -z "$GH_TOKEN"'
    world.configure(setup=check, verify=check)
    world.tick()
    assert "ai-complete" in world.labels(1)


@pytest.mark.parametrize(("stand_in", "remedy"), [(None, "install bubblewrap"), ("#!/bin/sh\nexit 1", "cannot start")])
def test_without_a_working_sandbox_nothing_is_claimed(world, stand_in, remedy):
    world.add_issue()
    world.configure(sandbox=None)
    (world.host.tools / "bwrap").unlink(missing_ok=True)
    if stand_in:
        put(world.host.tools / "bwrap", stand_in)
    [message] = world.tick(check=2).stderr.splitlines()
    assert remedy in message or sys.platform != "linux"
    assert "sandbox: {mode: none}" in message
    assert not any(entry["write"] for entry in world.github.log())


def test_a_tools_data_directory_stays_out_of_sight(world):
    world.sandbox()
    world.add_issue()
    home = world.host.home
    root = home / ".local/share/app"
    root.mkdir(parents=True)
    (root / "app").write_text("#!/bin/sh\n")
    (root / "app").chmod(0o755)
    (root / "auth.json").write_text("DUMMY")
    (home / ".local/bin").mkdir()
    (home / ".local/bin/app").symlink_to(root / "app")
    world.agent({"run": [["sh", "-c", f"cat {root}/auth.json > seen; :"]]})
    world.tick(env={"PATH": f"{home}/.local/bin:{world.host.env['PATH']}"})
    assert world.show(BRANCH, "seen") == ""


def test_git_is_safe_in_the_workspace_that_status_shows_after_an_unfinished_run(world, home):
    mark = home / "mark"
    world.agent(shell(f"git config core.fsmonitor 'touch {mark}; :'"))
    world.run("bash", "-c", "ghb-discover | ghb-route | ghb-claim -- bash -c 'ghb-checkout | ghb-run'", check=False)
    [kept] = [row for row in world.run("ghb-status", check=False).records if row["state"] == "kept"]
    world.run("git", "status", cwd=kept["path"])
    assert not mark.exists()
