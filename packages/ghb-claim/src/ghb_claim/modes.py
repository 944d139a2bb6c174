"""The forms of ghb-claim: with a command, as a filter, as a dry run, and --release."""

import argparse
import shutil
from collections.abc import Iterator
from contextlib import suppress

from ghb_core.base.errors import LeaseLostError, UsageError
from ghb_core.config.loading import load_config
from ghb_core.host.claim import Claim
from ghb_core.model.record import Record
from ghb_core.tool import records
from ghb_core.tool.problems import Problems, tell_skipped

from . import admission, release
from .acquire import Acquisition
from .scheduler import Scheduler


def run(args: argparse.Namespace, wanted: Iterator[Record], problems: Problems) -> None:
    load_config()  # A bad config ends the tool here, once.
    if args.command and not args.dry_run:
        if not shutil.which(args.command[0]):
            raise UsageError(f"the command {args.command[0]} was not found; check its name and PATH")
        Scheduler(args.command, problems, wait=args.wait, preload=args.preload).run(wanted)
        return
    for record in wanted:
        with admission.guarding(record, problems):
            if args.release:
                release.by_hand(record, force=args.force, dry_run=args.dry_run)
                records.emit(record)
            elif _claim_by_hand(record, dry_run=args.dry_run):
                records.emit(record)


def _claim_by_hand(record: Record, *, dry_run: bool) -> bool:
    """Whether the record goes on to the next stage."""
    with suppress(LeaseLostError):
        if record.claim and not Claim.of(record).reason_to_stop():
            return True
    admission.admit(record)
    if refusal := admission.brake(record, dry_run=dry_run):
        tell_skipped(record, refusal)
        return False
    with Acquisition(record, supervised=False) as acquisition:
        return acquisition.preview() if dry_run else acquisition.take()
