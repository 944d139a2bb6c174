"""The forms of ghb-claim: with a command, as a filter, as a dry run, and --release."""

import argparse
import shutil
from collections.abc import Iterator

from ghb_core import Json
from ghb_core.base.errors import LeaseLostError, UsageError
from ghb_core.config.loading import load_config
from ghb_core.host.claim import Claim
from ghb_core.tool import records

from . import admission, release
from .acquire import Acquisition
from .problems import Problems
from .scheduler import Scheduler


def run(args: argparse.Namespace, wanted: Iterator[Json]) -> int:
    load_config()
    problems = Problems()
    if args.command and not args.dry_run:
        if not shutil.which(args.command[0]):
            raise UsageError(f"the command {args.command[0]} was not found; check its name and PATH")
        Scheduler(args.command, problems, wait=args.wait, preload=args.preload).run(wanted)
        return problems.code
    for record in wanted:
        with problems.of(record):
            result: Json | None
            if args.release:
                result = release.by_hand(record, force=args.force, dry_run=args.dry_run)
            else:
                result = _claim_by_hand(record, dry_run=args.dry_run)
            if result:
                records.emit(result)
    return problems.code


def _claim_by_hand(record: Json, *, dry_run: bool) -> Json | None:
    try:
        if "claim" in record and not Claim.of(record).reason_to_stop():
            return record
    except LeaseLostError:
        pass
    admission.admit(record)
    if admission.held_back(record):
        return None
    with Acquisition(record, supervised=False) as attempt:
        return attempt.preview() if dry_run else attempt.take()
