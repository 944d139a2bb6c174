"""Give notifications their verdicts from their live state. A read that fails defers its notifications."""

from dataclasses import dataclass, field

from ghb_core import Json
from ghb_core.base.errors import GhbError, UsageError
from ghb_core.github.client import client
from ghb_core.github.trust import Trust
from ghb_core.model import labels
from ghb_core.tool.problems import Problems

from . import decision, subjects
from .account import Account
from .conversation import Post, describe
from .decision import Verdict
from .inbox import Notification
from .ledger import Ledger
from .occupied import Occupants


@dataclass
class Case:
    """One notification on its way through a drain."""

    notification: Notification
    verdict: Verdict = field(default=Verdict("defer", "it has not been read"))
    subject: Json = field(default_factory=dict)
    posts: list[Post] = field(default_factory=list)
    ran: Verdict | None = None  # The verdict that last sent it to COMMAND.
    outcome: str | None = None
    responses: list[str] = field(default_factory=list)

    @property
    def resolved(self) -> bool:
        return self.verdict.action in ("handled", "none")

    def defer(self, reason: str) -> None:
        self.verdict = Verdict("defer", reason)


class Survey:
    def __init__(self, account: Account) -> None:
        self.account, self.ledger = account, Ledger(account.login)
        self.problems = Problems()

    def read(self, cases: list[Case]) -> None:
        found = subjects.read([case.notification for case in cases if case.notification.number])
        repos = {case.notification.repo for case in cases}
        trusts = {repo: Trust(client(), self.account.config.for_repo(repo), repo) for repo in repos}
        for case in cases:
            try:
                case.verdict = self._verdict(case, found.get(case.notification.id), trusts[case.notification.repo])
            except UsageError:
                raise
            except Exception as caught:
                self._fail([case], caught)

    def _verdict(self, case: Case, subject: subjects.Found, trust: Trust) -> Verdict:
        notification = case.notification
        home = self.account.is_home(case.notification.repo)
        if isinstance(subject, GhbError):
            raise subject
        if not notification.number:
            return Verdict("none", f"its subject ({notification.type}) is no issue or pull request")
        if not subject:
            return Verdict("none", "its subject was deleted or moved")
        if subject["closed"]:
            return Verdict("none", "it is closed")
        if subject["archived"] or (subject["locked"] and not home):
            return Verdict("none", "it is locked or archived")
        if "overflow" in subject:
            return Verdict("none", subject["overflow"])
        conversation = describe(subject, self.account.login, trust, home=home)
        case.subject, case.posts = subject, conversation.posts
        return decision.decide(conversation, notification, self.account.login, self.ledger.done(notification))

    def defer_occupied(self, cases: list[Case]) -> None:
        """Defer what a workflow or a ghb run has. To save requests, check only what waits or is in progress."""
        by_repo: dict[str, list[Case]] = {}
        for case in cases:
            running = case.subject and labels.IN_PROGRESS in labels.names(case.subject["labels"]["nodes"])
            if (case.verdict.waiting or running) and self.account.is_home(case.notification.repo):
                by_repo.setdefault(case.notification.repo, []).append(case)
        for repo, suspects in by_repo.items():
            try:
                occupants = Occupants(self.account.config.for_repo(repo), repo)
            except GhbError as error:
                self._fail(suspects, error)
                continue
            for case in suspects:
                if reason := occupants.reason(case.notification.number, case.subject, case.verdict.action):
                    case.defer(reason)

    def _fail(self, cases: list[Case], caught: Exception) -> None:
        error = self.problems.tell(caught)
        for case in cases:
            case.defer(f"the read failed: {error}")
