"""Send one item through the usual stages, and relay the terminal that ghb-run asks for on the way."""

import json
import os
import select
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

from ghb_core.base import log
from ghb_core.base.signals import on_stop_signal
from ghb_core.config.schema import Config
from ghb_core.model.record import Record

from . import terminal

STAGES = "ghb-checkout | ghb-run | ghb-salvage | ghb-report"
SPARE_SLOTS = 8  # Beyond `jobs`, so that a person need not wait for an agent to finish.
POLL = 0.1


def run(config: Config, wanted: Record, *, dry_run: bool) -> tuple[int, Record | None]:
    """Returns the exit code, and the record as the stages left it. There is none if the item was not claimed."""
    assert wanted.attach
    argv = ["ghb-claim", "--wait", "--jobs", str(config.jobs + SPARE_SLOTS), *(["--dry-run"] if dry_run else [])]
    argv += ["--", "bash", "-o", "pipefail", "-c", STAGES]
    search_path = os.pathsep.join([str(Path(sys.argv[0]).resolve().parent), os.environ.get("PATH", os.defpath)])
    with (
        tempfile.TemporaryDirectory(prefix="ghb-attach-") as private,
        socket.socket(socket.AF_UNIX) as listener,
        tempfile.TemporaryFile() as output,
    ):
        wanted.attach.socket = str(Path(private, "socket"))
        listener.bind(wanted.attach.socket)
        listener.listen()
        log.info(f"{wanted.name}: waiting for its lease and its workspace")
        # With a session of their own and a file for output, the stages live to save the work if this tool is killed.
        claim = subprocess.Popen(
            argv, env=os.environ | {"PATH": search_path}, stdin=subprocess.PIPE, stdout=output, start_new_session=True
        )
        with on_stop_signal(claim.terminate):
            assert claim.stdin
            with claim.stdin:
                claim.stdin.write(json.dumps(wanted.to_json()).encode() + b"\n")
            _relay_until_done(claim, listener)
        output.seek(0)
        line = output.readline()
    exit_code = claim.returncode if claim.returncode in (0, 2) else 1
    return exit_code, Record.parse(json.loads(line)) if line else None


def _relay_until_done(claim: subprocess.Popen[bytes], listener: socket.socket) -> None:
    while claim.poll() is None:
        if select.select([listener], [], [], POLL)[0]:
            connection, _ = listener.accept()
            with connection:
                terminal.lend(connection)
