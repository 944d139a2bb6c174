"""The shell scripts: their options, where they find the tools, and what they need of the machine."""

import os
import shutil
import signal
import sys
from pathlib import Path

import pytest
from harness import WORK, wait_for

INSTALLED = Path(sys.executable).parent


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--nope"], "unknown option --nope"),
        (["--nope=1"], "unknown option --nope"),
        (["claude", "codex"], "give one provider, or none for all"),
        (["--repo"], "the last option needs a value"),
        (["--jobs"], "the last option needs a value"),
        (["--stdin", "--repo=a/b"], "--stdin cannot go with --watch or --repo"),
        (["--watch", "--stdin"], "--stdin cannot go with --watch or --repo"),
    ],
)
def test_a_bad_command_line_gets_one_line(world, words, message):
    assert world.tick(*words, check=2).stderr == f"handle-issues: {message}; see --help\n"


def test_a_linked_script_needs_no_path_to_the_tools_and_no_tmpdir(world):
    link = world.host.home / "tick"
    link.symlink_to(os.path.relpath(INSTALLED / "handle-issues", link.parent))
    path = os.pathsep.join(map(str, (world.agent_dir, world.host.tools)))
    n = world.add_issue()
    seen = world.agent_dir / "path"
    world.agent(WORK | {"run": [["sh", "-c", f"printenv PATH >{seen}"]]})

    result = world.run(link, "--max-turns=7", env={"PATH": path, "TMPDIR": world.root / "gone"})

    assert world.labels(n) == {"claude", "ai-complete"}
    assert "No such file" not in result.stderr
    assert str(INSTALLED) not in seen.read_text()
    [run] = world.agent_runs()
    assert run["argv"][run["argv"].index("--max-turns") + 1] == "7"


def test_with_nowhere_for_a_temporary_file_a_tick_says_so_in_one_line(world):
    mktemp = world.host.tools / "mktemp"
    mktemp.unlink()
    mktemp.symlink_to(shutil.which("false"))
    [line] = world.tick(check=2).stderr.splitlines()
    assert "set TMPDIR" in line


def test_the_watch_passes_each_signal_on_and_waits_for_its_command(world):
    log = world.host.home / "log"
    gate, waiting = world.gate()
    command = f"trap 'echo signal >>log' TERM; echo started >log; {waiting[-1]}; echo ended >>log"
    watch = world.start("ghb-watch", "1h", "sh", "-c", command)
    wait_for(log.exists)

    watch.send_signal(signal.SIGTERM)
    wait_for(lambda: log.read_text().count("signal") == 1)
    watch.send_signal(signal.SIGHUP)
    wait_for(lambda: log.read_text().count("signal") == 2)

    assert watch.poll() is None
    gate.touch()
    world.finish(watch)
    assert log.read_text().split() == ["started", "signal", "signal", "ended"]
