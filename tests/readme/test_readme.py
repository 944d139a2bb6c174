"""The README's own commands, from a fresh home directory."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from host import WIDE, on_terminal

ROOT = Path(__file__).parents[2]
README = (ROOT / "README.md").read_text()
# With no config the sandbox lets an agent write only in its workspace, so this one keeps no log.
CLAUDE = """#!/bin/sh
case "$1" in
  --version) echo "2.1.358 (Claude Code)" ;;
  auth) echo '{"loggedIn":true,"authMethod":"claude.ai","apiProvider":"firstParty"}' ;;
  *) cat >/dev/null; echo fixed >fix.txt
    printf '%s\\n' '{"type":"result","subtype":"success","is_error":false,"result":"Done.\\nghb-outcome: complete"}' ;;
esac
"""


def words(text):
    """Without colours, links, spacing and ages."""
    return " ".join(re.sub(r"\x1b\[[\d;]*m|\x1b\]8;.*?\x1b\\|\b\d+s\b", "", text).split())


def test_the_demo_prints_what_the_readme_shows():
    env = os.environ | WIDE
    printed = words(on_terminal(lambda screen: subprocess.Popen([ROOT / "bin/demo"], stdout=screen, env=env)))
    shown = re.search(r"(?ms)^```text\n\$ bin/demo(.*?)^```", README)[1]
    assert [part for part in map(words, shown.split("…")) if part not in printed] == []


def published(world):
    """A git repository of the tree as it stands."""
    copy = shutil.copytree(ROOT, world.root / "ghb", ignore=shutil.ignore_patterns(".*", "__pycache__"))
    world.run("sh", "-ec", "git init -q; git add .; git -c user.name=a -c user.email=a@b commit -qm All", cwd=copy)
    return copy


def test_three_commands_lead_to_a_pull_request(world):
    steps = re.search(r"(?ms)^```sh\n(pipx install.*?)^```", README)[1]
    install, *rest = steps.replace("URL-OF-THIS-REPOSITORY", published(world).as_uri()).splitlines()
    home, clone = world.host.home, world.host.home / "app"
    world.host.config_file.unlink()
    (world.agent_dir / "claude").write_text(CLAUDE)
    (world.host.tools / "pipx").symlink_to(shutil.which("pipx", path=Path(sys.executable).parent))
    places = {"PIPX_HOME": str(home / ".local/share/pipx"), "PIPX_BIN_DIR": str(home / ".local/bin")}
    # Only the install gets this machine's settings, for the package index.
    path = f"{world.host.tools}:{os.environ['PATH']}"
    subprocess.run(install, shell=True, check=True, env=os.environ | places | {"PATH": path})
    world.run("git", "init", "-q", clone)
    world.run("git", "remote", "add", "origin", "git@github.com:ann/app.git", cwd=clone)
    n = world.add_issue()

    assert len(rest) == 2
    for step in rest:
        world.run(
            "/bin/sh", "-c", step, cwd=clone, env={"PATH": f"{home}/.local/bin:{world.agent_dir}:{world.host.tools}"}
        )

    assert world.labels(n) == {"claude", "ai-complete"}
    assert f"Closes #{n}" in world.pulls()[0]["body"]
    assert world.show(f"feature/{n}-fix-it", "fix.txt") == "fixed\n"
