"""Post the result of a read-only task: one comment, one reply in a review thread, or one review."""

import re

from ghb_core import Json
from ghb_core.config.schema import Config
from ghb_core.github import comments, thread
from ghb_core.github.client import RefusedError, client
from ghb_core.host.secrets import Secrets
from ghb_core.model import markers

from .public import publishable
from .summary import Summary, read

MAX_FINDINGS = 30


def request_facts(record: Json, given: Json) -> Json:
    """Which request this answers, and how far the agent had read. The drain goes by these."""
    seen = max(post["at"] for post in (given["description"], *given["posts"]) if post)
    return {"seen": seen} | ({"answers": record["request"]["key"]} if "key" in record.get("request", {}) else {})


def post(record: Json, config: Config, given: Json, summary: Summary) -> str:
    """Returns its URL."""
    facts, secrets = {"run": record["run"]["id"], **request_facts(record, given)}, Secrets(config)
    for mark in thread.require(config, record)["marks"]:
        if mark.get("run") == facts["run"] or ("answers" in facts and mark.get("answers") == facts["answers"]):
            return str(mark["url"])
    if record["task"] == "review":
        return _review(record, config, given, summary, facts)
    body = publishable(summary.message, secrets)
    if root := record.get("request", {}).get("root"):
        return comments.reply(config, given, root, record["provider"], body, facts)
    return comments.post(config, given, record["provider"], body, facts)


def _review(record: Json, config: Config, given: Json, summary: Summary, facts: Json) -> str:
    secrets, findings = Secrets(config), summary.findings[:MAX_FINDINGS]
    landed = comments.finder(config, given, facts)

    def submit(placed: list[tuple[str, int, str]]) -> str:
        rest = [f"`{path}:{line}`: {text}" for path, line, text in findings if (path, line, text) not in placed]
        body = publishable("\n\n".join([summary.message, *rest]), secrets)
        header = markers.header(record["provider"], **facts)
        inline = [
            {"path": path, "line": line, "side": "RIGHT", "body": f"{header}\n{publishable(text, secrets, 5000)}"}
            for path, line, text in placed
        ]
        fields = {
            "commit_id": given["pull"]["commit"],
            "event": "COMMENT",
            "body": f"{header}\n{body}",
            "comments": inline,
        }
        path = f"/repos/{given['repo']}/pulls/{given['number']}/reviews"
        return str(client().write("POST", path, fields, landed=landed)["html_url"])

    shown = lines_in_diff(read(record["run"].get("diff")))
    placed = [finding for finding in findings if finding[1] in shown.get(finding[0], ())]
    try:
        return submit(placed)
    except RefusedError as error:
        if error.status != 422 or not placed:
            raise
        found = landed()  # GitHub may have saved the review although it refused a position.
        return str(found["html_url"]) if found else submit([])


def lines_in_diff(diff: str) -> dict[str, set[int]]:
    """GitHub takes an inline comment only on a line that the diff shows."""
    shown: dict[str, set[int]] = {}
    for part in re.split(r"(?m)^diff --git ", diff):
        if path := re.search(r"(?m)^\+\+\+ b/(.*?)\t?$", part):
            hunks = re.findall(r"(?m)^@@ -\S+ \+(\d+)(?:,(\d+))? @@", part)
            shown[path[1]] = {n for start, size in hunks for n in range(int(start), int(start) + int(size or 1))}
    return shown
