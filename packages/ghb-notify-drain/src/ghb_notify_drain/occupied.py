"""Whether a dedicated workflow or a ghb run has a subject right now."""

import os

from ghb_core import Json
from ghb_core.config.schema import Config
from ghb_core.github.client import client, overlapped
from ghb_core.host import lease
from ghb_core.model import eligibility, labels

UNFINISHED = ("requested", "pending", "waiting", "queued", "in_progress")


class Occupants:
    """Those of one home repository, as they were when this was made."""

    def __init__(self, config: Config, repo: str) -> None:
        def runs(status: str) -> list[Json]:
            return client().pages(f"/repos/{repo}/actions/runs", "workflow_runs", status=status)

        prefix = config.notifications.workflow_prefix
        self.runs = [
            run
            for found in overlapped(runs, UNFINISHED if prefix else ())
            for run in found
            if (run["name"] or "").startswith(prefix) and str(run["id"]) != os.environ.get("GITHUB_RUN_ID")
        ]
        leases = lease.listed(config, repo)
        self.known = {number for key, found in leases.items() for number in (key, found.terms.item)}
        self.leased = {
            number
            for key, found in leases.items()
            if lease.obstacle(config, repo, key, found)
            for number in (key, found.terms.item)
        }

    def reason(self, number: int | None, subject: Json, task: str) -> str | None:
        if number in self.leased:
            return "a ghb run has it"
        is_running = labels.IN_PROGRESS in labels.names(subject["labels"]["nodes"])
        if task == "work" and is_running and number not in self.known:  # The claim would refuse it.
            return eligibility.FOREIGN_RUN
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
