"""Repeat the checks in the environment that cron would give a tick."""

import json
import re
import shlex
import shutil
import sys
from itertools import pairwise
from pathlib import Path

from ghb_core import Json
from ghb_core.agents import providers
from ghb_core.base import clock, hosts, paths, times
from ghb_core.base.command import run_command
from ghb_core.base.errors import GhbError
from ghb_core.base.text import one_line
from ghb_core.config.schema import Config
from ghb_core.host import health

from . import env_file
from .crontab import Job, bare
from .findings import FAIL, NOT_INSTALLED, NOT_ON_CRON_PATH, NOTE, OK, WARN, Finding
from .schedule import tool

CHECK_SECONDS = 300
REMEDY = "use the lines from `ghb-doctor --crontab`"
# This program runs in place of handle-issues, and prints what the crontab line gave it.
_PROBE = """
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
    differences = [each for each in dict.fromkeys(there) if each.status in (WARN, FAIL) and each not in known]
    added = [_advised(each) for each in differences]
    here = _excused(here, there)
    fails_there = any(each.status == FAIL for each in there)
    if not fails_there:
        added += _unscanned(here, there)
        added += _silence()
    if not added:
        verdict = (
            "your crontab's environment makes no difference" if fails_there else "all holds under your crontab too"
        )
        added.append(Finding(OK, "cron", verdict, where="cron"))
    return [*here, *added]


def _excused(here: list[Finding], there: list[Finding]) -> list[Finding]:
    """Turn a failure of this shell into a warning if the check passes under cron, whose env file may hold the token."""
    failed = {(each.check, each.subject) for each in there if each.status == FAIL}
    passed = {(each.check, each.subject) for each in there if each.status == OK} - failed
    # A failure with no subject says that there is no agent or repository at all. Any one under cron excuses it.
    passed |= {(check, None) for check, _ in passed if check in ("agent", "repository")} - failed
    excused = []
    for each in here:
        if each.status == FAIL and (each.check, each.subject) in passed:
            excused.append(each._replace(status=WARN, message=f"only in this shell, not under cron: {each.message}"))
        else:
            excused.append(each)
    return excused


def _unscanned(here: list[Finding], there: list[Finding]) -> list[Finding]:
    """Warn of repositories that no line scans. A line's --repo outranks `repos`, so it misses later additions."""
    scanned = {str(each.subject).lower() for each in there if each.check == "repository"}
    problem = "no crontab line scans it; list all in `repos`, and drop `--repo` from the lines with `crontab -e`"
    return [
        Finding(WARN, "repository", problem, each.subject, "cron")
        for each in here
        if each.check == "repository" and each.subject and each.subject.lower() not in scanned
    ]


def _silence() -> list[Finding]:
    """Warn if ticks have stopped. The cron daemon may be down, as it is by default in WSL and containers."""
    last = health.read(paths.LAST_DISCOVER).at
    if not last:
        return []
    gap = clock.age(last)
    if gap <= health.LONGEST_SILENCE:
        return []
    remedy = "if one was due, check that the cron daemon runs (`pgrep cron`) and that this machine stays awake"
    problem = f"its lines would work, but no tick has run for {times.spoken(gap)}"
    return [Finding(WARN, "cron", f"{problem}; {remedy}", where="cron")]


def _advised(found: Finding) -> Finding:
    """Add how a mended token or login reaches cron. The finding about cron's PATH says that already."""
    if found.check in ("token", "agent") and found.status == FAIL and found.code != NOT_ON_CRON_PATH:
        return found._replace(message=f"{found.message}. `ghb-doctor --crontab` then copies this shell's for cron")
    return found


