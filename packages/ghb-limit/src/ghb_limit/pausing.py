"""Store what a run says about its provider, and tell the owner of a new pause."""

from contextlib import nullcontext

from ghb_core.agents import pauses, providers
from ghb_core.agents.interface import Provider
from ghb_core.base import clock, files, log, times
from ghb_core.base.errors import Scope
from ghb_core.base.text import one_line
from ghb_core.config.schema import Config
from ghb_core.host import history, troubles
from ghb_core.host.history import Event
from ghb_core.model import failures
from ghb_core.model.failures import Fault, Step
from ghb_core.model.pause import Failure, Pause, PauseKind, ProviderState
from ghb_core.model.record import FailureKind, LimitSection, Record, RunSection, RunStatus, Stage
from ghb_core.tool import stage

from . import policy


def judge(record: Record, config: Config, *, dry_run: bool) -> tuple[LimitSection, bool]:
    """The record's `limit`, and whether it is news that needs a person."""
    run = stage.needs(record.run, Stage.RUN)
    provider = providers.get(config, run.provider or record.provider or "")
    failure = _failure_of(run, provider, config)
    limit = LimitSection(kind=failure.kind if failure else FailureKind.NONE, retry_at=None)
    if run.status.is_before_agent and not dry_run:
        limit.shared = _is_repositorys_fault(record, run, config)
    if failure and failure.reset:
        limit.retry_at = times.iso(failure.reset)
    if run.replayed or not (failure or run.windows or provider.name in pauses.states()):
        return limit, False

    with nullcontext(pauses.states()) if dry_run else pauses.editing() as states:
        before = states.get(provider.name, ProviderState())
        is_counted = run.id is not None and before.run == run.id  # Judging a run twice must not count it twice.
        if not is_counted:
            states[provider.name] = policy.after_run(
                before, record.name, run, failure, config.limit_backoff, clock.now()
            )
        after = states[provider.name]
    if not (failure and after.kind and after.until):
        return limit, False
    limit.paused_until, limit.shared = after.until, after.kind == PauseKind.FAILING
    if dry_run or is_counted:
        return limit, False
    pause = Pause(provider.name, after.kind, after.until, after.reason)
    is_news = policy.is_news(before, pause.kind, clock.now())
    _tell(provider, pause, is_news=is_news)
    return limit, is_news and pause.kind.needs_person


def _is_repositorys_fault(record: Record, run: RunSection, config: Config) -> bool:
    """Count a failed `setup` or `services`, and say whether enough items failed alike to pause their repository."""
    from ghb_core.host.secrets import Secrets  # It takes 10 ms to import, and most runs succeed.

    last_line = Secrets(config).redact(files.text_or_nothing(run.failure)[-4000:]).strip().rpartition("\n")[2]
    key = "services" if run.status == RunStatus.SERVICES_FAILED else "setup"
    reason = f"`{key}` failed ({run.reason}): {one_line(last_line, 300) or 'it printed nothing'}"
    name = troubles.note(Fault(Scope.ITEM, Step.SETUP, reason, record.repo, record.number))
    return name == failures.subject(record.repo)


def _failure_of(run: RunSection, provider: Provider, config: Config) -> Failure | None:
    if run.status not in (RunStatus.FAILED, RunStatus.STALLED, RunStatus.TIMEOUT):
        return None
    # These take 15 ms to import, and most runs succeed.
    from ghb_core.host.secrets import Secrets

    from .failure import of_run

    failure = of_run(provider, run)
    return failure._replace(message=Secrets(config).redact(failure.message))


def _tell(provider: Provider, pause: Pause, *, is_news: bool) -> None:
    message = pause.refusal().sentence
    if is_news and pause.kind.needs_person:
        first = f"{provider.login_hint}, then" if pause.kind == PauseKind.AUTH else "when that is mended,"
        log.warn(f"{message}. To go on at once, {first} `ghb-limit --clear {provider.name}`")
    else:
        log.info(message)
    if is_news and pause.kind != PauseKind.TRANSIENT:
        history.add(Event.LOGIN_DEAD if pause.kind == PauseKind.AUTH else Event.PROVIDER_PAUSED, **pause._asdict())


def clear(config: Config, name: str, *, dry_run: bool) -> None:
    if "/" in name:  # A repository, or one of its items.
        _clear_troubles(name, dry_run=dry_run)
    elif name not in pauses.states():
        providers.get(config, name)  # It fails if there is no such provider.
    elif not dry_run:
        with pauses.editing() as states:
            states.pop(name, None)


def _clear_troubles(name: str, *, dry_run: bool) -> None:
    """Say so if this cannot let the work go on, since the owner would otherwise wait for nothing."""
    subjects = [subject for subject in troubles.read() if name in (subject, subject.partition("#")[0])]
    if not subjects:
        log.notice(f"{name} has no pause of its own on this host; `ghb-limit --list` shows what has")
    if dry_run:
        return
    for subject in subjects:
        troubles.clear(subject)
    if pause := troubles.pause_around(name.partition("#")[0]):
        log.notice(pause)
