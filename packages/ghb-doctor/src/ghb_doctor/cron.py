"""Repeat the checks in the environment that cron would give a tick."""

import json
import re
import shlex
import shutil
import sys
from itertools import pairwise
from pathlib import Path

from ghb_core.agents import providers
from ghb_core.base import clock, hosts, paths, times
from ghb_core.base.command import run_command
from ghb_core.base.errors import GhbError
from ghb_core.base.text import one_line
from ghb_core.config.schema import Config
from ghb_core.host import health

from . import env_file
from .crontab import Job, bare
from .findings import FAIL, NOTE, OK, WARN, Finding
from .schedule import tool

PATIENCE = 300  # Seconds.
REMEDY = "use the lines from `ghb-doctor --crontab`"
_LOOK = """
import json, os, sys
from ghb_core.base import hosts, paths
seen = dict(env=dict(os.environ), cwd=os.getcwd(), argv=sys.argv[1:], api=hosts.api_url(), state=str(paths.state_dir()))
print("\\n" + json.dumps(seen))
"""


def judged(here: list[Finding], jobs: list[Job], config: Config, *, dry_run: bool) -> list[Finding]:
    """This shell's findings, and what is different under cron."""
    if not jobs:
        return [*here, _unscheduled(here, config)]
    there = [each._replace(where="cron") for job in jobs for each in _under(job, config, dry_run=dry_run)]
    known = {each._replace(where="cron") for each in here}
    news = [_advised(each) for each in dict.fromkeys(there) if each.status in (WARN, FAIL) and each not in known]
    failed = {(each.check, each.subject) for each in there if each.status == FAIL}
    passed = {(each.check, each.subject) for each in there if each.status == OK} - failed
    # This shell's "there is none at all" is answered by any one that cron has.
    passed |= {(check, None) for check, _ in passed if check in ("agent", "repository")} - failed
    # A token may be in the env file alone.
    here = [
        each._replace(status=WARN, message=f"only in this shell, not under cron: {each.message}")
        if each.status == FAIL and (each.check, each.subject) in passed
        else each
        for each in here
    ]
    if not any(each.status == FAIL for each in there):
        news += [*_unscanned(here, there), *_silence()]
    if not news:
        verdict = "your crontab's environment makes no difference" if failed else "all holds under your crontab too"
        news.append(Finding(OK, "cron", verdict, where="cron"))
    return [*here, *news]


def _unscanned(here: list[Finding], there: list[Finding]) -> list[Finding]:
    """A line's --repo outranks `repos`, so it overlooks a repository that was added later."""
    scanned = {str(each.subject).lower() for each in there if each.check == "repository"}
    problem = "no crontab line scans it; list all in `repos`, and drop `--repo` from the lines with `crontab -e`"
    return [
        Finding(WARN, "repository", problem, each.subject, "cron")
        for each in here
        if each.check == "repository" and each.subject and each.subject.lower() not in scanned
    ]


def _silence() -> list[Finding]:
    """Sound lines do nothing while the daemon is down, as it is by default in WSL and containers."""
    last = health.read("discover").get("at")
    if not last or (gap := clock.age(last)) <= health.PATIENCE:
        return []
    remedy = "if one was due, check that the cron daemon runs (`pgrep cron`) and that this machine stays awake"
    return [
        Finding(
            WARN, "cron", f"its lines would work, but no tick has run for {times.spoken(gap)}; {remedy}", where="cron"
        )
    ]


def _advised(found: Finding) -> Finding:
    if found.check in ("token", "agent") and found.status == FAIL and REMEDY not in found.message:
        return found._replace(message=f"{found.message}. `ghb-doctor --crontab` then copies this shell's for cron")
    return found


