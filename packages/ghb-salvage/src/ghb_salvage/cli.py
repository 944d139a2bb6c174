"""Commit what each agent left, scan it for secrets, and push the item's branch."""

import argparse
from functools import partial

from ghb_core.model.record import Stage
from ghb_core.tool import entry, stage


def main() -> None:
    entry.run(entry.parser(__doc__, "ghb-salvage --jq .salvage < ran.jsonl", writes=True), _salvage_all)


def _salvage_all(args: argparse.Namespace) -> int:
    stage.load_meanwhile("ghb_salvage.salvage", "portalocker")
    from .salvage import salvage

    return stage.each_record(Stage.SALVAGE, partial(salvage, dry_run=args.dry_run), after_errors=True)
