"""Publish each run's result: the pull request, one comment and the outcome label."""

import argparse

from ghb_core import Json
from ghb_core.config.schema import Config
from ghb_core.tool import cli, stage


def main() -> None:
    cli.run(cli.parser(__doc__, "ghb-report --jq .report < salvaged.jsonl", writes=True), _report_all)


def _report_all(args: argparse.Namespace) -> int:
    stage.load_meanwhile("ghb_report.report", "ghb_core.github.transport", "portalocker")
    failures = []

    def handle(record: Json, config: Config) -> Json | None:
        from .report import report

        added = report(record, config, dry_run=args.dry_run)
        failures.append(bool(added and added["report"].get("failed")))
        return added

    return max(stage.each_record("report", handle, after_errors=True), int(any(failures)))
