"""What GitHub tells: the labelled items, through ghb-discover, and the leases of other hosts."""

import json
import subprocess
import sys
from pathlib import Path

from ghb_core import Json
from ghb_core.base.errors import GhbError
from ghb_core.config.schema import Config
from ghb_core.github.client import client, overlapped
from ghb_core.host import lease

from .local import Key

PATIENCE = 15  # Seconds. A tick waits longer for GitHub than a person will.


class Discovery:
    """Starts at once, so that its round trips overlap the reading of local files."""

    def __init__(self, repos: list[str]) -> None:
        program = Path(sys.argv[0]).resolve().with_name("ghb-discover")
        command = [str(program), "--explain", *(f"--repo={repo}" for repo in repos)]
        self._process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE
        )

    def result(self) -> tuple[list[Json], list[str]]:
        """The items that it found, and its problems."""
        late = []
        try:
            out, err = self._process.communicate(timeout=PATIENCE)
        except subprocess.TimeoutExpired:
            self._process.kill()
            out, err = self._process.communicate()
            late = [f"GitHub did not answer in {PATIENCE} seconds; check the network, or wait"]
        said = [line.removeprefix("ghb-discover: ") for line in err.decode(errors="replace").splitlines()]
        problems = said + late or ["ghb-discover was killed; try again"] if self._process.returncode else []
        return [json.loads(line) for line in out.split(b"\n")[:-1]], problems


def holders(config: Config, repos: set[str]) -> tuple[dict[Key, lease.Terms], list[str]]:
    """The terms of these repositories' leases, by item, and any problem."""
    if not repos:
        return {}, []

    try:
        client().connect()
        listed = overlapped(lambda repo: (repo, lease.listed(config.for_repo(repo), repo)), repos)
    except GhbError as error:
        return {}, [str(error)]
    return {(repo.lower(), each.terms.item or n): each.terms for repo, found in listed for n, each in found.items()}, []