def _unscheduled(here: list[Finding], config: Config) -> Finding:
    """With no crontab, say what a line typed by hand would lack."""
    found = _under(Job(bare() | env_file.places(), [], [shlex.quote(tool("handle-issues"))]), config, dry_run=True)
    broken = {each.check for each in here if each.status == FAIL}
    lacks = {"token": "the GitHub token", "repository": "a repository", "agent": "{} or its login"}
    lacking = [
        lacks.get(each.check, each.check).format(each.subject or "an agent")
        for each in found
        if each.status == FAIL and each.check not in broken
    ]
    gap = f", and cron's bare environment lacks {', '.join(dict.fromkeys(lacking))}" if lacking else ""
    message = f"no crontab line runs handle-issues{gap}; to schedule it, {REMEDY}"
    return Finding(NOTE, "cron", message, where="cron")


def _under(job: Job, config: Config, *, dry_run: bool) -> list[Finding]:
    # On stdin, since the line may hold a token.
    script = " && ".join([*job.preamble, f"exec {shlex.join([sys.executable, '-I', '-c', _LOOK])} "]) + " ".join(
        job.words
    )
    try:
        looked = run_command([job.variables["SHELL"]], job.variables, stdin=script, cwd=Path.home(), timeout=PATIENCE)
    except GhbError as error:
        return [Finding(FAIL, "cron", f"its SHELL cannot start: {error}")]
    if not looked.ok or not looked.out.endswith("}\n"):
        # A shell's complaint quotes the line at fault, and so maybe a token.
        cause = one_line(re.sub(r"[\w-]{30,}(?![\w/-])", "…", looked.err))
        return [Finding(FAIL, "cron", f"its line fails before handle-issues ({cause}); mend that, or {REMEDY}")]
    seen = json.loads(looked.out.splitlines()[-1])
    if seen["api"] != hosts.api_url():  # Going on would send the token there.
        return [Finding(FAIL, "cron", f"it would talk to {seen['api']}, not {hosts.api_url()}; {REMEDY}")]
    (program, *arguments), env, found = seen["argv"], seen["env"], []
    if not shutil.which(Path(seen["cwd"], program) if "/" in program else program, path=env.get("PATH", "")):
        found.append(Finding(FAIL, "cron", f"it cannot find {program} (its PATH is {env.get('PATH')}); {REMEDY}"))
    if seen["state"] != str(paths.state_dir()):
        found.append(
            Finding(WARN, "cron", f"its state is in {seen['state']}, where ghb-status does not look; {REMEDY}")
        )
    words = [part for word in arguments for part in (word.split("=", 1) if word.startswith("--") else [word])]
    options = [f"{flag}={value}" for flag, value in pairwise(words) if flag in ("--repo", "--config")]
    command = [tool("ghb-doctor"), "--no-cron", *options, *(["--dry-run"] if dry_run else [])]
    done = run_command(command, env, cwd=seen["cwd"], timeout=PATIENCE)
    if not done.out:
        return [*found, Finding(FAIL, "cron", f"ghb cannot run there ({one_line(done.err[-200:])}); {REMEDY}")]
    checked = [Finding(**json.loads(line)) for line in done.out.splitlines()]
    served = [name for name in config.provider_names() if name in words] or config.provider_names()
    return [*found, *_with_lost_agents(checked, config, served, env.get("PATH", ""))]


def _with_lost_agents(checked: list[Finding], config: Config, served: list[str], path: str) -> list[Finding]:
    """An agent that only this shell finds is a failure, and one that the line does not serve is no concern."""
    lost = []
    for name in served:
        program = providers.get(config, name).program()
        said = [each for each in checked if each.check == "agent" and each.subject in (name, None)]
        if program and any(each.status == NOTE or "found on PATH" in each.message for each in said):
            problem = f"it is in {Path(program[0]).parent}, which is not on cron's PATH ({path})"
            lost.append(Finding(FAIL, "agent", f"{problem}; add it, or {REMEDY}", name))
    covered = {None, *(each.subject for each in lost)} if lost else set()
    return lost + [
        each
        for each in checked
        if each.check != "agent" or (each.subject in (None, *served) and each.subject not in covered)
    ]
