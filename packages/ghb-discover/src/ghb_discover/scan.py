"""One repository's labelled and leased items, each as a record."""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from itertools import chain
from typing import Any

from ghb_core import Json
from ghb_core.base import clock, paths
from ghb_core.config.schema import Config
from ghb_core.github import family, items, pulls, queries
from ghb_core.github.client import RefusedError, client, overlapped
from ghb_core.github.trust import Trust, login
from ghb_core.host import leases
from ghb_core.model import brakes, eligibility, labels
from ghb_core.model.item import Standing
from ghb_core.model.record import LeaseSection, Record, Task
from ghb_core.model.references import declared_blockers
from ghb_core.model.refusal import FOREIGN_RUN, GONE, Refusal, Skip, untrusted_author
from ghb_core.model.terms import Lease, LeaseState

from . import commanded, order, watch
from .service import Service
from .sightings import Lookout
from .standings import standings


def scan(config: Config, repo: str, service: Service) -> list[Record]:
    trust = Trust(client(), config, repo)
    lookout = Lookout(trust)
    issues, all_leases = _poll(config, repo, service.polled, lookout)
    asked = commanded.find(trust, lookout)
    with_commands = _served_commands(asked.waiting, service, issues)
    found = {number: _record(repo, issue) for number, issue in issues.items()}
    # An item with a lease is listed whatever its labels. ghb-claim then takes it over, tidies it or leaves it.
    for key, lease in all_leases.items():
        number = lease.terms.item or key
        if number in found or service.only in (None, lease.terms.provider):
            _add_lease(found.setdefault(number, Record(repo=repo, number=number)), key, lease, config, service)

    for number, standing in with_commands.items():
        _take_commands(found[number], standing, service)
    for number, refusal in asked.unreadable.items():
        found.setdefault(number, Record(repo=repo, number=number)).skip(refusal)
    unleased = [issue for number, issue in issues.items() if not found[number].lease and number not in with_commands]
    _judge_by_labels(trust, unleased, found, service)

    in_order = order.in_turn(config, [found[number] for number in sorted(found)])
    _wait_for_relatives(trust, in_order, issues)
    _apply_brakes(trust, in_order, all_leases)
    return in_order


def _judge_by_labels(trust: Trust, unleased: list[Json], found: dict[int, Record], service: Service) -> None:
    for issue in unleased:
        found[issue["number"]].skip(_refusal_from_list(issue, trust, service))
    candidates = [issue for issue in unleased if not found[issue["number"]].is_skipped]
    for number, standing in standings(trust, candidates).items():
        _judge(found[number], standing, service)
    for number, watched in watch.needing_follow_up(trust, unleased).items():
        record = found[number]
        record.drop("skipped", "skip_code")
        if watched.trouble:
            record.skip(Refusal(Skip.UNREADABLE, watched.trouble))
            continue
        record.task, record.causes = Task.FOLLOW_UP, watched.causes
        _judge(record, watched, service, lifted=[labels.COMPLETE])


def _poll(config: Config, repo: str, polled: list[str], lookout: Lookout) -> tuple[dict[int, Json], dict[int, Lease]]:
    """Read one conditional list for each label. GitHub's filter knows no "or", and search is neither free nor exact."""
    list_issues = partial(client().pages, f"/repos/{repo}/issues", state="open", sort="created", direction="asc")
    reads: list[Callable[[], Any]] = [partial(leases.listed, config, repo), lookout.poll]
    reads += [partial(list_issues, labels=name) for name in polled]
    try:
        all_leases, _, *lists = overlapped(lambda read: read(), reads)
    except RefusedError as error:
        if error.status == 404:
            raise queries.missing_repository(repo) from None
        raise
    return {issue["number"]: issue for issue in chain.from_iterable(lists)}, all_leases


def _served_commands(
    waiting: list[tuple[Json, Standing]], service: Service, issues: dict[int, Json]
) -> dict[int, Standing]:
    """The standings of the items that a command asks this tick to work on. Those are added to `issues`."""
    found = {}
    for issue, standing in waiting:
        if set(standing.opt_ins()) & set(service.polled):
            issues[issue["number"]], found[issue["number"]] = issue, standing
    return found


def _take_commands(record: Record, standing: Standing, service: Service) -> None:
    record.drop("opt_in", "provider", "task")
    record.commands = [command.id for command in standing.open_commands()]
    wanted = standing.opt_ins()
    _choose_opt_in(record, [*standing.labels, *wanted], wanted, service)
    record.skip(service.refusal(wanted))
    record.skip(eligibility.refusal(standing, record.opt_in, leased=bool(record.lease)))


