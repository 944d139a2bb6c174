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
    """Reading comments costs quota, so a thread in which no automation mentions a pause is skipped until it changes."""

    def __init__(self, trust: Trust, issues: list[Issue]) -> None:
        self.trust, self.found = trust, set[str]()
        self.path = paths.BACKLOGS.of(trust.repo, ".quiet.json")
        self.threads = {
            each.ref: each for each in issues if each.item["comments"] and "approved" not in labels_of(each)
        }
        self.before = files.read_json(self.path)
        self.quiet = {
            ref: state for ref, state in self.before.items() if ref in self.threads and state == self._state(ref)
        }

    def _state(self, ref: str) -> list[object]:
        return [self.threads[ref].item[key] for key in ("updated_at", "comments")]

    def questions(self) -> list[Ask]:
        unknown = [each for ref, each in self.threads.items() if ref not in self.quiet]
        return [Ask(COMMENTS, each.ref, each.id, min(each.item["comments"], 100)) for each in unknown]

    def learn(self, ask: Ask, answer: Json | None) -> None:
        if not answer:  # It was deleted meanwhile.
            return
        item, comments = self.threads[ask.ref].item, list(filter(None, answer["comments"]["nodes"]))
        total = answer["comments"]["totalCount"]
        if total > len(comments) and not any(map(self._surely_counts, comments)):  # Strangers must not bury a pause.
            whole = queries.read_many(self.trust.github, self.trust.repo, [item["number"]], whole=True)
            comments = whole.get(item["number"], {}).get("comments", comments)
        if not any(map(_says_pause, comments)):
            if total >= item["comments"]:  # A read that lags behind the list would be believed for good.
                self.quiet[ask.ref] = self._state(ask.ref)
        elif _says_pause(next((each for each in reversed(comments) if self.trust.role(each)), {"body": ""})):
            self.found.add(ask.ref)

    def _surely_counts(self, comment: Json) -> bool:
        """Without asking GitHub about every stranger's permissions."""
        known = comment["author"] and user_id(comment["author"]) in {*self.trust.ids, self.trust.own_id}
        return bool(known and self.trust.role(comment))

    def remember(self) -> None:
        if self.quiet != self.before:
            files.write_json(self.path, self.quiet)


def _says_pause(comment: Json) -> bool:
    body = comment["body"] or ""
    return markers.is_marked(body) and bool(re.search(r"(?i)(?<!\bno )(?<!\bnot a )complexity[ _-]pause", body))
