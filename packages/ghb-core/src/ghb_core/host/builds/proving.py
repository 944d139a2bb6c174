"""Run a check on a clean checkout of one commit: its set-up, its services, and then the command."""

import time
from pathlib import Path
from typing import NamedTuple

from ghb_core.base import files, ids, paths
from ghb_core.host.builds.clean_checkout import clean_checkout
from ghb_core.host.builds.services import run_with_services
from ghb_core.host.builds.setup import SetUp, set_up
from ghb_core.host.builds.supervisor import POLL, Cut, Supervisor, shell_argv
from ghb_core.model.proof import Step
from ghb_core.model.record import RunStatus


class Trial(NamedTuple):
    """How far a check got."""

    step: Step  # The last one that ran.
    log: Path  # That step's output.
    set_up: SetUp
    failure: str | None = None  # Why that step failed, such as "exit status 1".
    timed_out: bool = False
    stop: Cut | None = None  # The run was told to stop, which says nothing about the commit.

    @property
    def passed(self) -> bool:
        return not self.failure and not self.stop


def log_of(step: Step, check_log: Path) -> Path:
    """Each step's log lies beside the check's."""
    return check_log if step == Step.CHECK else check_log.with_stem(f"{check_log.stem}-{step}")


def try_commit(
    supervisor: Supervisor,
    commit: str,
    command: str,
    log: Path,
    *,
    timeout: float | None = None,
    default: str | None = None,
) -> Trial:
    """A set-up that ghb detected may fail, and the check still runs. A configured one must succeed."""
    setup_log, services_log = log_of(Step.SETUP, log), log_of(Step.SERVICES, log)
    with clean_checkout(supervisor.config, supervisor.reach.repo, commit, default=default) as checkout:
        prepared = set_up(supervisor, checkout, setup_log)
        if prepared.stop or (prepared.failure and not prepared.is_detected):
            return Trial(Step.SETUP, setup_log, prepared, prepared.failure, stop=prepared.stop)
        env = supervisor.owners_variables()
        ended = run_with_services(
            supervisor,
            checkout,
            shell_argv(command),
            log,
            services=supervisor.config.services,
            services_log=services_log,
            env=env,
            timeout=timeout,
        )
    if ended.was_stopped:
        return Trial(Step.CHECK, log, prepared, stop=ended.cut)
    if not ended.cut:
        return Trial(Step.CHECK, log, prepared, f"exit status {ended.exit_code}" if ended.exit_code else None)
    if ended.cut.status == RunStatus.SERVICES_FAILED:
        return Trial(Step.SERVICES, services_log, prepared, ended.cut.reason)
    return Trial(Step.CHECK, log, prepared, ended.cut.reason, timed_out=True)


def fails_on_base(supervisor: Supervisor, base: str, log: Path) -> bool:
    """Whether `verify` fails on this commit of the base. It runs once, however many items ask, and they wait for it."""
    config, repo = supervisor.config, supervisor.reach.repo
    assert config.verify
    verdict_file = paths.BASE_VERDICTS.of(repo) / ids.digest(base, config.verify, config.services, str(config.setup))
    while not (lock := files.try_lock(verdict_file.with_suffix(".lock"))):
        if supervisor.stop_request():
            return False
        time.sleep(POLL)
    with lock:
        known = files.read_cache(verdict_file).get("fails")
        if isinstance(known, bool):
            return known
        trial = try_commit(supervisor, base, config.verify, log)
        if trial.stop:
            return False
        files.write_cache(verdict_file, {"fails": not trial.passed})
        return not trial.passed
