"""Rank the backlog into the state issue, without a model. Prints one record for each Epic or standalone issue."""

import argparse
import re
from contextlib import nullcontext
from pathlib import Path

from ghb_core.base import files, log, paths
from ghb_core.base.errors import GhbError, UsageError
from ghb_core.config.loading import load_config
from ghb_core.config.schema import Config
from ghb_core.tool import entry

from . import context
from .run import Run

EXAMPLE = """ghb-recommend --jq 'select(.category=="ready" and .rank<=3)' | handle-issues --stdin"""


def main() -> None:
    parser = entry.parser(__doc__, EXAMPLE, writes=True, scans=True)
    parser.add_argument("--body", action="store_true", help="print the state body instead, and change nothing")
    parser.add_argument("--init", action="store_true", help="only create the state issue, or file, if there is none")
    parser.add_argument("--state-issue", metavar="N", type=_number, help="default: the one with agent-queue:state")
    parser.add_argument("--context", metavar="FILE", type=Path, help="another dispatcher's limits, runs and slots")
    entry.run(parser, recommend)


def _number(typed: str) -> int:
    if not re.fullmatch(r"#?[1-9][0-9]{0,8}", typed):
        raise argparse.ArgumentTypeError(f"expected an issue's number, not '{typed}'")
    return int(typed.lstrip("#"))


def recommend(args: argparse.Namespace) -> int:
    settings = load_config()
    repos = {repo: settings.for_repo(repo) for repo in settings.repo_names(args.repo)}
    _check_options(args, list(repos.values()))
    given = context.read(args.context) if args.context else context.Context({})
    exit_code = 0
    for repo, config in repos.items():
        try:
            exit_code = max(exit_code, _recommend_one(config, repo, args, given))
        except GhbError as error:
            log.warn(str(error))
            exit_code = max(exit_code, error.exit_code)
    return exit_code


def _recommend_one(config: Config, repo: str, args: argparse.Namespace, given: context.Context) -> int:
    """Runs that write take turns on this host, so that a change is reported once."""
    lock_file = paths.RECOMMEND_LOCKS.of(repo)
    is_read_only = args.dry_run or args.body
    with nullcontext() if is_read_only else files.locked(lock_file):
        run = Run(config, repo, args, given)
        return run.init() if args.init else run.rank()


def _check_options(args: argparse.Namespace, repos: list[Config]) -> None:
    state_files = [each.recommend.state_file for each in repos if each.recommend.mode == "file"]
    if len(repos) > 1 and (args.state_issue or args.context or args.body):
        raise UsageError("--state-issue, --context and --body are about one repository; choose it with --repo")
    if args.body and args.jq:
        raise UsageError("--body prints no records for --jq to filter; drop one of them")
    if args.state_issue and state_files:
        raise UsageError("file mode has no state issue; drop --state-issue, or set `recommend.mode: github`")
    if len(set(state_files)) < len(state_files):
        raise UsageError("several repositories share one `recommend.state_file`; give each its own, or use --repo")
