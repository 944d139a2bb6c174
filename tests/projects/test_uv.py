"""Where the detected set-up has the real uv put a Python that it must download."""

import sys
from pathlib import Path

import pytest
from ghb_core.model import ecosystems

PROJECT = {"pyproject.toml": '[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.11"\n', "uv.lock": ""}


@pytest.mark.parametrize(("has_system_python", "place"), [(True, "unset"), (False, "{home}/.cache/uv-python")])
def test_a_virtual_environment_on_the_path_is_no_python_for_uv(world, has_system_python, place):
    """The PATH has ghb's own environment. A Python downloaded to uv's usual place would vanish with the sandbox."""
    project = world.host.home / "app"
    project.mkdir()
    (project / "pyproject.toml").write_text(PROJECT["pyproject.toml"])
    if has_system_python:
        (world.host.tools / "python3").symlink_to(Path(sys.executable).resolve())
    [step] = ecosystems.detect(PROJECT, PROJECT.get)

    script = f"{step.command}; echo ${{UV_PYTHON_INSTALL_DIR-unset}}"
    result = world.run("bash", "-c", script, cwd=project, env={"UV_OFFLINE": "1"})

    assert result.stdout.strip() == place.format(home=world.host.home)
