"""The item's one pull request."""

import re
from typing import NamedTuple

from ghb_core import Json
from ghb_core.base import clock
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

MAX_NOTES = 10_000  # With the longest description, this still fits into what GitHub takes.
HEAD_TRIES = 5
_SET_DRAFT = "mutation($id: ID!) {%s(input: {pullRequestId: $id}) {pullRequest {isDraft}}}"


class _Wording(NamedTuple):
    """What this run would have the pull request say. All of it is safe to publish."""

    provider: str
    title: str
    description: str
    described: bool  # The agent wrote it as a description. Otherwise the run's summary stands in.
    closes: list[int]
    notes: str | None

    def body(self) -> str:
        """All but the notes."""
        text = "\n".join(f"Closes #{number}" for number in self.closes) + f"\n\n{self.description}"
        hidden = HiddenLine(text=markers.text_digest(text), described=self.described)
        return f"{markers.header(self.provider, hidden)}\n{text}"


def ensure(
    facts: RunFacts, config: Config, item: Item, provider: str, *, complete: bool, notes: str | None
) -> Pull | None:
    """Open it if there are commits, and keep ghb's own up to date. A person's stays as they made it.

    `notes` is ghb's own block in the description. An empty string removes it, and None leaves it as it is.
    """
    salvage, pull = facts.salvage, item.pull
    if not salvage.commits:
        return pull
    summary, secrets = facts.summary, Secrets(config)
    wording = _Wording(
        provider=provider,
        title=publishable_title(summary.title or item.trusted_title, secrets) or f"Issue {item.number}",
        description=publishable(summary.description or summary.message, secrets),
        described=bool(summary.description),
        closes=_closes(facts, item, complete=complete),
        notes=publishable(notes, secrets, MAX_NOTES) if notes else notes,
    )
    base = item.default_branch
    if merged := facts.merged_pull():
        base = merged.base
        lead = f"This work was not yet pushed when #{merged.number} was merged."
        wording = wording._replace(description=f"{lead}\n\n{wording.description}")
    if not pull or pull.head != salvage.branch:
        if made := _create(item, salvage.branch, base, wording, draft=not complete):
            return made
        pull = _find_open(config, facts.record, salvage.branch)
    if pull.by_ghb:
        _update_text(facts, item, pull, wording, complete=complete)
        has_failed_check = facts.proof is not None and facts.proof.failed
        if complete and pull.draft:
            client().graphql(_SET_DRAFT % "markPullRequestReadyForReview", id=pull.id)
        elif not complete and not pull.draft and (salvage.pushed or has_failed_check):
            client().graphql(_SET_DRAFT % "convertPullRequestToDraft", id=pull.id)
    return pull


def _closes(facts: RunFacts, item: Item, *, complete: bool) -> list[int]:
    run = facts.record.run
    closes = [item.number] if item.is_issue else []
    for phase in run.phases if run and complete else ():
        repo, _, number = phase.partition("#")
        if repo == item.repo.lower():
            closes.append(int(number))
    return list(dict.fromkeys([*closes, *(item.pull.closes if item.pull else ())]))


def _update_text(facts: RunFacts, item: Item, pull: Pull, wording: _Wording, *, complete: bool) -> None:
    """Change only what this run has a reason to change. Once a person has edited the text, that is only the notes."""
    summary = facts.summary
    # A follow-up tells of one small change, so its text counts only if the agent says that it replaces the old one.
    may_reword = pull.unedited and (summary.replaces or facts.record.task != Task.FOLLOW_UP)
    is_better_summary = complete and pull.draft and not pull.described
    has_new_title = may_reword and bool(summary.title)
    has_new_description = may_reword and (wording.described or is_better_summary)
    has_new_closes = pull.unedited and set(wording.closes) != set(pull.closes)
    has_new_notes = wording.notes is not None and markers.text_digest(wording.notes) != pull.notes_digest
    if not (has_new_title or has_new_description or has_new_closes or has_new_notes):
        return

    path = f"/repos/{item.repo}/pulls/{pull.number}"
    present = client().get(path)["body"] or ""
    body = present
    if has_new_description:
        body = wording.body()
    elif has_new_closes:
        kept = re.sub(r"\A(\s*Closes #\d+)*", "", markers.text_of(present)).strip()
        body = wording._replace(description=kept, described=pull.described).body()
    changes = {"body": markers.with_notes(body, markers.notes_in(present) if wording.notes is None else wording.notes)}
    if has_new_title:
        changes["title"] = wording.title
    client().write("PATCH", path, changes)
    if has_new_closes:
        pull.closes = wording.closes


def _create(item: Item, branch: str, base: str | None, wording: _Wording, *, draft: bool) -> Pull | None:
    """None if there is one already. GitHub allows one open pull request a branch, so this is safe to repeat."""
    body = markers.with_notes(wording.body(), wording.notes or "")
    fields = {"title": wording.title, "body": body, "head": branch, "base": base, "draft": draft}
    try:
        made = _post_once_head_is_known(item.repo, fields)
    except RefusedError as error:
        if error.status == 422 and "already exists" in str(error):
            return None
        if error.status == 422 and draft and "draft" in str(error).lower():  # Some plans have no drafts.
            return _create(item, branch, base, wording, draft=False)
        raise NeedsPersonError(f"The pull request could not be opened: {error}.") from None
    return Pull(number=made["number"], url=made["html_url"], closes=wording.closes)


def _post_once_head_is_known(repo: str, fields: Json) -> Json:
    """Just after a push, GitHub may not know the branch yet and calls `head` invalid."""
    for tries in range(HEAD_TRIES):
        if tries:
            clock.back_off(tries)
        try:
            return dict(client().write("POST", f"/repos/{repo}/pulls", fields))
        except RefusedError as error:
            if not error.is_about_field("head"):
                raise
    cause = f"GitHub does not find the branch {fields['head']}"
    raise NeedsPersonError(f"The pull request could not be opened: {cause}; check that nothing deletes it.")


def _find_open(config: Config, record: Record, branch: str) -> Pull:
    for pull in items.require(config, record).pulls:
        if pull.head == branch and pull.state == PullState.OPEN:
            if not pull.accepted:
                cause = f"Someone who is not trusted opened #{pull.number} from this branch"
                raise NeedsPersonError(f"{cause}; close that one.")
            return pull
    raise UnavailableError("GitHub does not show the branch's pull request yet; the next tick looks again")
