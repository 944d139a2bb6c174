"""Build each item's prompt, then run `setup`, the agent and the check of its work, confined and on a clock."""

import argparse
from functools import partial

from ghb_core.model.record import Stage
from ghb_core.tool import entry, stage

from .run import run


def main() -> None:
    example = """echo '{"repo":"ann/app","number":12}' | ghb-claim | ghb-checkout | ghb-run --jq .run.transcript"""
    parser = entry.parser(__doc__, example, writes=True)
    parser.add_argument("--max-turns", metavar="N", help="the agent's turn limit")
    parser.add_argument("--model", metavar="NAME", help="the agent's model")
    parser.add_argument("--effort", metavar="LEVEL", help="the model's reasoning effort")
    entry.run(parser, _run_all)


def _run_all(args: argparse.Namespace) -> int:
    stage.load_meanwhile(after=0)
    return stage.each_record(Stage.RUN, partial(run, dry_run=args.dry_run))
