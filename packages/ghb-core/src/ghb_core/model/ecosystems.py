"""Choose the commands that install a project's dependencies, from its lock and project files."""

import fnmatch
import re
from collections.abc import Callable, Collection
from typing import NamedTuple

from ghb_core.model import python_projects


class Ecosystem(NamedTuple):
    marks: str  # Patterns of files at the top of the repository. Any of them chooses this row.
    tool: str
    command: str  # `{python}` stands for the part that depends on a Python project's files.


class Family(NamedTuple):
    """The package managers of one language. The first that fits is used."""

    rows: tuple[Ecosystem, ...]
    inputs: str  # Patterns of the files, at any depth, that decide what is installed.


class Step(NamedTuple):
    command: str
    tool: str | None = None
    inputs: tuple[str, ...] = ()


# Where the owner's own Pythons will not do, uv must download one to a place that later commands see.
# `uv sync` passes over the virtual environments on PATH, and `--system` makes the search do the same.
_UV = (
    "uv python find --system >/dev/null 2>&1 || export UV_PYTHON_INSTALL_DIR=~/.cache/uv-python; "
    "uv sync --frozen{python}"
)
_BUNDLER = 'export BUNDLE_PATH="$PWD/.bundle/gems"; bundle install; echo "BUNDLE_PATH=$BUNDLE_PATH" >>"$GHB_ENV"'
_NODE = (
    Ecosystem("pnpm-lock.yaml", "pnpm", "pnpm install --frozen-lockfile"),
    Ecosystem("yarn.lock", "yarn", "yarn install --frozen-lockfile"),
    Ecosystem("bun.lock bun.lockb", "bun", "bun install --frozen-lockfile"),
    Ecosystem("package-lock.json npm-shrinkwrap.json", "npm", "npm ci --no-audit --no-fund"),
    Ecosystem("package.json", "npm", "npm install --no-package-lock --no-audit --no-fund"),
)
_PYTHON = (
    Ecosystem("uv.lock", "uv", _UV),
    Ecosystem("poetry.lock", "poetry", "POETRY_VIRTUALENVS_IN_PROJECT=true poetry install -n --all-extras"),
    Ecosystem("pyproject.toml setup.py *requirements*", "python3", "python3 -m venv .venv{python}"),
)
_JAVA = (
    Ecosystem("mvnw", "java", "sh mvnw -B dependency:go-offline"),
    Ecosystem("pom.xml", "mvn", "mvn -B dependency:go-offline"),
    Ecosystem("gradlew", "java", "sh gradlew --no-daemon dependencies"),
    Ecosystem("build.gradle build.gradle.kts", "gradle", "gradle --no-daemon dependencies"),
)
_NODE_INPUTS = (
    "package.json package-lock.json npm-shrinkwrap.json pnpm-*.yaml .pnpmfile.* yarn.lock bun.lock* bunfig.toml "
    ".npmrc .yarnrc* .yarn/* .nvmrc .node-version *.patch *.prisma *.tgz"
)
# An editable install compiles its extensions once, so their sources count too.
_PYTHON_INPUTS = (
    "pyproject.toml setup.py setup.cfg tox.ini uv.lock uv.toml poetry.lock poetry.toml .python-version *requirements* "
    "*constraints* *.whl *.c *.cc *.cpp *.h *.hpp *.pyx *.pxd *.rs *.f90 CMakeLists.txt meson.build"
)
FAMILIES = (
    Family(_NODE, _NODE_INPUTS),
    Family(_PYTHON, _PYTHON_INPUTS),
    Family((Ecosystem("Cargo.toml", "cargo", "cargo fetch"),), "Cargo.toml Cargo.lock rust-toolchain* .cargo/*"),
    Family((Ecosystem("go.mod go.work", "go", "go mod download"),), "go.mod go.sum go.work*"),
    Family((Ecosystem("Gemfile", "bundle", _BUNDLER),), "Gemfile* *.gemspec .ruby-version"),
    Family(_JAVA, "pom.xml .mvn/* *.gradle *.gradle.kts gradle.* gradle/*"),
    Family((Ecosystem("*.sln *.slnx *.??proj", "dotnet", "dotnet restore"),), "*.sln* *proj *.props *.config *.json"),
)
TOOL_VERSION_FILES = (".tool-versions", "mise.toml", ".mise.toml")
# What installing dependencies leaves in a project. Anything else may have been built from the sources.
_DEPENDENCIES = (
    "node_modules .pnpm-store .pnp.* .yarn .yarn/* .husky/_ .venv *.egg-info .eggs __pycache__ Cargo.lock go.sum "
    "go.work.sum .bundle .bundle/* Gemfile.lock .gradle .kotlin .mvn/* obj"
)
# In a package.json, these run the project's own code during the install, or copy its files into node_modules.
USES_SOURCES = r'"(pre|post)?install" *:|"file:|"injected" *:'


def detect(top: Collection[str], read: Callable[[str], str | None]) -> list[Step]:
    """One step for each language. `top` has the names at the top of the tree, and `read` gives a file's text."""
    steps = []
    for family in FAMILIES:
        row = next((row for row in family.rows if any(fnmatch.filter(top, mark) for mark in row.marks.split())), None)
        command = _command(row, top, read) if row else None
        if row and command:
            steps.append(Step(command, row.tool, (*family.inputs.split(), *TOOL_VERSION_FILES)))
    return steps


def _command(row: Ecosystem, top: Collection[str], read: Callable[[str], str | None]) -> str | None:
    if row.tool == "uv":
        return row.command.format(python=python_projects.uv_options(read))
    if row.tool == "python3":
        installs = [f"; .venv/bin/pip install -q {words}" for words in python_projects.pip_arguments(top, read)]
        return row.command.format(python="".join(installs)) if installs else None
    return row.command


def matcher(patterns: Collection[str]) -> Callable[[str], bool]:
    """A test of whether a pattern fits a path, or its end from any directory on. `*` also matches slashes."""
    either = "|".join(map(fnmatch.translate, patterns)) or "(?!)"
    expression = re.compile(f"(?s:.*/)?(?:{either})")
    return lambda path: expression.match(path) is not None


def holds_only_dependencies(made: Collection[str]) -> bool:
    is_dependency = matcher(_DEPENDENCIES.split())
    return all(is_dependency(top.rstrip("/")) for top in made)
