"""Publish each run's result: the pull request, one comment and the outcome label."""

import argparse
from functools import partial

from ghb_core.model.record import Stage
from ghb_core.tool import entry, stage


def main() -> None:
    entry.run(entry.parser(__doc__, "ghb-report --jq .report < salvaged.jsonl", writes=True), _report_all)


def _report_all(args: argparse.Namespace) -> int:
    stage.load_meanwhile("ghb_report.report", "ghb_core.github.transport", "portalocker")
    from .report import report

    return stage.each_record(Stage.REPORT, partial(report, dry_run=args.dry_run), after_errors=True)
