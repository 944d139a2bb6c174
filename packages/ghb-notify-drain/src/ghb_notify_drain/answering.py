"""Get the waiting requests answered: within the caps, in rounds, and giving up on what keeps failing."""

from collections import Counter

from ghb_core import Json
from ghb_core.base import ids, log, text
from ghb_core.base.errors import GhbError, LeaseLostError, UsageError
from ghb_core.github import comments
from ghb_core.github.client import RefusedError
from ghb_core.host import history

from . import command
from .command import FAILED, RESOLVED, Result
from .decision import Request, Verdict
from .holding import Hold, holding
from .inbox import KINDS
from .survey import Case, Survey


def task_record(case: Case, provider: str) -> Json:
    thread, request = case.thread, case.verdict.waiting[0]
    return {
        "thread": thread.id,
        "repo": thread.repo,
        "number": thread.number,
        "kind": KINDS[thread.type],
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
        if settings.notifications.provider not in (known := settings.provider_names()):
            raise UsageError(f"`notifications.provider` must be one of {', '.join(known)}; correct the config")
        with holding(survey.account) as hold:
            _Rounds(survey, argv, hold).run(cases)
    except GhbError as error:
        is_race = isinstance(error, LeaseLostError)
        if not is_race:
            survey.complain(error)
        for case in cases:
            if case.verdict.waiting:
                case.defer(f"another drain is answering: {error}" if is_race else str(error))


class _Rounds:
    """A round is one call of COMMAND, with one request of each thread."""

    def __init__(self, survey: Survey, argv: list[str], hold: Hold) -> None:
        self.survey, self.argv, self.hold = survey, argv, hold
        self.ledger, self.config = survey.ledger, survey.account.config
        self.runs: Counter[str] = Counter()

    def run(self, cases: list[Case]) -> None:
        self.ledger.reload()
        self.survey.read(cases)  # The drain or workflow before us may have answered since.
        known = {(case.thread.id, request.key) for case in cases for request in case.verdict.waiting}
        while cases := [case for case in cases if case.verdict.waiting and self._admit(case, known)]:
            self._round(cases)

    def _admit(self, case: Case, known: set[tuple[str, str]]) -> bool:
        request, caps = case.verdict.waiting[0], self.config.notifications
        if (case.thread.id, request.key) not in known:  # Its own workflow gets the first chance.
            case.defer("a new request arrived during this drain")
        elif reason := self.hold.reason_to_stop():
            case.defer(reason)
        elif self._is_hopeless(case, request):
            self._give_up(case, request)
            return bool(case.verdict.waiting) and self._admit(case, known)
        elif self.runs.total() >= caps.max_runs:
            case.defer("this drain has used its `notifications.max_runs`")
        elif self.runs[request.post.author] >= caps.max_runs_per_person:
            case.defer(f"{request.post.author} has used this drain's `notifications.max_runs_per_person`")
        else:
            self.runs[request.post.author] += 1
            return True
        return False

    def _round(self, cases: list[Case]) -> None:
        sent = {case.thread.id: (case.thread, case.verdict) for case in cases}
        results: dict[str, Result] = {}

        def heard(thread_id: str, result: Result) -> None:
            results[thread_id] = result
            if result.state == RESOLVED:
                thread, verdict = sent[thread_id]
                self.ledger.finish(thread, verdict.waiting[0].key)

        given = [task_record(case, self.config.notifications.provider) for case in cases]
        if code := command.run(self.argv, given, self.hold, heard):
            problem = UsageError if code == 2 else GhbError
            self.survey.complain(problem(f"{self.argv[0]} ended with exit status {code}; see its messages above"))
        self.survey.read(cases)
        for case in cases:
            case.ran = sent[case.thread.id][1]
            self._settle(case, case.ran.waiting[0], results[case.thread.id])

    def _settle(self, case: Case, request: Request, result: Result) -> None:
        case.responses += [post.url for post in case.posts if (post.facts or {}).get("answers") == request.key]
        if result.state == RESOLVED:
            case.outcome = result.detail
            return
        # If GitHub cannot be read either, the failure was an outage. If the answer is there, it was none.
        if result.state == FAILED and any(each.key == request.key for each in case.verdict.waiting):
            self.ledger.count_failure(case.thread, request.key)
            self.survey.complain(GhbError(f"{case.thread.name}: {request.task} failed: {text.one_line(result.detail)}"))
            if self._is_hopeless(case, request):
                self._give_up(case, request)
                return
        case.defer(text.one_line(result.detail))

    def _is_hopeless(self, case: Case, request: Request) -> bool:
        return self.ledger.failures(case.thread, request.key) >= self.config.for_repo(case.thread.repo).attempts

    def _give_up(self, case: Case, request: Request) -> None:
        thread, tries = case.thread, self.ledger.failures(case.thread, request.key)
        item = {"repo": thread.repo, "number": thread.number}
        if self.survey.account.is_home(thread.repo):
            wanted = "review this commit" if request.head else f"answer [this]({request.post.url})"
            again = "Push a new commit" if request.head else "Mention me"
            body = f"I could not {wanted} in {tries} attempts, and have given up. {again} to try again."
            facts = {"run": ids.new_id(), "answers": request.key, "seen": request.post.at}
            self.hold.claim.confirm()
            try:
                marker = self.config.notifications.provider
                case.responses.append(comments.post(self.config.for_repo(thread.repo), item, marker, body, facts))
            except RefusedError as error:  # Asking again would not help, and the thread must not stay for ever.
                self.survey.complain(error)
        self.ledger.finish(thread, request.key)
        log.warn(f"{thread.name}: gave up on {request.post.url} after {tries} attempts; ghb's log has the causes")
        history.add("gave-up", **item, task=request.task, url=request.post.url, attempts=tries)
        case.ran, case.outcome = Verdict(request.task, request.reason), "given-up"
        self.survey.read([case])
