"""Get the waiting requests answered: within the caps, in rounds, and giving up on what keeps failing."""

from collections import Counter

from ghb_core import Json
from ghb_core.base import ids, log, text
from ghb_core.base.errors import GhbError, LeaseLostError, UsageError
from ghb_core.github import comments
from ghb_core.github.client import RefusedError
from ghb_core.host import history
from ghb_core.host.history import Event
from ghb_core.model.item import HiddenLine, Item

from . import command
from .command import FAILED, RESOLVED, Result
from .decision import Request, Verdict
from .holding import Hold, holding
from .inbox import KINDS
from .survey import Case, Survey


def task_record(case: Case, provider: str) -> Json:
    notification, request = case.notification, case.verdict.waiting[0]
    return {
        "thread": notification.id,
        "repo": notification.repo,
        "number": notification.number,
        "kind": KINDS[notification.type],
        "title": text.one_line(case.subject["title"], 256),
        "url": case.subject["url"],
        "task": request.task,
        "provider": provider,
        "reason": request.reason,
        "request": request.shown(),
    }


def answer(survey: Survey, cases: list[Case], argv: list[str]) -> None:
    settings = survey.account.config
    try:
        known = settings.provider_names()
        if settings.notifications.provider not in known:
            raise UsageError(f"`notifications.provider` must be one of {', '.join(known)}; correct the config")
        with holding(survey.account) as hold:
            _Rounds(survey, argv, hold).run(cases)
    except GhbError as error:
        is_race = isinstance(error, LeaseLostError)
        if not is_race:
            survey.problems.tell(error)
        for case in cases:
            if case.verdict.waiting:
                case.defer(f"another drain is answering: {error}" if is_race else str(error))


class _Rounds:
    """A round is one call of COMMAND, with one request of each notification."""

    def __init__(self, survey: Survey, argv: list[str], hold: Hold) -> None:
        self.survey, self.argv, self.hold = survey, argv, hold
        self.ledger, self.config = survey.ledger, survey.account.config
        self.runs: Counter[str] = Counter()

    def run(self, cases: list[Case]) -> None:
        self.ledger.reload()
        self.survey.read(cases)  # Read again: another drain or workflow may have answered meanwhile.
        known = {(case.notification.id, request.key) for case in cases for request in case.verdict.waiting}
        while True:
            cases = self._admit_all(cases, known)
            if not cases:
                return
            self._round(cases)

    def _admit_all(self, cases: list[Case], known: set[tuple[str, str]]) -> list[Case]:
        """Choose the cases of the next round, and count their runs. The rest are deferred or have nothing waiting."""
        admitted = []
        for case in cases:
            self._defer_or_give_up(case, known)
            if case.verdict.waiting:
                self.runs[case.verdict.waiting[0].post.author] += 1
                admitted.append(case)
        return admitted

    def _defer_or_give_up(self, case: Case, known: set[tuple[str, str]]) -> None:
        """Leave a request waiting only if it may run now. `known` holds those that were there before any round."""
        if not case.verdict.waiting:
            return
        request = case.verdict.waiting[0]
        caps = self.config.notifications
        if (case.notification.id, request.key) not in known:
            # Leave a new request to its own workflow, which gets the first chance.
            case.defer("a new request arrived during this drain")
        elif reason := self.hold.reason_to_stop():
            case.defer(reason)
        elif self._is_hopeless(case, request):
            self._give_up(case, request)
            self._defer_or_give_up(case, known)
        elif self.runs.total() >= caps.max_runs:
            case.defer("this drain has used its `notifications.max_runs`")
        elif self.runs[request.post.author] >= caps.max_runs_per_person:
            case.defer(f"{request.post.author} has used this drain's `notifications.max_runs_per_person`")

    def _round(self, cases: list[Case]) -> None:
        sent = {case.notification.id: (case.notification, case.verdict) for case in cases}
        results: dict[str, Result] = {}

        def note_result(notification_id: str, result: Result) -> None:
            results[notification_id] = result
            if result.state == RESOLVED:
                notification, verdict = sent[notification_id]
                self.ledger.finish(notification, verdict.waiting[0].key)

        given = [task_record(case, self.config.notifications.provider) for case in cases]
        code = command.run(self.argv, given, self.hold, note_result)
        if code:
            problem = UsageError if code == 2 else GhbError
            self.survey.problems.tell(problem(f"{self.argv[0]} ended with exit status {code}; see its messages above"))
        self.survey.read(cases)
        for case in cases:
            case.ran = sent[case.notification.id][1]
            self._settle(case, case.ran.waiting[0], results[case.notification.id])

    def _settle(self, case: Case, request: Request, result: Result) -> None:
        case.responses += [post.url for post in case.posts if post.hidden and post.hidden.answers == request.key]
        if result.state == RESOLVED:
            case.outcome = result.detail
            return
        # Count a failure only if the request is still seen to wait. Otherwise it was answered, or GitHub is down.
        if result.state == FAILED and any(each.key == request.key for each in case.verdict.waiting):
            self.ledger.count_failure(case.notification, request.key)
            self.survey.problems.tell(
                GhbError(f"{case.notification.name}: {request.task} failed: {text.one_line(result.detail)}")
            )
            if self._is_hopeless(case, request):
                self._give_up(case, request)
                return
        case.defer(text.one_line(result.detail))

    def _is_hopeless(self, case: Case, request: Request) -> bool:
        return (
            self.ledger.failures(case.notification, request.key)
            >= self.config.for_repo(case.notification.repo).attempts
        )

    def _give_up(self, case: Case, request: Request) -> None:
        notification = case.notification
        tries = self.ledger.failures(case.notification, request.key)
        item = Item(repo=notification.repo, number=notification.number or 0)
        if self.survey.account.is_home(notification.repo):
            wanted = "review this commit" if request.head else f"answer [this]({request.post.url})"
            again = "Push a new commit" if request.head else "Mention me"
            body = f"I could not {wanted} in {tries} attempts, and have given up. {again} to try again."
            hidden = HiddenLine(run=ids.new_id(), answers=request.key, seen=request.post.at)
            self.hold.claim.confirm()
            try:
                marker = self.config.notifications.provider
                case.responses.append(
                    comments.post(self.config.for_repo(notification.repo), item, marker, body, hidden)
                )
            except RefusedError as error:  # Give up even without the comment, or it would stay unread for ever.
                self.survey.problems.tell(error)
        self.ledger.finish(notification, request.key)
        log.warn(f"{notification.name}: gave up on {request.post.url} after {tries} attempts; ghb's log has the causes")
        history.add(
            Event.GAVE_UP, repo=item.repo, number=item.number, task=request.task, url=request.post.url, attempts=tries
        )
        case.ran = Verdict(request.task, request.reason)
        case.outcome = "given-up"
        self.survey.read([case])
