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
PATIENCE = 120  # Seconds, for a dry run.


def tool(name: str) -> str:
    """Beside the name that we were called by, which outlasts an upgrade, else beside what that links to."""
    called = Path(sys.argv[0]).absolute()
    return str(called.with_name(name) if called.with_name(name).exists() else called.resolve().with_name(name))


def crontab(config: Config, repos: list[str], *, dry_run: bool) -> str:
    client().request("GET", "/user")  # A dead token in this shell must not replace cron's good one.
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
            _obstacle("ghb-recommend", scope) or _without_state(scope),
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
    """A tool's own dry run knows best whether it would work."""
    try:
        done = run_command([tool(name), "--dry-run", *scope], os.environ, timeout=PATIENCE)
    except UsageError as error:
        return str(error)
    return None if done.ok else one_line(done.err.strip().rpartition("\n")[2], 300) or f"`{name} --dry-run` fails."


def _without_state(scope: list[str]) -> str | None:
    """A state issue is for the owner to ask for."""
    said = run_command([tool("ghb-recommend"), "--init", "--dry-run", *scope], os.environ, timeout=PATIENCE).err
    return "it needs `ghb-recommend --init` first." if "would create" in said else None
