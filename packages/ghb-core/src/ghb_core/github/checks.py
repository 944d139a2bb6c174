"""Find a pull request's red checks and its conflict, by conditional requests."""

from collections.abc import Collection
from enum import Enum
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from ghb_core import Json
from ghb_core.base import clock, files, ids, paths
from ghb_core.base.times import HOUR
from ghb_core.config.schema import Config
from ghb_core.github.client import RefusedError, client
from ghb_core.model.item import Cause, CauseKind

_RED = ("failure", "timed_out", "error")
_UNDECIDED = ("pending", None)
_REFUSALS_TO_BELIEVE = 2


class Source(Enum):
    """Where GitHub lists a commit's checks. Each needs a permission of its own, and is named after it."""

    STATUSES = "Commit statuses"
    CHECK_RUNS = "Checks"
    WORKFLOW_RUNS = "Actions"


class _Check(NamedTuple):
    said: str
    job: int | None = None  # Only a job of GitHub Actions has a log that ghb can read.


class _Result(NamedTuple):
    """A check run, or a job of GitHub Actions."""

    id: int
    name: str
    conclusion: str | None
    app: str
    said: str = ""
    workflow_run: Json | None = None


def signals(config: Config, repo: str, number: int, earlier_head: str = "") -> list[Cause]:
    """The causes for a follow-up at the pull request's head, or at the head that a follow-up began on."""
    if not {"ci", "conflicts"} & set(config.follow_up):
        return []
    pull = client().get(f"/repos/{repo}/pulls/{number}")
    head = earlier_head or pull["head"]["sha"]
    found = []
    if "conflicts" in config.follow_up and pull["mergeable"] is False:
        found.append(Cause(id=f"conflict-{head[:12]}", kind=CauseKind.CONFLICT))
    red = _checks(repo, head, _RED) if "ci" in config.follow_up else {}
    if red:
        # A check that is red on the base is not this branch's fault, and one that still runs there may not be.
        # Once a follow-up has taken a check up, a new run of it on the base no longer excuses it.
        excuses = _RED if earlier_head else (*_RED, *_UNDECIDED)
        base = client().get(f"/repos/{repo}/git/ref/heads/{quote(pull['base']['ref'])}")["object"]["sha"]
        inherited = _checks(repo, base, excuses)
        for name, check in red.items():
            if name not in inherited:
                cause_id = f"ci-{head[:12]}-{ids.digest(name)[:6]}"
                found.append(Cause(id=cause_id, kind=CauseKind.CI, name=name, said=check.said, job=check.job))
    return found


def _checks(repo: str, commit: str, states: Collection[str | None]) -> dict[str, _Check]:
    """A commit's checks that are in one of these states. GitHub has two systems: statuses and check runs."""
    statuses = _read_unless_refused(Source.STATUSES, repo, commit) or []
    found = {each["context"]: _Check(each["description"] or "") for each in statuses if each["state"] in states}
    for result in _newest(_results(repo, commit, states)):
        if result.conclusion in states and not _never_started(repo, result):
            found[result.name] = _Check(result.said[-4000:], result.id if result.app == "github-actions" else None)
    return found


def _results(repo: str, commit: str, states: Collection[str | None]) -> list[_Result]:
    """All of a commit's check runs, or none if it is plain that none is in one of these states."""
    check_runs = _read_unless_refused(Source.CHECK_RUNS, repo, commit)
    if check_runs is not None and not any(each["conclusion"] in states for each in check_runs):
        return []
    runs = _read_unless_refused(Source.WORKFLOW_RUNS, repo, commit) or []
    if check_runs is None:
        # A fine-grained token cannot read check runs, only Actions' jobs.
        workflows = {run["workflow_id"] for run in runs if run["conclusion"] in states}
        return [
            _Result(job["id"], job["name"], job["conclusion"], "github-actions", workflow_run=run)
            for run in runs
            if run["workflow_id"] in workflows
            for job in _jobs(repo, run)
        ]
    run_of_suite = {run["check_suite_id"]: run for run in runs if "check_suite_id" in run}
    return [
        _Result(
            id=each["id"],
            name=each["name"],
            conclusion=each["conclusion"],
            app=(each["app"] or {}).get("slug", ""),
            said=each["output"]["summary"] or "",
            workflow_run=run_of_suite.get((each["check_suite"] or {}).get("id")),
        )
        for each in check_runs
    ]


def _newest(results: list[_Result]) -> list[_Result]:
    """GitHub keeps listing a check that was run again. As in gh, the newest of a name, workflow and event counts."""
    newest = {}
    for result in sorted(results, key=lambda result: result.id):
        run = result.workflow_run or {}
        newest[result.app, result.name, run.get("workflow_id"), run.get("event")] = result
    return list(newest.values())


def _never_started(repo: str, result: _Result) -> bool:
    """Whether a job failed without a step, as at a spending limit. No change to the code can mend that."""
    # A check that a step reports has no steps of its own either, but it has a summary.
    if result.conclusion not in _RED or not result.workflow_run or result.said:
        return False
    return any(job["id"] == result.id and job.get("steps") == [] for job in _jobs(repo, result.workflow_run))


def _jobs(repo: str, run: Json) -> list[Json]:
    return client().pages(f"/repos/{repo}/actions/runs/{run['id']}/jobs", "jobs")


def read(source: Source, repo: str, commit: str) -> list[Json] | None:
    """None if the token may not read this source. One refusal can be GitHub's slip, so it is asked again."""
    for _ in range(_REFUSALS_TO_BELIEVE):
        try:
            found = _list(source, repo, commit)
        except RefusedError as error:
            if error.status != 403:
                raise
        else:
            if files.read_cache(_refusal_file(source, repo)):
                files.write_cache(_refusal_file(source, repo), {})
            return found
    files.write_cache(_refusal_file(source, repo), {"at": clock.uptime()})
    return None


def _read_unless_refused(source: Source, repo: str, commit: str) -> list[Json] | None:
    """A refusal costs quota, so it is remembered for an hour."""
    refused_at = files.read_cache(_refusal_file(source, repo)).get("at")
    if isinstance(refused_at, int | float) and 0 <= clock.uptime() - refused_at < HOUR:
        return None
    return read(source, repo, commit)


def _list(source: Source, repo: str, commit: str) -> list[Json]:
    if source == Source.STATUSES:
        return client().pages(f"/repos/{repo}/commits/{commit}/status", "statuses")
    if source == Source.CHECK_RUNS:
        return client().pages(f"/repos/{repo}/commits/{commit}/check-runs", "check_runs")
    return client().pages(f"/repos/{repo}/actions/runs", "workflow_runs", head_sha=commit)


def _refusal_file(source: Source, repo: str) -> Path:
    return paths.UNREADABLE_CHECKS.path / ids.digest(client().account, repo.lower(), source.name)
