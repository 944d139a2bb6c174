"""Find the complete issues whose pull request needs a follow-up. While nothing changes, that costs no quota."""

from ghb_core import Json
from ghb_core.base import files, ids
from ghb_core.github import follow_up, pulls, thread
from ghb_core.github.client import overlapped
from ghb_core.github.trust import Trust
from ghb_core.model import eligibility, labels

_STANDING = ("closed", "labels", "round", "text_doubt", "opt_in_doubts", "removal_doubts")


def follow_ups(trust: Trust, listed: list[Json]) -> dict[int, Json]:
    """For each such issue: its standing, and its causes."""
    complete = [
        item for item in listed if set(labels.names(item["labels"])) & set(labels.STATUSES) == {labels.COMPLETE}
    ]
    if not trust.config.follow_up or not complete:
        return {}
    ours = pulls.by_issue(trust, trust.repo)
    watched = [item for item in complete if item["number"] in ours]
    found = overlapped(lambda item: _look(trust, item, ours[item["number"]]), watched)
    return {item["number"]: each for item, each in zip(watched, found, strict=True) if each.get("causes")}


def _look(trust: Trust, issue: Json, pull: Json) -> Json:
    config, repo = trust.config, trust.repo
    signals = follow_up.signals(config, repo, pull["number"])
    listed = pulls.reviews(trust, pull) if "reviews" in config.follow_up else []
    reviews = [each["id"] for each in listed if trust.trusts(each["user"])]
    if not signals and not reviews:
        return {}
    state = ids.digest(signals, reviews, issue["updated_at"], issue["comments"], config.follow_up, sorted(trust.ids))
    path = eligibility.cache_path(repo, issue["number"])
    known = files.read_json(path)
    if known.get("state") != state and (item := thread.read(config, repo, issue["number"])):
        standing = {key: item[key] for key in _STANDING}
        known = standing | {"state": state, "causes": [each["id"] for each in follow_up.causes(config, item, signals)]}
        files.write_json(path, known)
    return known
