"""Check that ghb can work, in this shell and under cron, and name the remedy for each failure. It spends no tokens."""

import argparse
import sys

from ghb_core.base import log, paths
from ghb_core.base.errors import UsageError
from ghb_core.config.loading import load_config
from ghb_core.config.schema import Config
from ghb_core.tool import entry, records

from . import agents, build, cron, crontab, findings, follow_ups, machine, repository, schedule
from .findings import FAIL, OK, Finding

EXAMPLE = """ghb-doctor --fix
  (crontab -l; ghb-doctor --crontab) | crontab -"""


def main() -> None:
    parser = entry.parser(__doc__, EXAMPLE, writes=True, scans=True)
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--fix", action="store_true", help="create the labels that are missing")
    mode.add_argument("--crontab", action="store_true", help="print crontab lines, and write their private env file")
    mode.add_argument("--build", action="store_true", help="also try the set-up, services and verify on the base")
    parser.add_argument("--no-cron", action="store_true", help="check this environment only")
    entry.run(parser, doctor)


def doctor(args: argparse.Namespace) -> int:
    if args.crontab:
        if args.jq:
            raise UsageError("--crontab prints no records for --jq to filter; drop one of them")
        settings = load_config()
        records.write(schedule.crontab(settings, _repos(settings, args.repo, crontab.jobs()), dry_run=args.dry_run))
        return 0
    if sys.stdout.isatty() and not args.jq:
        log.progress("Checking…")
    found = _examine(args)
    if sys.stdout.isatty() and not args.jq:
        findings.show(found)
    else:
        for each in found:
            records.emit(each._asdict())
    return int(any(each.status == FAIL for each in found))


def _repos(settings: Config, flags: list[str] | None, jobs: list[crontab.Job]) -> list[str]:
    """The repositories to check. If neither flags, config nor a clone name any, take those in the crontab."""
    try:
        return settings.repo_names(flags)
    except UsageError:
        scheduled = [repo for job in jobs for repo in job.values("--repo")]
        if flags or not scheduled:
            raise
        return settings.repo_names(scheduled)


def _examine(args: argparse.Namespace) -> list[Finding]:
    try:
        settings = load_config()
    except UsageError as error:
        return [findings.failure("config", error)]
    path = paths.config_file()
    found = [Finding(OK, "config", str(path) if path.exists() else f"the defaults, since there is no {path}")]
    jobs = [] if args.no_cron else crontab.jobs()
    repos: list[str] = []
    try:
        repos = _repos(settings, args.repo, jobs)
    except UsageError as error:
        found.append(findings.failure("repository", error))
    git = machine.git_version()
    found.append(git)
    found += repository.check(settings, repos, fix=args.fix, dry_run=args.dry_run, has_git=git.status == OK)
    found += follow_ups.check(settings, repos)
    found += [*agents.check(settings, dry_run=args.dry_run), *machine.check(settings, repos)]
    if not args.no_cron:
        found = cron.judged(found, jobs, settings, dry_run=args.dry_run)
    if args.build:
        found += build.check(settings, repos, dry_run=args.dry_run)
    return found