def _record(repo: str, issue: Json) -> Record:
    return Record(
        repo=repo,
        number=issue["number"],
        kind="pr" if "pull_request" in issue else "issue",
        title=issue["title"],
        url=issue["html_url"],
        labels=[label["name"] for label in issue["labels"]],
    )


def _choose_opt_in(record: Record, present: Sequence[str], valid: Sequence[str], service: Service) -> None:
    """Set the record's opt-in label, out of the `valid` ones, and its provider."""
    served = [name for name in service.served if name in present and name != labels.AUTO]
    if labels.AUTO in valid:
        record.opt_in = labels.AUTO
        if served:  # Beside auto-ai, a provider's label only shows an earlier choice.
            record.provider = served[0]
    elif chosen := next((name for name in served if name in valid), None):
        record.opt_in = record.provider = chosen


def _add_lease(record: Record, key: int, lease: Lease, config: Config, service: Service) -> None:
    terms = lease.terms
    _choose_opt_in(record, record.label_names, record.label_names, service)
    if not record.opt_in and terms.provider in service.providers:
        record.opt_in = record.provider = terms.provider
    record.opt_in = record.opt_in or labels.AUTO
    record.lease = LeaseSection(number=key, state=terms.state)
    if terms.task == Task.FOLLOW_UP:
        record.task = Task.FOLLOW_UP
    if any(paths.WORKSPACES.of(record.repo).glob(f"{key}-*/result.json")):
        record.unreported, record.provider = True, record.provider or terms.provider
    leases.watch(record.repo, key, lease)  # The wait for a takeover starts at first sight.
    if service.explain:
        record.skip(leases.refusal(config, record.repo, key, lease))


def _refusal_from_list(issue: Json, trust: Trust, service: Service) -> Refusal | None:
    """What rules an item out without a further request."""
    standing = items.listed_standing(issue)
    if withdrawal := eligibility.withdrawal(standing, None):
        return withdrawal
    if labels.IN_PROGRESS in standing.labels:
        return FOREIGN_RUN
    may_write_it = trust.accepts if "pull_request" in issue else trust.trusts
    # Only a read of its discussion can tell whether a command has adopted it.
    may_be_adopted = issue["comments"] or "pull_request" in issue or trust.is_trusted_app(issue["user"])
    if not may_write_it(issue["user"]) and not may_be_adopted:
        return untrusted_author(login(issue["user"]))
    return service.refusal(standing.labels)


def _judge(record: Record, standing: Standing | None, service: Service, lifted: Collection[str] = ()) -> None:
    if not standing:
        record.skip(GONE)
        return
    _choose_opt_in(record, standing.labels, standing.opt_ins(), service)
    if record.opt_in:
        record.skip(eligibility.refusal(standing, record.opt_in, leased=False, lifted=lifted))
    elif doubt := next(filter(None, standing.opt_in_doubts.values()), None):
        record.skip(Refusal(Skip.UNTRUSTED, doubt))
    else:
        record.skip(Refusal(Skip.NO_OPT_IN, "it no longer has an opt-in label"))


def _wait_for_relatives(trust: Trust, found: list[Record], issues: dict[int, Json]) -> None:
    def is_not_begun(record: Record) -> bool:
        is_new = record.lease_state in (None, LeaseState.LIMITED) and record.number in issues
        return is_new and record.task == Task.WORK and not record.is_skipped

    related = [record for record in found if is_not_begun(record) and _has_relatives(issues[record.number], trust.repo)]
    families = overlapped(lambda record: family.read(trust, issues[record.number]), related)
    for record, relatives in zip(related, families, strict=True):
        record.related = True
        if relatives.wait:
            record.skip(Refusal(Skip.RELATIVES, relatives.wait))


def _has_relatives(issue: Json, repo: str) -> bool:
    return bool(
        issue.get("parent_issue_url")
        or (issue.get("sub_issues_summary") or {}).get("total")
        or (issue.get("issue_dependencies_summary") or {}).get("blocked_by")
        or declared_blockers(issue["body"] or "", repo)
    )


def _apply_brakes(trust: Trust, everything: list[Record], all_leases: dict[int, Lease]) -> None:
    found = [record for record in everything if not record.unreported]
    for record in found:
        record.skip(brakes.outside_hours(trust.config, clock.now()))
    wanting_budget = [record for record in found if brakes.needs_budget(record) and not record.is_skipped]
    if trust.config.max_open_prs and wanting_budget:
        budget = pulls.budget(trust, trust.config.max_open_prs, all_leases)
        for record in wanting_budget:
            record.skip(budget.spend(record.number))
