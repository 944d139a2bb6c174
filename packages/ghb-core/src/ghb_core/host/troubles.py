"""This host's count of the failures that last, and the pauses that follow. `model/failures.py` has the rule."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from urllib.parse import quote

from ghb_core import Json
from ghb_core.base import clock, files, hosts, log, paths, stored, times
from ghb_core.base.errors import GhbError, Scope
from ghb_core.base.text import one_line
from ghb_core.base.times import DAY
from ghb_core.config.loading import load_config
from ghb_core.github.client import client
from ghb_core.host import history
from ghb_core.host.history import Event
from ghb_core.model import failures
from ghb_core.model.failures import HOST, Fault, Step, Trouble
from ghb_core.model.record import ErrorSection, Record, Stage
from ghb_core.model.refusal import Refusal, Skip

_STEP_OF_STAGE: dict[str, Step] = {Stage.CLAIM: Step.CLAIM, Stage.CHECKOUT: Step.FETCH, Stage.RUN: Step.RUN}


def read() -> dict[str, Trouble]:
    """A trouble that nothing has tried again for a day after it was due is over: its item was closed or unlabelled."""
    path = paths.TROUBLES.path
    found = {name: stored.parse(Trouble, entry, path) for name, entry in files.read_json(path).items()}
    return {name: trouble for name, trouble in found.items() if trouble.until and clock.age(trouble.until) < DAY}


@contextmanager
def _editing() -> Iterator[dict[str, Trouble]]:
    path = paths.TROUBLES.path
    with files.locked(path):
        troubles = read()
        yield troubles
        if troubles:
            files.write_json(path, {name: stored.to_json(trouble) for name, trouble in troubles.items()})
        else:
            path.unlink(missing_ok=True)


def note(fault: Fault) -> str:
    """Count a failure, and tell the owner once if it now needs them. Returns the subject that it is put down to."""
    config = load_config().for_repo(fault.repo)
    fault = fault._replace(reason=one_line(fault.reason, 800))
    base = _base_commit(fault.repo) if fault.step in (Step.FETCH, Step.SETUP) else None
    with _editing() as troubles:
        told = {name for name, trouble in troubles.items() if trouble.needs_person}
        name = failures.note(troubles, fault, config, clock.now())
        trouble = troubles[name]
        trouble.base = base
    if trouble.needs_person and name not in told:
        _tell(name, trouble, fault)
    return name


def note_error(record: Record, stage: str, error: GhbError | ErrorSection) -> None:
    reason = error.message if isinstance(error, ErrorSection) else str(error)
    step = _STEP_OF_STAGE.get(stage, Step.PUBLISH)
    with suppress(OSError):  # On a full disk, the failure itself is what must be reported.
        note(Fault(error.scope, step, reason, record.repo, record.number))


def note_unreadable(repo: str, unreadable: list[Record]) -> None:
    """Count the items whose pull request or command a scan could not read, and end that trouble for the others."""
    names = {note(Fault(Scope.PASSING, Step.WATCH, str(each.skipped), repo, each.number)) for each in unreadable}
    for name in read().keys() - names:
        if name.startswith(f"{failures.subject(repo)}#"):
            clear(name, Step.WATCH)


def _tell(name: str, trouble: Trouble, fault: Fault) -> None:
    reason = failures.describe(name, trouble)
    tell = log.info if name == HOST else log.warn  # The host's own error says the same.
    tell(reason)
    if name == HOST:
        history.add(Event.HOST_BLOCKED, reason=reason)
    elif name == failures.subject(fault.repo):
        history.add(Event.REPO_PAUSED, repo=fault.repo, until=trouble.until, reason=reason)
    else:
        item = {
            "repo": fault.repo,
            "number": fault.number,
            "url": f"https://{hosts.web_host()}/{name.replace('#', '/issues/')}",
        }
        history.add(
            Event.PARKED, **item, title=None, provider=None, pr=None, comment=None, verified=None, reason=reason
        )


def clear(name: str, *steps: Step) -> None:
    """End a subject's trouble. With `steps`, only one that happened in those, which have now worked."""
    trouble = read().get(name)
    if trouble and (not steps or trouble.step in steps):
        with _editing() as troubles:
            troubles.pop(name, None)


def pause_around(repo: str) -> str | None:
    """Describe the pause of the host or of the repository, which holds an item back whatever its own state."""
    current = read()
    for name in (HOST, failures.subject(repo)):
        if name in current and current[name].needs_person:
            return failures.describe(name, current[name])
    return None


def refusal(record: Record, *, dry_run: bool) -> Refusal | None:
    """Why a discovered item must wait for its next try. When a pause is due, this lets one item through."""
    troubles, now = read(), clock.now()
    item, repository = failures.subject(record.repo, record.number), failures.subject(record.repo)
    if item in troubles and not troubles[item].is_due(now):
        return Refusal(Skip.TROUBLE, failures.describe(item, troubles[item]))
    trouble = troubles.get(repository)
    if not trouble or (record.unreported and trouble.step == Step.SETUP):  # Publishing a finished run needs no set-up.
        return None
    base = _base_commit(record.repo) if trouble.needs_person and trouble.base else None
    may_try = trouble.is_due(now, base)
    if may_try and trouble.needs_person and not dry_run:
        may_try = _take_trial(record.repo, base)
    return None if may_try else Refusal(Skip.TROUBLE, failures.describe(repository, trouble))


def _take_trial(repo: str, base: str | None) -> bool:
    """Use up a paused repository's one try. False if another item has just taken it."""
    with _editing() as troubles:
        trouble = troubles.get(failures.subject(repo))
        if not trouble:
            return True
        if not trouble.is_due(clock.now(), base):
            return False
        trouble.base = base or trouble.base
        trouble.until = times.iso(clock.now() + timedelta(seconds=load_config().limit_backoff + 1))
        return True


def _base_commit(repo: str) -> str | None:
    """The default branch's commit, by conditional reads. None if GitHub does not tell."""
    try:
        branch = client().get(f"/repos/{repo}")["default_branch"]
        return str(client().get(f"/repos/{repo}/git/ref/heads/{quote(branch)}")["object"]["sha"])
    except GhbError:
        return None


def pauses() -> list[Json]:
    """A record for each trouble that needs a person."""
    found = []
    for name, trouble in read().items():
        if trouble.needs_person:
            repo, _, number = name.partition("#")
            place: Json = {"kind": Scope.HOST, "until": None}
            if name != HOST:
                place = {"kind": Scope.ITEM if number else Scope.REPOSITORY, "until": trouble.until, "repo": repo}
            if number:
                place["number"] = int(number)
            found.append({"provider": None, **place, "reason": failures.describe(name, trouble)})
    return found
