"""One repository's labelled and leased items, each as a record."""

from collections.abc import Callable, Collection
from functools import partial
from typing import Any

from ghb_core import Json
from ghb_core.base import clock
from ghb_core.config.schema import Config
from ghb_core.github import family, queries
from ghb_core.github.client import RefusedError, client, overlapped
from ghb_core.github.trust import Trust
from ghb_core.host import lease
from ghb_core.model import brakes, eligibility, labels
from ghb_core.model.references import declared_blockers

from .service import Service
from .standings import standings
from .watch import follow_ups


def scan(config: Config, repo: str, service: Service) -> list[Json]:
    listed, leases = _poll(config, repo, service.polled)
    trust = Trust(client(), config, repo)
    found = {number: _record(repo, item) for number, item in listed.items()}
    for key, each in leases.items():
        number = each.terms.item or key
        if number in found or service.only in (None, each.terms.provider):
            found[number] = _leased(found.get(number, {"repo": repo, "number": number}), key, each, config, service)
    unleased = [item for number, item in listed.items() if "lease" not in found[number]]
    for item in unleased:
        if reason := _plain_refusal(found[item["number"]], item, trust, service):
            found[item["number"]]["skipped"] = reason
    for number, standing in standings(
        trust, [each for each in unleased if "skipped" not in found[each["number"]]]
    ).items():
        found[number] |= _verdict(standing, service)
    for number, standing in follow_ups(trust, unleased).items():
        del found[number]["skipped"]
        found[number] |= {"task": "follow-up", "causes": standing["causes"]} | _verdict(
            standing, service, [labels.COMPLETE]
        )
    records = [found[number] for number in sorted(found)]
    _hold_back(trust, [record for record in records if "skipped" not in record], listed, leases)
    return records


def _hold_back(trust: Trust, ready: list[Json], listed: dict[int, Json], leases: dict[int, lease.Lease]) -> None:
    """Relatives and brakes make a candidate wait."""
    new = [record for record in ready if _is_fresh(record) and "task" not in record]
    related = [record for record in new if _has_relatives(listed[record["number"]], trust.repo)]
    families = overlapped(lambda record: family.read(trust, listed[record["number"]]), related)
    for record, relatives in zip(related, families, strict=True):
        record |= {"related": True} | ({"skipped": relatives.wait} if relatives.wait else {})
    if reason := brakes.outside_hours(trust.config, clock.now()):
        for record in ready:
            record.setdefault("skipped", reason)
    issues = [record for record in ready if brakes.needs_budget(record) and "skipped" not in record]
    if trust.config.max_open_prs and issues:
        budget = brakes.PullBudget(trust, leases)
        for record in issues:
            record |= {"skipped": reason} if (reason := budget.spend(record["number"])) else {}


def _is_fresh(record: Json) -> bool:
    return "lease" not in record or (record["lease"]["state"] == lease.LIMITED and "kind" in record)


def _has_relatives(issue: Json, repo: str) -> bool:
    return bool(
        issue.get("parent_issue_url")
        or (issue.get("sub_issues_summary") or {}).get("total")
        or (issue.get("issue_dependencies_summary") or {}).get("blocked_by")
        or declared_blockers(issue["body"] or "", repo)
    )


def _poll(config: Config, repo: str, polled: list[str]) -> tuple[dict[int, Json], dict[int, lease.Lease]]:
    """One conditional list for each label: GitHub's filter knows no "or", and search is neither free nor exact."""
    issues = partial(client().pages, f"/repos/{repo}/issues", state="open", sort="created", direction="asc")
    reads: list[Callable[[], Any]] = [partial(lease.listed, config, repo)]
    reads += [partial(issues, labels=name) for name in polled]
    try:
        leases, *lists = overlapped(lambda read: read(), reads)
    except RefusedError as error:
        raise queries.missing_repository(repo) if error.status == 404 else error from None
    return {item["number"]: item for each in lists for item in each}, leases


def _record(repo: str, item: Json) -> Json:
    return {
        "repo": repo,
        "number": item["number"],
        "kind": "pr" if "pull_request" in item else "issue",
        "title": item["title"],
        "url": item["html_url"],
        "labels": [label["name"] for label in item["labels"]],
    }


def _choice(present: list[str], opt_ins: list[str], service: Service) -> Json:
    """The label that opts an item in, and its provider. Beside auto-ai, a provider's label only shows a choice."""
    served = [name for name in service.served if name in present and name != labels.AUTO]
    if labels.AUTO in opt_ins:
        return {"opt_in": labels.AUTO} | ({"provider": served[0]} if served else {})
    return next(({"opt_in": name, "provider": name} for name in served if name in opt_ins), {})


def _leased(record: Json, key: int, found: lease.Lease, config: Config, service: Service) -> Json:
    """Whatever its labels, an item with a lease is listed: ghb-claim takes it over, tidies it or leaves it."""
    present, terms = [name.lower() for name in record.get("labels", [])], found.terms
    last = {"opt_in": terms.provider, "provider": terms.provider} if terms.provider in service.providers else None
    record |= _choice(present, present, service) or last or {"opt_in": labels.AUTO}
    record["lease"] = {"number": key, "state": terms.state}
    record |= {"task": terms.task} if terms.task == "follow-up" else {}
    lease.seconds_left(record["repo"], key, found)  # The wait for a takeover starts at first sight.
    if service.explain and (reason := lease.obstacle(config, record["repo"], key, found)):
        record["skipped"] = reason
    return record


def _plain_refusal(record: Json, item: Json, trust: Trust, service: Service) -> str | None:
    """What the list alone shows."""
    present = labels.names(item["labels"])
    if reason := eligibility.withdrawn({"closed": False, "labels": present}, None):
        return reason
    if labels.IN_PROGRESS in present:
        return eligibility.FOREIGN_RUN
    if not (trust.accepts if record["kind"] == "pr" else trust.trusts)(item["user"]):
        return eligibility.untrusted_author(item["user"])
    if not set(present) & set(service.served):
        return "; ".join(reason for name, reason in service.unserved.items() if name in present)
    return None


def _verdict(standing: Json | None, service: Service, lifted: Collection[str] = ()) -> Json:
    if not standing:
        return {"skipped": "it no longer exists"}
    doubts = standing["opt_in_doubts"]
    choice = _choice(standing["labels"], [name for name, doubt in doubts.items() if not doubt], service)
    if not choice:
        return {"skipped": next(filter(None, doubts.values()), "it no longer has an opt-in label")}
    reason = eligibility.refusal(standing, choice["opt_in"], leased=False, lifted=lifted)
    return choice | ({"skipped": reason} if reason else {})
