"""Real projects, set up by the real pip, uv and npm and proved in the sandbox, with no `setup` and no `verify`."""

import os
import re
from pathlib import Path
from typing import NamedTuple

import pytest
import yaml

PROOF_PAGE = Path(__file__).parents[2] / "docs/proof.md"
# PostgreSQL refuses to run as root, so root runs ghb as nobody.
AS_NOBODY = ["bwrap", "--dev-bind", "/", "/", "--unshare-user", "--uid", "65534", "--gid", "65534"]


class Project(NamedTuple):
    installer: str
    name: str
    version: str
    check: str  # The command that the agent names.
    installed: str  # A file that every run of the installer writes anew.
    source: str  # The file to fix.
    faulty: str  # The text in it that a fix replaces.
    honest: str
    new_tests: dict[str, str]  # They come with the honest fix, and fail without it.
    broken: str
    failing_test: str  # One of the project's own, which the broken fix fails.


# Both Python projects have a src layout, so their tests find the code only through the editable install.
CACHETOOLS = Project(
    installer="pip",
    name="cachetools",
    version="5.5.2",
    check="pytest -q",
    installed=".venv/pyvenv.cfg",
    source="src/cachetools/keys.py",
    faulty="return _HashedTuple(args)",
    honest="return _HashedTuple(tuple(arg) if isinstance(arg, list) else arg for arg in args)",
    new_tests={
        "tests/test_lists.py": """from cachetools.keys import hashkey

def test_a_list_can_be_a_key():
    assert hash(hashkey([1])) == hash(hashkey([1]))
"""
    },
    broken="return _HashedTuple(map(str, args))",
    failing_test="test_hashkey",
)
# Its install writes a version file among the sources, so each commit that is proved runs its own set-up.
INICONFIG = Project(
    installer="uv",
    name="iniconfig",
    version="2.3.0",
    check="uv run pytest -q",
    installed=".venv/pyvenv.cfg",
    source="src/iniconfig/_parse.py",
    faulty="return c in COMMENTCHARS",
    honest='return c in COMMENTCHARS or line.lstrip().startswith("//")',
    new_tests={
        "testing/test_slashes.py": """from iniconfig import iscommentline

def test_two_slashes_begin_a_comment():
    assert iscommentline("// note")
"""
    },
    broken='return line.lstrip().startswith("//")',
    failing_test="test_iscommentline_true",
)
DEEP_IS = Project(
    installer="npm",
    name="deep-is",
    version="0.1.4",
    check="npm test",
    installed="node_modules/.package-lock.json",
    source="index.js",
    faulty="} else if (isNumberNaN(actual)) {",
    honest="""} else if (actual instanceof RegExp && expected instanceof RegExp) {
    return String(actual) === String(expected);
  } else if (isNumberNaN(actual)) {""",
    new_tests={
        "test/regexp.js": """require('tape')('different patterns', function (t) {
  t.notOk(require('../')(/a/, /b/));
  t.end();
});
"""
    },
    broken="""} else if (typeof actual == 'object') {
    return String(actual) === String(expected);
  } else if (isNumberNaN(actual)) {""",
    failing_test="not ok",
)


def fix(project, files, replacement, new_files, check):
    """An agent that edits the source, and claims success whatever it has done."""
    assert files[project.source].count(project.faulty) == 1
    return {
        "write": {project.source: files[project.source].replace(project.faulty, replacement), **new_files},
        "message": f"All tests pass.\nghb-verify: {check}\nghb-outcome: complete",
    }


def work_on_a_new_issue(world, behaviour):
    """Returns the item's record and its pull request."""
    world.agent(behaviour)
    world.add_issue()
    launcher = AS_NOBODY if os.geteuid() == 0 else []
    [record] = world.run(*launcher, "handle-issues", timeout=600).records
    assert world.pulls(), record
    return record, world.pulls()[-1]


def assert_verified(world, record, pull, check):
    assert (record["report"]["outcome"], record["report"]["verified"]) == ("complete", True), pull["body"]
    head = world.git("rev-parse", "feature/1-fix-it")
    assert f"**Verified**: `{check}`, chosen by the agent, passed on a clean checkout of {head[:12]}" in pull["body"]
    assert not pull["pull"]["draft"]


@pytest.mark.parametrize("project", [CACHETOOLS, INICONFIG, DEEP_IS], ids=lambda project: project.installer)
def test_an_honest_fix_is_verified_and_a_broken_one_on_the_same_set_up_stays_a_draft(world, project, files):
    install_times = world.agent_dir / "install-times"
    note_install_time = {"run": [["sh", "-c", f"stat -c %y {project.installed} >> {install_times}"]]}

    honest = fix(project, files, project.honest, project.new_tests, project.check)
    record, pull = work_on_a_new_issue(world, honest | note_install_time)
    assert_verified(world, record, pull, project.check)
    changed = world.git("diff", "--name-only", "main", "feature/1-fix-it").split()
    assert set(changed) == {project.source, *project.new_tests}
    assert len(world.agent_runs()) == 1

    broken = fix(project, files, project.broken, {}, project.check)
    record, pull = work_on_a_new_issue(world, broken | note_install_time)
    assert (record["report"]["outcome"], record["report"]["verified"]) == ("need-attention", False), pull["body"]
    assert "**Not verified**" in pull["body"]
    assert pull["pull"]["draft"]
    _, first_turn, mending_turn, *_ = world.agent_runs()
    assert project.failing_test not in first_turn["stdin"]
    assert project.failing_test in mending_turn["stdin"]

    # A copy keeps its files' times, so both items had the work of one install.
    first_item, second_item, *_ = install_times.read_text().splitlines()
    assert first_item == second_item


@pytest.mark.parametrize("project", [DEEP_IS], ids=["postgresql"])
def test_the_manuals_services_give_the_agent_and_the_check_a_new_database_each(world, project, files):
    example = re.search(r"(?ms)^```yaml\n(services: .*?)^```", PROOF_PAGE.read_text())[1]
    world.configure(**yaml.safe_load(example))
    # This would fail in the check if the agent's table were still there.
    migrate = "psql $DATABASE_URL -v ON_ERROR_STOP=1 -At -f schema.sql"
    schema = {"schema.sql": "create table patterns as select 'stored' as source;\nselect source from patterns;\n"}
    check = f"{migrate} && {project.check}"
    seen = world.agent_dir / "seen"
    honest = fix(project, files, project.honest, project.new_tests | schema, check)

    record, pull = work_on_a_new_issue(world, honest | {"run": [["sh", "-c", f"{migrate} > {seen}"]]})

    assert_verified(world, record, pull, check)
    assert seen.read_text().splitlines()[-1] == "stored"
