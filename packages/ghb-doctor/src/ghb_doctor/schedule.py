"""Crontab lines that work as they stand."""

import os
import shlex
import sys
from pathlib import Path

from ghb_core.base import log
from ghb_core.base.command import run_command
from ghb_core.base.errors import UsageError
from ghb_core.base.text import one_line
from ghb_core.config.schema import Config
from ghb_core.github.client import client

from . import env_file

TOP_THREE = """--jq 'select(.category=="ready" and .rank<=3)'"""
DRY_RUN_SECONDS = 120


def tool(name: str) -> str:
    """The path of another ghb tool.

    Prefer the directory that we were called in, which outlasts an upgrade, to the one that a link leads to.
    """
    called = Path(sys.argv[0]).absolute()
    if called.with_name(name).exists():
        return str(called.with_name(name))
    return str(called.resolve().with_name(name))


def crontab(config: Config, repos: list[str], *, dry_run: bool) -> str:
    client().request("GET", "/user")  # Test the token first, so that a dead one does not replace cron's.
    variables = env_file.wanted(config, repos)
    if not dry_run:
        env_file.write(variables)
    log.progress(f"{'Would write' if dry_run else 'Wrote'} {', '.join(variables)} to {env_file.path()} (mode 600).")
    from_config = repos == [entry.name for entry in config.repos]
    scope = [] if from_config else [word for repo in repos for word in ("--repo", repo)]

    def line(when: str, name: str, more: str = "") -> str:
        command = f". {shlex.quote(str(env_file.path()))} && {shlex.join([tool(name), *scope])}{more} >/dev/null"
        return f"{when} " + command.replace("%", r"\%")  # To cron, a bare % is a new line.

    def optional(purpose: str, job: str, obstacle: str | None) -> list[str]:
        return [f"# {purpose} Off: {obstacle}", f"# {job}"] if obstacle else [f"# {purpose}", job]

    feed = f" {TOP_THREE} | {shlex.quote(tool('handle-issues'))} --stdin"
    no_bot = None if config.notifications.bot else "it needs `notifications.bot` in the config."
    lines = [
        "# ghb: work on labelled issues. Ticks may overlap. Problems go to stderr, which cron mails to you.",
        line("*/5 * * * *", "handle-issues"),
        *optional(
            "ghb: rank the backlog into a state issue.",
            line("*/15 * * * *", "ghb-recommend"),
            _obstacle("ghb-recommend", scope) or _without_state(repos),
        ),
        "# Or rank it, and start agents on the top three:",
        f"# {line('*/15 * * * *', 'ghb-recommend', feed)}",
        *optional(
            "ghb: answer the bot account's notifications.",
            line("*/15 * * * *", "handle-notifications"),
            no_bot or _obstacle("ghb-notify-drain", scope),
        ),
    ]
    return "\n".join(lines) + "\n"


def _obstacle(name: str, scope: list[str]) -> str | None:
    """Why the tool would fail, according to its own dry run, or None."""
    try:
        done = run_command([tool(name), "--dry-run", *scope], os.environ, timeout=DRY_RUN_SECONDS)
    except UsageError as error:
        return str(error)
    if done.ok:
        return None
    last_line = done.err.strip().rpartition("\n")[2]
    return one_line(last_line, 300) or f"`{name} --dry-run` fails."


def _without_state(repos: list[str]) -> str | None:
    """Keep the recommender off until the owner has asked for every repository's state issue."""
    for repo in repos:
        # This prints the body of a new state issue, and nothing where one exists. It takes one repository.
        command = [tool("ghb-recommend"), "--init", "--dry-run", "--body", "--repo", repo]
        if run_command(command, os.environ, timeout=DRY_RUN_SECONDS).out:
            return "it needs `ghb-recommend --init` first."
    return None
