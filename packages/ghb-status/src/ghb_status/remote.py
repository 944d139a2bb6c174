"""What GitHub tells: the labelled items, through ghb-discover, and the leases of other hosts."""

import json
import subprocess
import sys
from pathlib import Path

from ghb_core.base.errors import GhbError
from ghb_core.config.schema import Config
from ghb_core.github.client import client, overlapped
from ghb_core.host import leases
from ghb_core.model.item import IssueKey
from ghb_core.model.record import Record
from ghb_core.model.terms import Terms

LONGEST_WAIT = 15  # Seconds. A tick waits longer for GitHub than a person will.


class Discovery:
    """Starts at once, so that its round trips overlap the reading of local files."""

    def __init__(self, repos: list[str]) -> None:
        program = Path(sys.argv[0]).resolve().with_name("ghb-discover")
        command = [str(program), "--explain", *(f"--repo={repo}" for repo in repos)]
        self._process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE
        )

    def result(self) -> tuple[list[Record], list[str]]:
        """The items that it found, and its problems."""
        late = []
        try:
            out, err = self._process.communicate(timeout=LONGEST_WAIT)
        except subprocess.TimeoutExpired:
            self._process.kill()
            out, err = self._process.communicate()
            late = [f"GitHub did not answer in {LONGEST_WAIT} seconds; check the network, or wait"]
        found = [Record.parse(json.loads(line)) for line in out.split(b"\n")[:-1]]
        if not self._process.returncode:
            return found, []
        said = [line.removeprefix("ghb-discover: ") for line in err.decode(errors="replace").splitlines()]
        return found, [*said, *late] or ["ghb-discover was killed; try again"]


def holders(config: Config, repos: set[str]) -> tuple[dict[IssueKey, Terms], list[str]]:
    """The terms of these repositories' leases, by item, and any problem."""
    if not repos:
        return {}, []
    try:
        client().connect()
        lists = overlapped(lambda repo: leases.listed(config.for_repo(repo), repo), repos)
    except GhbError as error:
        return {}, [str(error)]
    found = {}
    for repo, listed in zip(repos, lists, strict=True):
        for number, lease in listed.items():
            found[repo.lower(), lease.terms.item or number] = lease.terms
    return found, []
