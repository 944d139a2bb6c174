"""Why one of ghb's own pull requests needs another run: red checks, reviews, or a conflict.

A cause has an `id`, which a summary's hidden line records once it is handled, and a `kind`.
"""

from collections.abc import Collection
from urllib.parse import quote

from ghb_core import Json
from ghb_core.base import files, ids, paths
from ghb_core.config.schema import Config
from ghb_core.github.client import RefusedError, client

_RED = ("failure", "timed_out", "error", "startup_failure")
_UNDECIDED = ("pending", None)


def signals(config: Config, repo: str, number: int, head: str = "") -> list[Json]:
    """The causes that the pull request's head, or that earlier one, has now, by conditional requests."""
    if not {"ci", "conflicts"} & set(config.follow_up):
        return []
    pull = client().get(f"/repos/{repo}/pulls/{number}")
    excuses = _RED if head else (*_RED, *_UNDECIDED)  # A cause that was taken up stays one.
    head, found = head or pull["head"]["sha"], []
    if "conflicts" in config.follow_up and pull["mergeable"] is False:
        found.append({"id": f"conflict-{head[:12]}", "kind": "conflict"})
    if "ci" in config.follow_up and (red := _checks(repo, head, _RED)):
        base = client().get(f"/repos/{repo}/git/ref/heads/{quote(pull['base']['ref'])}")["object"]["sha"]
        inherited = _checks(repo, base, excuses)
        found += [
            {"id": f"ci-{head[:12]}-{ids.digest(name)[:6]}", "kind": "ci", "name": name, **details}
            for name, details in red.items()
            if name not in inherited
        ]
    return found


def causes(config: Config, item: Json, found: list[Json]) -> list[Json]:
    """Of the signals `found` and the item's review feedback, what no host has handled yet."""
    if not item["pull"] or not item["pull"]["by_ghb"]:
        return []
    done = handled(item)
    return [
        cause
        for cause in (*found, *(feedback(item) if "reviews" in config.follow_up else []))
        if cause["id"] not in done
    ]


def feedback(item: Json) -> list[Json]:
    return [
        {"id": f"{post['kind']}-{post['id']}", "kind": post["kind"], "url": post["url"], "root": post.get("root")}
        for post in item["posts"]
        if post["kind"] in ("review", "inline") and post["role"] == "instruction"
    ]


def handled(item: Json) -> set[str]:
    return {str(name) for note in item["notes"] for name in note.get("handled", [])}


def rounds(item: Json) -> int:
    return sum(note.get("follow_up") == item["pull"]["number"] for note in item["notes"])


def _checks(repo: str, commit: str, states: Collection[str | None]) -> dict[str, Json]:
    """Check runs and statuses are separate systems."""
    statuses = client().pages(f"/repos/{repo}/commits/{commit}/status", "statuses")
    red = {each["context"]: {"said": each["description"] or ""} for each in statuses if each["state"] in states}
    for run in _check_runs(repo, commit, states):
        if run["conclusion"] in states:
            is_job = "run_id" in run or (run.get("app") or {}).get("slug") == "github-actions"
            said = (run.get("output") or {}).get("summary") or ""
            red[run["name"]] = {"said": said[-4000:], "job": run["id"] if is_job else None}
    return red


def _check_runs(repo: str, commit: str, states: Collection[str | None]) -> list[Json]:
    """A fine-grained token cannot read checks, only Actions' jobs. Asking again each tick would cost quota."""
    barred = paths.UNREADABLE_CHECKS.path / ids.digest(client().account, repo.lower())
    if not barred.exists():
        try:
            return client().pages(f"/repos/{repo}/commits/{commit}/check-runs", "check_runs")
        except RefusedError as error:
            if error.status != 403:
                raise
            files.write_text(barred, "")
    runs = client().pages(f"/repos/{repo}/actions/runs", "workflow_runs", head_sha=commit)
    failed = [run["id"] for run in runs if run["conclusion"] in states]
    return [job for run in failed for job in client().pages(f"/repos/{repo}/actions/runs/{run}/jobs", "jobs")]
