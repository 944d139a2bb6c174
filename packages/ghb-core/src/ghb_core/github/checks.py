"""Find a pull request's red checks and its conflict, by conditional requests."""

from collections.abc import Collection
from typing import NamedTuple
from urllib.parse import quote

from ghb_core import Json
from ghb_core.base import files, ids, paths
from ghb_core.config.schema import Config
from ghb_core.github.client import RefusedError, client
from ghb_core.model.item import Cause, CauseKind

_RED = ("failure", "timed_out", "error", "startup_failure")
_UNDECIDED = ("pending", None)


class _Check(NamedTuple):
    said: str
    job: int | None = None  # Only a job of GitHub Actions has a log that ghb can read.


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
    statuses = client().pages(f"/repos/{repo}/commits/{commit}/status", "statuses")
    found = {each["context"]: _Check(each["description"] or "") for each in statuses if each["state"] in states}
    for run in _check_runs(repo, commit, states):
        if run["conclusion"] in states:
            is_job = "run_id" in run or (run.get("app") or {}).get("slug") == "github-actions"
            said = (run.get("output") or {}).get("summary") or ""
            found[run["name"]] = _Check(said[-4000:], run["id"] if is_job else None)
    return found


def _check_runs(repo: str, commit: str, states: Collection[str | None]) -> list[Json]:
    """A fine-grained token cannot read check runs, only Actions' jobs. A refusal costs quota, so it is remembered."""
    memory = paths.UNREADABLE_CHECKS.path / ids.digest(client().account, repo.lower())
    if not memory.exists():
        try:
            return client().pages(f"/repos/{repo}/commits/{commit}/check-runs", "check_runs")
        except RefusedError as error:
            if error.status != 403:
                raise
            files.write_cache(memory, {})
    runs = client().pages(f"/repos/{repo}/actions/runs", "workflow_runs", head_sha=commit)
    failed = [run["id"] for run in runs if run["conclusion"] in states]
    return [job for run in failed for job in client().pages(f"/repos/{repo}/actions/runs/{run}/jobs", "jobs")]
