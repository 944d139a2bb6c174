"""Hosts that run release 0.1.0. `bin/check -s upgrade` installs it, and names its directory in OLD_RELEASE_BIN."""

import os
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest


@pytest.fixture
def old_release():
    """Inside `with old_release(host)`, the host starts the old executables. Its home and state stay the same."""
    old_bin = Path(os.environ["OLD_RELEASE_BIN"])
    assert (old_bin / "handle-issues").exists()

    @contextmanager
    def installed_on(host):
        todays_path = host.env["PATH"]
        directories = todays_path.split(os.pathsep)
        directories[directories.index(str(Path(sys.executable).parent))] = str(old_bin)
        host.env["PATH"] = os.pathsep.join(directories)
        yield
        host.env["PATH"] = todays_path

    return installed_on
