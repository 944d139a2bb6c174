"""Which set-up a project gets, and what is made of its output."""

import pytest
from ghb_core.model import ecosystems, setup_output

PROJECT = "[project]\nname = 'a'\n[project.optional-dependencies]\ntest = []\ngpu = []\n"
GROUPS = "[dependency-groups]\ndev = [{include-group = 'b'}]\nb = ['x>1', {include-group = 'dev'}]\ndocs = ['y']\n"


def detect(files):
    return ecosystems.detect({path.partition("/")[0] for path in files}, files.get)


@pytest.mark.parametrize(
    ("names", "tools"),
    [
        ("README.md docs/package.json pyproject.toml requirements.md", ""),
        ("package.json package-lock.json", "npm"),
        ("package.json pnpm-lock.yaml", "pnpm"),
        ("package.json yarn.lock Gemfile", "yarn bundle"),
        ("package.json bun.lockb", "bun"),
        ("pyproject.toml uv.lock Cargo.toml", "uv cargo"),
        ("pyproject.toml poetry.lock", "poetry"),
        ("go.mod pom.xml App.csproj", "go mvn dotnet"),
        ("build.gradle.kts gradlew", "java"),
    ],
)
def test_each_language_gets_one_tool(names, tools):
    assert [step.tool for step in detect(dict.fromkeys(names.split(), ""))] == tools.split()


@pytest.mark.parametrize(
    ("files", "ending"),
    [
        ({"pyproject.toml": PROJECT + GROUPS}, "-q -e '.[test]' 'x>1'"),
        ({"pyproject.toml": PROJECT + GROUPS, "uv.lock": ""}, "--frozen --extra test --group dev"),
        ({"pyproject.toml": "[broken"}, "develop,development]'"),
        ({"setup.py": "", "tox.ini": "deps = pytest"}, "development]' pytest"),
        ({"requirements/test.txt": ""}, "-q -r requirements/test.txt"),
    ],
)
def test_a_python_project_gets_what_its_tests_need(files, ending):
    [step] = detect(files)
    assert step.command.endswith(ending)


@pytest.mark.parametrize(
    ("made", "is_safe"),
    [
        (["node_modules/", "a/node_modules/", "src/a.egg-info/", ".husky/_/"], True),
        (["dist/"], False),
        (["a.so"], False),
    ],
)
def test_only_dependencies_cannot_go_stale(made, is_safe):
    assert ecosystems.holds_only_dependencies(made) == is_safe


def test_many_files_share_a_rule_that_hides_no_source():
    many = [name for n in range(100) for name in (f"deps/{n}/a", f"src/{n}.o")]
    patterns = setup_output.ignore_patterns([*many, "gen/a b", "src/made.c"], {"deps/", "gen/"}, ["src/main.c"])
    assert patterns == ["/deps/", "*.o", "/gen/a\\ b", "/src/made.c"]


@pytest.mark.parametrize(
    ("log", "ending"),
    [("first line\nsecond\nthird", "second\nthird"), ("a very long single line", "single line"), ("short", "short")],
)
def test_a_log_is_never_cut_inside_a_word(log, ending):
    assert setup_output.last_words(log, 14) == ending
