"""A world that reaches the package indexes, and that holds a published project."""

import fnmatch
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import pytest
from host import can_sandbox

# How this machine reaches the package indexes. ghb hands these on without being told to.
NETWORK_VARIABLES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "PIP_CERT", "NODE_EXTRA_CA_CERTS", "https_proxy", "HTTPS_PROXY")
# Packaging adds these, and the project's repository does not have them.
GENERATED = ("PKG-INFO", "*.egg-info/*", "*/_version.py")


def download(project, directory):
    if project.installer == "npm":
        command = ["npm", "pack", "--silent", "--ignore-scripts", f"{project.name}@{project.version}"]
    else:
        pip = [sys.executable, "-m", "pip", "download", "--no-deps", "--no-binary", project.name]
        command = [*pip, f"{project.name}=={project.version}"]
    subprocess.run(command, cwd=directory, check=True)
    [archive] = Path(directory).iterdir()
    return archive


def published_files(project):
    """The text of each file in the project's source package. The package is downloaded once for each environment."""
    archive = Path(sys.prefix, f"{project.name}-{project.version}.tar.gz")
    if not archive.exists():
        with tempfile.TemporaryDirectory(dir=sys.prefix) as directory:
            download(project, directory).replace(archive)
    with tarfile.open(archive) as package:
        members = {member.name.partition("/")[2]: member for member in package if member.isfile()}
        return {
            path: package.extractfile(member).read().decode()
            for path, member in members.items()
            if not any(fnmatch.fnmatch(path, pattern) for pattern in GENERATED)
        }


@pytest.fixture
def files(world, project):
    """The project's files, which are now on the default branch. The sandbox is on."""
    assert can_sandbox(), "bubblewrap cannot run here"
    for name in ("node", "npm", "psql", "pg_config"):
        (world.host.tools / name).symlink_to(shutil.which(name))
    # uv builds on no virtual environment's Python, and the session needs nothing but the package indexes.
    (world.host.tools / "python3").symlink_to(Path(sys.executable).resolve())
    world.host.env["UV_PYTHON_DOWNLOADS"] = "never"
    world.configure(env=["UV_PYTHON_DOWNLOADS"])
    world.host.env |= {name: os.environ[name] for name in NETWORK_VARIABLES if name in os.environ}
    world.sandbox()
    published = published_files(project)
    world.push("main", published)
    return published
