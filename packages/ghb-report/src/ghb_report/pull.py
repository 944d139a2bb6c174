"""The item's one pull request."""

from ghb_core import Json
from ghb_core.base.errors import NeedsPersonError, UnavailableError
from ghb_core.base.text import one_line
from ghb_core.config.schema import Config
from ghb_core.github import thread
from ghb_core.github.client import RefusedError, client
from ghb_core.host.secrets import Secrets
from ghb_core.model import markers

from .public import publishable
from .summary import Summary

_SET_DRAFT = "mutation($id: ID!) {%s(input: {pullRequestId: $id}) {pullRequest {isDraft}}}"


def ensure(record: Json, config: Config, item: Json, summary: Summary, *, complete: bool) -> Json | None:
    """Open it if there are commits. Keep ghb's own up to date; a person's stays as they made it."""
    salvage, pull, secrets = record.get("salvage", {}), item["pull"], Secrets(config)
    if not salvage.get("commits"):
        return pull and dict(pull)
    title = one_line(publishable(summary.title or item["title"], secrets), 250) or f"Issue {item['number']}"
    phases = [name.split("#") for name in record.get("run", {}).get("phases", [])] if complete else []
    closes = [item["number"]] if item["kind"] == "issue" else []
    closes += [int(number) for repo, number in phases if repo == item["repo"].lower()] + (pull or {}).get("closes", [])
    closes = list(dict.fromkeys(closes))
    body = _body(record, closes, publishable(summary.description or summary.message, secrets))
    if item["kind"] == "issue" and not (pull and pull["head"] == salvage["branch"]):
        if made := _create(item, salvage["branch"], title, body, draft=not complete):
            return made | {"closes": closes}
        pull = _adopt(config, record, salvage["branch"])
    pull = dict(pull)
    if pull["by_ghb"]:
        # A follow-up's summary tells of its own small change, and is no description of the whole.
        is_better = summary.description or (complete and pull["draft"] and record.get("task") != "follow-up")
        if pull["unedited"] and (is_better or set(closes) != set(pull["closes"])):
            changes = {"body": body} | ({"title": title} if summary.title else {})
            client().write("PATCH", f"/repos/{item['repo']}/pulls/{pull['number']}", changes)
            pull["closes"] = closes
        if complete and pull["draft"]:
            client().graphql(_SET_DRAFT % "markPullRequestReadyForReview", id=pull["id"])
        elif not complete and not pull["draft"] and salvage["pushed"]:
            client().graphql(_SET_DRAFT % "convertPullRequestToDraft", id=pull["id"])
    return dict(pull)


def _body(record: Json, closes: list[int], description: str) -> str:
    text = "\n".join(f"Closes #{number}" for number in closes) + f"\n\n{description}"
    return f"{markers.header(record['provider'], text=markers.text_digest(text))}\n{text}"


def _create(item: Json, branch: str, title: str, body: str, *, draft: bool) -> Json | None:
    """None if there is one already. GitHub allows one open pull request a branch, so this is safe to repeat."""
    fields = {"title": title, "body": body, "head": branch, "base": item["default_branch"], "draft": draft}
    try:
        made = client().write("POST", f"/repos/{item['repo']}/pulls", fields)
    except RefusedError as error:
        if error.status == 422 and "already exists" in str(error):
            return None
        if error.status == 422 and draft and "draft" in str(error).lower():
            return _create(item, branch, title, body, draft=False)
        raise NeedsPersonError(f"The pull request could not be opened: {error}.") from None
    return {"number": made["number"], "url": made["html_url"]}


def _adopt(config: Config, record: Json, branch: str) -> Json:
    pulls = thread.require(config, record)["pulls"]
    found = next((each for each in pulls if each["head"] == branch and each["state"] == "OPEN"), None)
    if not found:
        raise UnavailableError("GitHub does not show the branch's pull request yet; the next tick looks again")
    if not found["accepted"]:
        raise NeedsPersonError(
            f"Someone who is not trusted opened #{found['number']} from this branch; close that one."
        )
    return dict(found)
