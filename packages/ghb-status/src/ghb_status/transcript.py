"""An item's last run as a person would read it: what the agent said, and what it ran."""

import time
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path

from ghb_core import Json
from ghb_core.agents import providers
from ghb_core.agents.interface import Activity, Provider, Reading, lines_of
from ghb_core.base import files, paths
from ghb_core.base.errors import GhbError
from ghb_core.base.text import one_line, printable
from ghb_core.config.schema import Config
from ghb_core.host.claim import Claim, claims_matching, live_claims
from ghb_core.host.secrets import Secrets
from ghb_core.tool import records

from . import local

POLL = 0.2  # Seconds.


def show(config: Config, repo: str, number: int, *, follow: bool, as_records: bool) -> None:
    secrets = Secrets(config)
    for kind, said in _activities(config, repo, number, follow=follow):
        text = secrets.redact(printable(said)).rstrip()
        if as_records:
            records.emit({"kind": kind, "text": text})
        else:
            lead = {"tool": "$ ", "error": "! ", "note": "-- "}.get(kind)
            records.write(f"{lead}{one_line(text, 1000)}\n" if lead else f"{text}\n")


def _activities(config: Config, repo: str, number: int, *, follow: bool) -> Iterator[Activity]:
    claim = next((c for c in live_claims() if (c.repo, c.terms.item) == (repo.lower(), number)), None)
    terms = claim and claim.terms

    def is_live() -> bool:
        return bool(follow and claim and files.is_locked(claim.holder_lock) and claim.terms == terms)

    # Between its claim and its agent's start, a run has no directory yet.
    earliest = terms.started.translate(str.maketrans("", "", "-:Z")) if terms else ""
    while is_live() and not _last_run(repo, number, earliest):
        time.sleep(POLL)
    if not (directory := _last_run(repo, number, earliest)):
        remedy = f"see `ghb-status {repo}#{number}`"
        if terms:
            raise GhbError(f"the agent of {repo}#{number} has not started; try again, or {remedy}")
        raise GhbError(f"this host has no run of {repo}#{number} from the last 30 days; {remedy}")
    name = terms.provider if terms else _report(directory).get("provider") or _last_provider(repo, number)
    provider = providers.kind_of(name)(name, config.provider(name))
    yield "note", f"{repo}#{number}, {name}, in {directory}"
    yield from _turns(provider, directory, is_live)
    if report := _report(directory):
        yield "note", " ".join(filter(None, [f"{report['outcome']}.", report.get("reason"), report.get("pr")]))
    else:
        yield "note", "still running; --follow waits for more" if claim and not follow else "it was not reported"


def _last_run(repo: str, number: int, earliest: str) -> Path | None:
    runs = (paths.RUNS.of(repo) / str(number)).glob("[0-9]*/")
    return max((path for path in runs if path.name >= earliest), default=None)


def _report(directory: Path) -> Json:
    run = directory.name.partition("-")[2]
    return next((event for event in reversed(local.events()) if event.get("run") == run), {})


def _last_provider(repo: str, number: int) -> str:
    """A run that died is not in the history, but its claim file stays."""
    claims = [Claim(repo, number), *claims_matching(f"{repo.lower()}/*.json")]
    return next((claim.terms.provider for claim in claims if claim.terms.item == number), "unknown")


def _turns(provider: Provider, directory: Path, is_live: Callable[[], bool]) -> Iterator[Activity]:
    for turn in count(1):
        path, following = (directory / f"transcript-{n}.jsonl" for n in (turn, turn + 1))
        while is_live() and not path.exists():
            time.sleep(POLL)
        if not path.exists():
            return
        if turn > 1:
            yield "note", f"turn {turn}"
        reading = Reading()
        for line in _lines(path, following, is_live):
            yield from provider.read_line(line, reading)
        failure = directory / f"failure-{turn}.txt"
        if error := files.tail(failure) if failure.exists() else reading.error:
            yield "error", error


def _lines(path: Path, following: Path, is_live: Callable[[], bool]) -> Iterator[bytes]:
    with path.open("rb") as stream:
        while True:
            may_grow = is_live() and not following.exists()
            for line in lines_of(stream):
                if may_grow and not line.endswith(b"\n"):  # Half written.
                    stream.seek(-len(line), 1)
                    break
                yield line
            if not may_grow:
                return
            time.sleep(POLL)
