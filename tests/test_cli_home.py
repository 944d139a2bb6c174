"""What an agent can see and change, and what may leave the machine. All secrets here are dummies."""

import random
import signal
import string

import pytest
from harness import WORK, wait_for
from test_recovery import family, send

pytestmark = pytest.mark.scenario
BRANCH = "feature/1-fix-it"
TOKEN = "t-dummy-token-of-ann"
SHOWN_SETTINGS = (".claude.json", ".claude/settings.json", ".config/mise/config.toml")


def shell(script):
    return {"run": [["sh", "-c", script]]}


def random_text(length, alphabet=string.ascii_letters + string.digits):
    return "".join(random.Random(length).choices(alphabet, k=length))


def put(path, text="secret"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)
    return path


@pytest.fixture
def home(world):
    world.sandbox()
    world.github.seed(users=[{"login": "ann", "token": TOKEN}])
    world.host.env["GH_TOKEN"] = TOKEN
    world.add_issue()
    return world.host.home


def observed(world, script, **tick):
    world.agent(shell(f"({script}) > seen.txt 2>/dev/null"))
    world.tick(**tick)
    return world.show(BRANCH, "seen.txt").split()


def test_only_the_workspace_and_the_clis_own_state_can_be_written(world, home):
    dotfile = put(home / "dotfiles/CLAUDE.md", "mine")
    put(home / ".claude/plugins/p/plugin.json", "plugin")
    put(home / ".claude/statusline.sh", "mine")
    put(home / ".claude.json", "{}")
    (home / ".claude/CLAUDE.md").symlink_to(dotfile)
    targets = "settings.json CLAUDE.md statusline.sh hooks/x plugins/p/plugin.json skills/x .credentials.json"
    script = f"""cat ~/.claude/plugins/p/plugin.json ~/.claude/CLAUDE.md; echo
        for name in {targets}; do echo x > ~/.claude/$name && echo $name; done
        touch "$(git remote get-url origin)/x" && echo store
        echo x > ~/.claude.json; echo x > ~/.bashrc; rm ~/.claude/CLAUDE.md; echo x > ~/.claude/CLAUDE.md"""

    assert observed(world, script) == ["pluginmine", ".credentials.json"]

    assert (home / ".claude.json").read_text() == "{}"
    assert (home / ".claude/CLAUDE.md").read_text() == "mine"
    assert not (home / ".bashrc").exists()


def test_a_link_that_an_agent_leaves_in_the_clis_directory_is_not_followed(world, home):
    private = put(home / "private/note", "PRIVATE")
    script = f"cat {private}; mkdir -p ~/.claude/scripts; ln -s {private.parent} ~/.claude/scripts/l; echo end"
    assert observed(world, script) == ["end"]
    world.api("DELETE", "issues/1/labels/ai-complete")
    assert observed(world, f"{script}-again") == ["end-again"]


@pytest.mark.parametrize("is_killed", [False, True])
def test_the_owners_link_is_put_back_for_a_run_beside_or_after_the_one_that_moved_it(world, home, is_killed):
    mine, private = put(home / "dotfiles/settings.json", "{}"), put(home / "private", "PRIVATE")
    link, ready = put(home / ".claude/other").with_name("settings.json"), world.agent_dir / "ready"
    link.symlink_to(mine)
    gate, waiting = world.gate()
    world.agent(WORK | {"run": [["sh", "-c", f"ln -sf {private} {link}; touch {ready}"], waiting]})
    first = world.start("handle-issues")
    wait_for(ready.exists)
    if is_killed:
        send(family(first), signal.SIGKILL)
    n = world.add_issue()
    world.agent(shell(f"cat {link} {private} > seen.txt; :"))

    world.tick("--stdin", stdin=[{"repo": "ann/app", "number": n}])

    assert world.show(f"feature/{n}-fix-it", "seen.txt") == "{}"
    gate.touch()
    world.finish(first, check=False)
    assert link.readlink() == mine


def test_github_tokens_in_shown_settings_and_other_conversations_are_out_of_sight(world, home):
    settings = [put(home / name, f"kept:{TOKEN}:ghp_{random_text(36)} ") for name in SHOWN_SETTINGS]
    talk = [put(home / ".claude" / name, "OTHER") for name in ("history.jsonl", "plans/a.md", "projects/a/b.jsonl")]
    seen = observed(world, f"cat {' '.join(map(str, settings + talk))}; mkdir ~/.claude/auth.json")
    assert seen == ["kept:redacted:redacted"] * 3
    assert all(TOKEN in path.read_text() for path in settings)


@pytest.mark.parametrize(("cli", "name"), [("codex", ".codex/config.toml"), ("cursor", ".cursor/mcp.json")])
def test_other_clis_settings_are_read_only_too(world, home, cli, name):
    world.install("codex", "agent")
    world.api("PUT", "issues/1/labels", {"labels": [cli]})
    paths = [put(home / name, "mine"), put((home / name).with_name("mine") / "hook.py", "mine")]
    assert observed(world, f"echo x | tee {paths[0]} {paths[1]}") == ["x"]
    assert [path.read_text() for path in paths] == ["mine", "mine"]


def test_the_clis_cache_stays_writable(world):
    world.sandbox()
    world.add_issue()
    cache = world.host.home / ".claude/cache"
    cache.mkdir(parents=True)
    (cache / "changelog.md").write_text("x")
    world.agent({"run": [["sh", "-c", "touch ~/.claude/cache/x 2> seen; :"]]})
    world.tick()
    assert world.show(BRANCH, "seen") == ""


def test_the_owner_may_relink_settings_after_a_crash(world):
    world.sandbox()
    world.add_issue()
    home = world.host.home
    (home / ".claude").mkdir()
    for name in "ab":
        (home / name).write_text("{}")
    link = home / ".claude/settings.json"
    link.symlink_to(home / "a")
    _, waiting = world.gate()
    world.agent(WORK | {"run": [waiting]})
    tick = world.start("handle-issues")
    wait_for(world.agent_runs)
    send(family(tick), signal.SIGKILL)
    world.finish(tick, check=False)
    link.unlink()
    link.symlink_to(home / "b")
    (home / "a").unlink()
    world.agent()
    world.tick(check=False)
    assert link.exists()
