"""Find where a Python project declares what its tests need."""

import shlex
from collections.abc import Callable, Collection
from typing import Any

Read = Callable[[str], str | None]

_FOR_TESTS = ("test", "tests", "testing", "dev", "develop", "development")
_REQUIREMENTS = ("requirements.txt", "requirements/base.txt", "tests/requirements.txt", "test/requirements.txt")
_NAMED_REQUIREMENTS = ("requirements-{}.txt", "requirements_{}.txt", "{}-requirements.txt", "{}_requirements.txt")
_MAY_NAME_PYTEST = ("pyproject.toml", "setup.cfg", "tox.ini", "noxfile.py")


def uv_options(read: Read) -> str:
    project = _pyproject(read)
    extras = _table(_table(project, "project"), "optional-dependencies")
    options = [f" --extra {name}" for name in _FOR_TESTS if name in extras]
    options += [f" --group {name}" for name in _FOR_TESTS if name in _table(project, "dependency-groups")]
    if "workspace" in _table(_table(project, "tool"), "uv"):
        options.append(" --all-packages")
    return "".join(options)


def pip_arguments(top: Collection[str], read: Read) -> list[str]:
    """The arguments of each `pip install`. The project comes last, so that no file's copy of it replaces it."""
    project = _pyproject(read)
    patterns = (*_NAMED_REQUIREMENTS, "requirements/{}.txt")
    names = [*_REQUIREMENTS, *(pattern.format(name) for name in _FOR_TESTS for pattern in patterns)]
    installs = [f"-r {name}" for name in names if name.partition("/")[0] in top and read(name) is not None]
    wanted = _group_requirements(_table(project, "dependency-groups"))
    if "setup.py" in top or "project" in project or "build-system" in project:
        wanted = ["-e", _editable(project), *wanted]
    if (installs or wanted) and _uses_pytest(top, read):
        wanted.append("pytest")  # Many projects name it only in tox.ini or in their CI.
    return [*installs, shlex.join(wanted)] if wanted else installs


def _editable(project: dict[str, Any]) -> str:
    """Only running setup.py would tell its extras. So all are asked for, and pip skips those that it lacks."""
    metadata = _table(project, "project")
    is_declared = bool(metadata) and "optional-dependencies" not in str(metadata.get("dynamic"))
    extras = [name for name in _FOR_TESTS if not is_declared or name in _table(metadata, "optional-dependencies")]
    return f".[{','.join(extras)}]" if extras else "."


def _group_requirements(groups: dict[str, Any]) -> list[str]:
    """ghb reads dependency groups itself, since pip does so only from 25.1 on."""
    names, requirements = list(_FOR_TESTS), []
    for name in names:  # The list grows as groups include others.
        entries = groups.get(name)
        for entry in entries if isinstance(entries, list) else []:
            if isinstance(entry, str):
                requirements.append(entry)
            elif isinstance(entry, dict) and str(entry.get("include-group")) not in names:
                names.append(str(entry.get("include-group")))
    return list(dict.fromkeys(requirements))


def _uses_pytest(top: Collection[str], read: Read) -> bool:
    if "pytest.ini" in top or "conftest.py" in top or read("tests/conftest.py") is not None:
        return True
    return any("pytest" in (read(name) or "") for name in _MAY_NAME_PYTEST if name in top)


def _pyproject(read: Read) -> dict[str, Any]:
    """A broken file counts as a project, so that the installer says what is wrong with it."""
    import tomllib  # It takes 10 ms, and only Python projects need it.

    try:
        return tomllib.loads(read("pyproject.toml") or "")
    except tomllib.TOMLDecodeError:
        return {"project": {}}


def _table(parent: dict[str, Any], key: str) -> dict[str, Any]:
    found = parent.get(key)
    return found if isinstance(found, dict) else {}
