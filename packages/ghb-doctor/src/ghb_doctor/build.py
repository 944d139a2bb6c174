"""--build: try each repository's set-up, services and `verify` on its base branch, as a proof would run them."""

from collections.abc import Iterator
from pathlib import Path

from ghb_core.base import clock, files, ids, paths
from ghb_core.base.errors import GhbError
from ghb_core.base.signals import on_stop_signal
from ghb_core.base.text import one_line
from ghb_core.config.schema import Config
from ghb_core.github.client import client
from ghb_core.host import sandbox
from ghb_core.host.builds import proving
from ghb_core.host.builds.proving import Trial
from ghb_core.host.builds.reach import Reach
from ghb_core.host.builds.supervisor import Supervisor
from ghb_core.host.secrets import Secrets
from ghb_core.host.store import Store
from ghb_core.model.proof import Step

from .findings import FAIL, NOTE, OK, WARN, Finding, failure


def check(settings: Config, repos: list[str], *, dry_run: bool) -> list[Finding]:
    if dry_run:
        return [Finding(NOTE, "build", "not tried: it runs the repository's commands", repo) for repo in repos]
    found = []
    for repo in repos:
        try:
            found += _build(settings.for_repo(repo), repo)
        except GhbError as error:
            found.append(failure("build", error, repo))
    return found


def _build(config: Config, repo: str) -> list[Finding]:
    sandbox.require(config)
    default = "refs/heads/" + client().get(f"/repos/{repo}")["default_branch"]
    store = Store(repo)
    store.fetch()
    commit = store.refs().get(default)
    if not commit:
        return [Finding(NOTE, "build", "not tried: the repository is empty", repo)]
    directory = paths.RUNS.of(repo) / "doctor" / f"{clock.now():%Y%m%dT%H%M%S}-{ids.new_id()}"
    directory.mkdir(parents=True)
    log, supervisor = directory / "verify.log", Supervisor(Reach(config, repo))
    with on_stop_signal(supervisor.ask_to_stop):
        trial = proving.try_commit(supervisor, commit, config.verify or ":", log, default=default)
    if trial.stop:
        raise KeyboardInterrupt
    found = list(_findings(config, repo, trial, log, commit))
    if refused := [each.allowed_by or each.host for each in supervisor.reach.refused()]:
        message = f"the sandbox refused {', '.join(refused)}; add what the build needs to `sandbox.hosts`"
        found.append(Finding(WARN, "build", message, repo))
    return found


def _findings(config: Config, repo: str, trial: Trial, log: Path, commit: str) -> Iterator[Finding]:
    def ran(name: str, step: Step, command: str, why: str | None, status_if_failed: str = FAIL) -> Finding:
        ran_what = f"`{one_line(command)}` on {commit[:12]}"
        if not why:
            return Finding(OK, f"build: {name}", f"{ran_what} passed", repo)
        step_log = proving.log_of(step, log)
        last_words = one_line(Secrets(config).redact(files.tail(step_log))[-400:], 400) if step_log.exists() else ""
        message = f"{ran_what} failed ({why}): {last_words}; mend that or set `{name}`. The log is {step_log}"
        return Finding(status_if_failed, f"build: {name}", message, repo)

    prepared = trial.set_up
    if prepared.command:
        yield ran("setup", Step.SETUP, prepared.command, prepared.failure, WARN if prepared.is_detected else FAIL)
    else:
        yield Finding(NOTE, "build: setup", "there is none to try", repo)
    if trial.step == Step.SETUP:
        return
    if config.services:
        yield ran("services", Step.SERVICES, config.services, trial.failure if trial.step == Step.SERVICES else None)
    if trial.step == Step.SERVICES:
        return
    if config.verify:
        yield ran("verify", Step.CHECK, config.verify, trial.failure)
    elif config.verify is False:
        yield Finding(NOTE, "build: verify", "it is off, so no pull request is verified", repo)
    else:
        yield Finding(NOTE, "build: verify", "it is not set, so the agent will name a check for each change", repo)
