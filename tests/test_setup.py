"""The set-up: detected, kept and copied. A script stands in for npm."""

import json
import os
import time

import pytest
from harness import WORK

pytestmark = pytest.mark.scenario
NODE = {"package.json": "{}", "package-lock.json": "one"}
INSTALL = "mkdir -p node_modules; cat package-lock.json > node_modules/lib"


def fake_npm(world, script=INSTALL):
    """Returns a function that counts its runs."""
    counter, program = world.agent_dir / "npm-runs", world.host.tools / "npm"
    counter.touch()
    program.write_text(f"#!/bin/sh\necho >> {counter}\n{script}\n")
    program.chmod(0o755)
    return lambda: len(counter.read_text())


def seen(world, script, **issue):
    """What `script` prints when a new item's agent runs it."""
    world.agent(WORK | {"run": [["sh", "-c", f"({script}) > {world.agent_dir}/seen 2>&1 || :"]]})
    world.add_issue(**issue)
    world.tick()
    return (world.agent_dir / "seen").read_text().strip()


def test_the_kept_copy_is_built_once_outlives_the_base_and_follows_the_lock_file(world):
    world.sandbox()
    world.push("main", NODE)
    runs = fake_npm(world, f"{INSTALL}; mkdir -p ~/.cargo/registry/src; echo crate > ~/.cargo/registry/src/a")
    world.add_issue()
    assert seen(world, "cat node_modules/lib; echo changed > node_modules/lib") == "one"
    world.push("main", {"other.txt": "new"})
    assert seen(world, "pwd; cat ~/.cargo/registry/src/a node_modules/lib").split() == ["/ghb/work", "crate", "one"]
    assert runs() == 1
    world.push("main", {"package-lock.json": "two"})
    assert (seen(world, "cat node_modules/lib"), runs()) == ("two", 2)
    assert "node_modules" not in world.git("ls-tree", "-r", "feature/1-fix-it")


def test_what_was_built_from_the_sources_is_not_used_for_another_commit(world):
    world.sandbox()
    world.push("main", NODE | {"source": "old"})
    fake_npm(world, "mkdir dist; cp source dist/built")
    assert seen(world, "cat dist/built") == "old"
    world.push("main", {"source": "new"})
    assert seen(world, "cat dist/built") == "new"


def test_a_branch_with_another_lock_file_gets_its_own_after_the_bases(world):
    world.sandbox()
    world.push("main", NODE)
    runs = fake_npm(world)
    pull = {"head": "topic", "files": {"package-lock.json": "topic"}}
    assert (seen(world, "cat node_modules/lib", pull=pull), runs()) == ("topic", 2)


def test_a_failed_detected_setup_is_told_stops_nothing_and_is_tried_again_later(world):
    world.sandbox()
    world.push("main", NODE | {"go.mod": ""})
    runs = fake_npm(world, "echo no such package; echo A complete log of this run is in /gone; exit 1")
    seen(world, "true")
    seen(world, "true")
    assert (runs(), "ai-complete" in world.labels(3)) == (1, True)
    for text in (world.comments(3)[0], json.dumps(world.agent_runs()[-1])):
        assert "no such package" in text
        assert "`go` is not installed" in text
        assert "/gone" not in text
    [path] = world.host.home.glob("**/kept/*/contents.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"made_at": time.time() - 4 * 3600}))
    seen(world, "true")
    assert runs() == 2


def test_a_copy_has_the_variables_hooks_and_git_settings_of_its_setup(world):
    world.sandbox()
    world.push("main", {"deps.txt": "a"})
    setup = f"""echo >> {world.agent_dir}/runs
        mkdir -p .git/hooks env/bin; touch .git/hooks/mark env/pyvenv.cfg; git config filter.tidy.clean cat
        printf '%s\\n' 'DB=a b=c' GH_TOKEN=x ANTHROPIC_BASE_URL=x https_proxy=x >> "$GHB_ENV"
    """
    world.configure(setup=setup, setup_cache=["deps.txt"])
    seen(world, "true")
    world.push("main", {"other.txt": "new"})
    lines = seen(world, "ls .git/hooks; git config filter.tidy.clean; env").splitlines()
    assert {"mark", "cat", "DB=a b=c"} <= set(lines)
    assert any(line.startswith("PATH=/ghb/work/env/bin:") for line in lines)
    assert not [line for line in lines if line.endswith("=x")]
    assert (world.agent_dir / "runs").read_text() == "\n"


def test_without_a_sandbox_nothing_is_reused_and_false_turns_it_off(world):
    world.push("main", NODE)
    runs = fake_npm(world)
    assert [seen(world, "cat node_modules/lib"), seen(world, "cat node_modules/lib"), runs()] == ["one", "one", 2]
    world.configure(setup=False)
    assert (seen(world, "ls -d node_* 2>/dev/null"), runs()) == ("", 2)


@pytest.mark.parametrize("ending", ["true", "false"])
def test_setup_neither_commits_nor_discards_uncommitted_work(world, ending):
    world.add_issue()
    world.configure(setup=f"echo setup >> README.md; touch made staged; git add staged; {ending}")
    stages = world.run("sh", "-c", "ghb-discover | ghb-route | ghb-claim | ghb-checkout")
    work = stages.records[0]["workspace"]["path"]
    world.run("sh", "-c", "echo mine > README.md; echo new > new.txt", cwd=work)
    world.agent({})
    world.run("ghb-run", stdin=stages.stdout, check=False)
    assert world.run("cat", "README.md", "new.txt", cwd=work).stdout == "mine\nnew\n"
    subjects = world.run("git", "log", "--format=%s", cwd=work).stdout
    assert "setup" not in subjects
    assert world.run("git", "ls-files", "made", "staged", cwd=work).stdout == ""


def test_many_files_take_one_ignore_rule(world):
    world.configure(setup="mkdir deps; cd deps; seq 3000 | xargs touch")
    assert seen(world, "cat .git/info/exclude") == "/deps/"


def test_the_sweep_takes_an_unused_copy(world):
    world.sandbox()
    world.push("main", NODE)
    fake_npm(world)
    seen(world, "true")
    [path] = world.host.home.glob("**/kept/*/contents.json")
    for old in (path.parent, world.host.state / "swept"):
        os.utime(old, (1, 1))
    seen(world, "true", repo="ann/app", labels=[])
    assert not path.exists()


def test_the_doctor_shows_the_setup(world):
    world.push("main", NODE)
    records = world.run("ghb-doctor", "--no-cron", check=False).records
    [finding] = [record for record in records if record["check"] == "setup"]
    assert finding["status"] == "warn"
    assert "detected: npm ci" in finding["message"]
    assert "PATH has no `npm`" in finding["message"]
