"""Which issues an agent has paused over their complexity."""

import re

from ghb_core import Json
from ghb_core.base import files, paths
from ghb_core.github import queries
from ghb_core.github.trust import Trust, user_id
from ghb_core.model import markers

from .details import COMMENTS, Ask
from .graph import Issue
from .units import labels_of


class ComplexityPauses:
    """Finds the issues whose last trusted comment is an agent's pause.

    An issue is quiet if no automation's comment on it mentions a pause. Reading comments costs quota, so a quiet issue
    is remembered, and skipped until it changes.
    """

    def __init__(self, trust: Trust, issues: list[Issue]) -> None:
        self.trust = trust
        self.paused_refs: set[str] = set()
        self._candidates = {
            issue.ref: issue for issue in issues if issue.rest_entry["comments"] and "approved" not in labels_of(issue)
        }
        self._quiet_file = paths.BACKLOGS.of(trust.repo, ".quiet.json")
        self._stored_quiet = files.read_cache(self._quiet_file)
        self._quiet = {
            ref: version
            for ref, version in self._stored_quiet.items()
            if ref in self._candidates and version == _version(self._candidates[ref])
        }

    def questions(self) -> list[Ask]:
        unknown = [issue for ref, issue in self._candidates.items() if ref not in self._quiet]
        return [Ask(COMMENTS, issue.ref, issue.id, min(issue.rest_entry["comments"], 100)) for issue in unknown]

    def learn(self, ask: Ask, answer: Json | None) -> None:
        if not answer:  # It was deleted meanwhile.
            return
        issue = self._candidates[ask.ref]
        comments = list(filter(None, answer["comments"]["nodes"]))
        total = answer["comments"]["totalCount"]
        # Read the older comments too if all of the latest may be strangers', who could otherwise bury a pause.
        if total > len(comments) and not any(map(self._is_surely_trusted, comments)):
            number = issue.rest_entry["number"]
            whole = queries.read_many(self.trust.github, self.trust.repo, [number], whole=True)
            comments = whole.get(number, {}).get("comments", comments)
        if any(map(_says_pause, comments)):
            last_trusted = next((each for each in reversed(comments) if self.trust.role(each)), None)
            if last_trusted and _says_pause(last_trusted):
                self.paused_refs.add(issue.ref)
        elif total >= issue.rest_entry["comments"]:  # With fewer, this read lags behind the list and may miss a pause.
            self._quiet[issue.ref] = _version(issue)

    def _is_surely_trusted(self, comment: Json) -> bool:
        """Only known authors are considered, which spares a request for each stranger's permissions."""
        author = comment["author"]
        if not author or user_id(author) not in {*self.trust.ids, self.trust.own_id}:
            return False
        return bool(self.trust.role(comment))

    def remember(self) -> None:
        if self._quiet != self._stored_quiet:
            files.write_cache(self._quiet_file, self._quiet)


def _version(issue: Issue) -> list[object]:
    """A value that changes whenever the issue's comments do."""
    return [issue.rest_entry["updated_at"], issue.rest_entry["comments"]]


def _says_pause(comment: Json) -> bool:
    body = comment["body"] or ""
    return markers.is_marked(body) and bool(re.search(r"(?i)(?<!\bno )(?<!\bnot a )complexity[ _-]pause", body))
