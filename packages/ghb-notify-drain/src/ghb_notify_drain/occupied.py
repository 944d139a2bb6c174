"""Whether a dedicated workflow or a ghb run has a subject right now."""

import os

from ghb_core import Json
from ghb_core.config.schema import Config
from ghb_core.github.client import client, overlapped
from ghb_core.host import leases
from ghb_core.model import labels
from ghb_core.model.refusal import FOREIGN_RUN

UNFINISHED = ("requested", "pending", "waiting", "queued", "in_progress")


class Occupants:
    """A snapshot of one home repository's unfinished workflow runs and its leases."""

    def __init__(self, config: Config, repo: str) -> None:
        def runs(status: str) -> list[Json]:
            return client().pages(f"/repos/{repo}/actions/runs", "workflow_runs", status=status)

        prefix = config.notifications.workflow_prefix
        self.runs: list[Json] = []
        if prefix:
            for found in overlapped(runs, UNFINISHED):
                self.runs += [run for run in found if _is_other_workflow(run, prefix)]
        self.with_lease: set[int | None] = set()  # Items that any lease names, held or not.
        self.held: set[int | None] = set()
        for key, listed in leases.listed(config, repo).items():
            numbers = {key, listed.terms.item}
            self.with_lease |= numbers
            if leases.refusal(config, repo, key, listed):
                self.held |= numbers

    def reason(self, number: int | None, subject: Json, task: str) -> str | None:
        if number in self.held:
            return "a ghb run has it"
        is_running = labels.IN_PROGRESS in labels.names(subject["labels"]["nodes"])
        if task == "work" and is_running and number not in self.with_lease:  # The claim would refuse it.
            return FOREIGN_RUN.sentence
        for run in self.runs:
            # A run that an issue or a comment started names its subject only by title.
            pulls = [pull["number"] for pull in run["pull_requests"] or []]
            if (
                run["display_title"] == subject["title"]
                or number in pulls
                or run["head_sha"] == subject.get("headRefOid")
            ):
                return f"the workflow {run['name']} has it"
        return None


def _is_other_workflow(run: Json, prefix: str) -> bool:
    """Whether it is one of the bot's workflows, other than the run that this drain is part of."""
    return (run["name"] or "").startswith(prefix) and str(run["id"]) != os.environ.get("GITHUB_RUN_ID")