def _unscheduled(here: list[Finding], config: Config) -> Finding:
    """With no crontab, say what a line typed by hand would lack."""
    job = Job(bare() | env_file.places(), preamble=[], words=[shlex.quote(tool("handle-issues"))])
    found = _under(job, config, dry_run=True)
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
    """Run the line with the probe in place of handle-issues, then the doctor in the environment that it saw."""
    probe = shlex.join([sys.executable, "-I", "-c", _PROBE])
    # The script goes to the shell's stdin and not into its arguments, since the line may hold a token.
    script = " && ".join([*job.preamble, f"exec {probe} {' '.join(job.words)}"])
    try:
        looked = run_command(
            [job.variables["SHELL"]], job.variables, stdin=script, cwd=Path.home(), timeout=CHECK_SECONDS
        )
    except GhbError as error:
        return [Finding(FAIL, "cron", f"its SHELL cannot start: {error}")]
    if not looked.ok or not looked.out.endswith("}\n"):
        # Hide long words: the shell's complaint quotes the line, which may hold a token.
        cause = one_line(re.sub(r"[\w-]{30,}(?![\w/-])", "…", looked.err))
        return [Finding(FAIL, "cron", f"its line fails before handle-issues ({cause}); mend that, or {REMEDY}")]
    seen = json.loads(looked.out.splitlines()[-1])
    if seen["api"] != hosts.api_url():  # Stop here, or the checks would send the token to that host.
        return [Finding(FAIL, "cron", f"it would talk to {seen['api']}, not {hosts.api_url()}; {REMEDY}")]
    return [*_misplaced(seen), *_doctor_under(seen, config, dry_run=dry_run)]


def _misplaced(seen: Json) -> list[Finding]:
    """Check that the line finds handle-issues, and keeps its state where this shell does."""
    found = []
    program = seen["argv"][0]
    path = seen["env"].get("PATH")
    command = Path(seen["cwd"], program) if "/" in program else program
    if not shutil.which(command, path=path or ""):
        found.append(Finding(FAIL, "cron", f"it cannot find {program} (its PATH is {path}); {REMEDY}"))
    if seen["state"] != str(paths.state_dir()):
        problem = f"its state is in {seen['state']}, where ghb-status does not look"
        found.append(Finding(WARN, "cron", f"{problem}; {REMEDY}"))
    return found


def _doctor_under(seen: Json, config: Config, *, dry_run: bool) -> list[Finding]:
    """Run ghb-doctor with the line's variables, directory, --repo and --config."""
    words: list[str] = []
    for word in seen["argv"][1:]:
        words += word.split("=", 1) if word.startswith("--") else [word]
    command = [tool("ghb-doctor"), "--no-cron"]
    command += [f"{flag}={value}" for flag, value in pairwise(words) if flag in ("--repo", "--config")]
    if dry_run:
        command.append("--dry-run")
    done = run_command(command, seen["env"], cwd=seen["cwd"], timeout=CHECK_SECONDS)
    if not done.out:
        return [Finding(FAIL, "cron", f"ghb cannot run there ({one_line(done.err[-200:])}); {REMEDY}")]
    checked = [Finding(**json.loads(line)) for line in done.out.splitlines()]
    served = [name for name in config.provider_names() if name in words] or config.provider_names()
    return _with_lost_agents(checked, config, served, seen["env"].get("PATH", ""))


def _with_lost_agents(checked: list[Finding], config: Config, served: list[str], path: str) -> list[Finding]:
    """Fail each agent that this shell finds and cron does not. Drop findings on agents that the line does not use."""
    missing = {each.subject for each in checked if each.code == NOT_INSTALLED}  # None stands for every agent.
    lost = []
    for name in served:
        program = providers.get(config, name).program()
        if program and (name in missing or None in missing):
            problem = f"it is in {Path(program[0]).parent}, which is not on cron's PATH ({path})"
            lost.append(Finding(FAIL, "agent", f"{problem}; add it, or {REMEDY}", name, code=NOT_ON_CRON_PATH))
    replaced = {each.subject for each in lost}
    still_of_interest: set[str | None] = {name for name in served if name not in replaced}
    if not lost:
        still_of_interest.add(None)
    return lost + [each for each in checked if each.check != "agent" or each.subject in still_of_interest]
