"""The item's one pull request."""

from typing import NamedTuple

from ghb_core.base.errors import NeedsPersonError, UnavailableError
from ghb_core.config.schema import Config
from ghb_core.github import items
from ghb_core.github.client import RefusedError, client
from ghb_core.host.secrets import Secrets
from ghb_core.model import markers
from ghb_core.model.item import HiddenLine, Item, Pull, PullState
from ghb_core.model.lifecycle import RunFacts
from ghb_core.model.record import Record, Task

from .safe_text import publishable, publishable_title

_SET_DRAFT = "mutation($id: ID!) {%s(input: {pullRequestId: $id}) {pullRequest {isDraft}}}"


class _Wording(NamedTuple):
    title: str
    body: str
    closes: list[int]


def ensure(facts: RunFacts, config: Config, item: Item, provider: str, *, complete: bool) -> Pull | None:
    """Open it if there are commits, and keep ghb's own up to date. A person's stays as they made it."""
    salvage, pull = facts.salvage, item.pull
    if not salvage.commits:
        return pull
    wording = _wording(facts, Secrets(config), item, provider, complete=complete)
    if not pull or (item.is_issue and pull.head != salvage.branch):
        if made := _create(item, salvage.branch, wording, draft=not complete):
            return made
        pull = _find_open(config, facts.record, salvage.branch)
    if pull.by_ghb:
        _update_text(facts, item, pull, wording, complete=complete)
        if complete and pull.draft:
            client().graphql(_SET_DRAFT % "markPullRequestReadyForReview", id=pull.id)
        elif not complete and not pull.draft and salvage.pushed:
            client().graphql(_SET_DRAFT % "convertPullRequestToDraft", id=pull.id)
    return pull


def _wording(facts: RunFacts, secrets: Secrets, item: Item, provider: str, *, complete: bool) -> _Wording:
    summary, run = facts.summary, facts.record.run
    closes = [item.number] if item.is_issue else []
    for phase in run.phases if run and complete else ():
        repo, _, number = phase.partition("#")
        if repo == item.repo.lower():
            closes.append(int(number))
    closes = list(dict.fromkeys([*closes, *(item.pull.closes if item.pull else ())]))
    text = "\n".join(f"Closes #{number}" for number in closes)
    text += "\n\n" + publishable(summary.description or summary.message, secrets)
    header = markers.header(provider, HiddenLine(text=markers.text_digest(text)))
    title = publishable_title(summary.title or item.title, secrets) or f"Issue {item.number}"
    return _Wording(title, f"{header}\n{text}", closes)


def _update_text(facts: RunFacts, item: Item, pull: Pull, wording: _Wording, *, complete: bool) -> None:
    # A finished round's summary may replace a draft's text. A follow-up's may not, as it tells of one small change.
    is_better = facts.summary.description or (complete and pull.draft and facts.record.task != Task.FOLLOW_UP)
    if pull.unedited and (is_better or set(wording.closes) != set(pull.closes)):
        changes = {"body": wording.body, "title": wording.title} if facts.summary.title else {"body": wording.body}
        client().write("PATCH", f"/repos/{item.repo}/pulls/{pull.number}", changes)
        pull.closes = wording.closes


def _create(item: Item, branch: str, wording: _Wording, *, draft: bool) -> Pull | None:
    """None if there is one already. GitHub allows one open pull request a branch, so this is safe to repeat."""
    fields = {"title": wording.title, "body": wording.body, "head": branch, "base": item.default_branch, "draft": draft}
    try:
        made = client().write("POST", f"/repos/{item.repo}/pulls", fields)
    except RefusedError as error:
        if error.status == 422 and "already exists" in str(error):
            return None
        if error.status == 422 and draft and "draft" in str(error).lower():  # Some plans have no drafts.
            return _create(item, branch, wording, draft=False)
        raise NeedsPersonError(f"The pull request could not be opened: {error}.") from None
    return Pull(number=made["number"], url=made["html_url"], closes=wording.closes)


def _find_open(config: Config, record: Record, branch: str) -> Pull:
    for pull in items.require(config, record).pulls:
        if pull.head == branch and pull.state == PullState.OPEN:
            if not pull.accepted:
                cause = f"Someone who is not trusted opened #{pull.number} from this branch"
                raise NeedsPersonError(f"{cause}; close that one.")
            return pull
    raise UnavailableError("GitHub does not show the branch's pull request yet; the next tick looks again")
