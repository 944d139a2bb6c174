"""Whether a record may run, decided on a fresh read of its item. Each kind of task has its own grounds."""

from ghb_core import Json
from ghb_core.config.schema import Config
from ghb_core.github import family, follow_up, thread
from ghb_core.github.client import client
from ghb_core.github.trust import Trust
from ghb_core.model import eligibility, labels
from ghb_core.model.references import declared_blockers
from ghb_core.tool import records

from . import parking

ANSWERED = "its request has been answered"


def read(config: Config, record: Json) -> Json | None:
    """An item that was discovered may be gone by now. One that was named by hand must exist."""
    is_discovered = "opt_in" in record or "lease" in record
    return thread.for_record(config, record) if is_discovered else thread.require(config, record)


def refusal(config: Config, record: Json, item: Json | None, *, leased: bool, head: str = "") -> str | None:
    """If there is none, the item gains what its run needs: `lifted` labels, and `causes` or `phases`."""
    if not item:
        return "it no longer exists"
    if "request" in record or records.is_read_only(record):
        return _request_refusal(record, item, leased=leased)
    lifted = [labels.NEED_ATTENTION] if leased and parking.is_parked(item) else []
    item["causes"] = []
    if item["kind"] == "issue" and item["pull"] and item["pull"]["by_ghb"]:
        # A run that the owner resumes gets them too: the pull request may have been parked over them.
        signals = follow_up.signals(config, item["repo"], item["pull"]["number"], head)
        item["causes"] = follow_up.causes(config, item, signals)
    item["is_follow_up"] = record.get("task") == "follow-up" and bool(item["causes"])
    lifted += [labels.COMPLETE] if item["is_follow_up"] else []
    item["lifted"] = [name for name in lifted if name in item["labels"]]
    reason = eligibility.refusal(item, record.get("opt_in"), leased=leased, lifted=lifted)
    return reason or (None if item["is_follow_up"] else _family_refusal(config, record, item))


def _request_refusal(record: Json, item: Json, *, leased: bool) -> str | None:
    """A request stands in for the opt-in label, and for removing an outcome label."""
    request = record.get("request", {})
    if "key" in request and any(mark.get("answers") == request["key"] for mark in item["marks"]):
        return ANSWERED
    if item["closed"]:
        return "it is closed"
    if records.is_read_only(record):
        is_stale = record["task"] == "review" and (
            not item["pull"] or request.get("head") not in (None, item["pull"]["commit"])
        )
        return "that is not the head of a pull request" if is_stale else None
    item["lifted"] = [name for name in labels.OUTCOMES if name in item["labels"]]
    if labels.IN_PROGRESS in item["labels"] and not leased:
        return eligibility.FOREIGN_RUN
    return eligibility.request_doubt(item, request)


def _family_refusal(config: Config, record: Json, item: Json) -> str | None:
    """Discovery has marked the items that have relatives, which spares the others a request."""
    has_blockers = declared_blockers(item["description"]["text"], item["repo"])
    if "opt_in" in record and "lease" not in record and not record.get("related") and not has_blockers:
        return None
    issue = client().get(f"/repos/{item['repo']}/issues/{item['number']}")
    found = family.read(Trust(client(), config, item["repo"]), issue)
    item |= found._asdict()
    return found.wait
