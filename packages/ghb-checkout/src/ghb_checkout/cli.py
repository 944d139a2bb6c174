"""Prepare each item's own workspace, on its branch."""

import argparse
from functools import partial

from ghb_core.model.record import Stage
from ghb_core.tool import entry, stage

from .checkout import checkout


def main() -> None:
    example = """echo '{"repo":"ann/app","number":12}' | ghb-claim | ghb-checkout --jq .workspace.path"""
    entry.run(entry.parser(__doc__, example, writes=True), _checkout_all)


def _checkout_all(args: argparse.Namespace) -> int:
    stage.load_meanwhile(after=0)
    return stage.each_record(Stage.CHECKOUT, partial(checkout, dry_run=args.dry_run))
