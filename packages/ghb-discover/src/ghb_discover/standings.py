"""Who edited and labelled each waiting item. That costs quota, so it is remembered until the item changes."""

from ghb_core import Json
from ghb_core.base import files, ids
from ghb_core.github import queries
from ghb_core.github.client import overlapped
from ghb_core.github.trust import Trust
from ghb_core.model import eligibility, labels


def standings(trust: Trust, items: list[Json]) -> dict[int, Json | None]:
    if not items:
        return {}
    path = eligibility.cache_path(trust.repo)
    before = files.read_json(path)

    def remembered(item: Json) -> Json | None:
        entry = before.get(str(item["number"])) or {}
        return entry if entry and entry.get("state") == _state(trust, item, entry.get("standing", {})) else None

    entries = dict(zip((item["number"] for item in items), overlapped(remembered, items), strict=True))
    found = {number: entry["standing"] if entry else None for number, entry in entries.items()}
    unknown = [item for item in items if not entries[item["number"]]]
    nodes = queries.read_many(trust.github, trust.repo, [item["number"] for item in unknown])

    def learn(item: Json) -> None:
        node = nodes[item["number"]]
        standing = found[item["number"]] = eligibility.standing(node, trust)
        # A read that lags behind the list would otherwise be believed for good.
        is_current = node["updatedAt"] >= item["updated_at"] and eligibility.NO_EVENT_YET not in str(standing)
        if is_current and set(standing["labels"]) == set(labels.names(item["labels"])):
            entries[item["number"]] = {"state": _state(trust, item, standing), "standing": standing}

    overlapped(learn, [item for item in unknown if item["number"] in nodes])
    if unknown:
        kept = list((before | {str(number): entry for number, entry in entries.items() if entry}).items())
        files.write_json(path, dict(kept[-5000:]))
    return found


def _state(trust: Trust, item: Json, standing: Json) -> str:
    """A digest of all that a standing rests on. A claim checks afresh, so only a doubt needs the exact events."""
    state = [item["updated_at"], item["title"], item["body"], labels.names(item["labels"])]
    state += [sorted(trust.ids), trust.own_id, trust.config.trust_writers, list(trust.config.providers)]
    if standing.get("text_doubt") or standing.get("removal_doubts") or any(standing.get("opt_in_doubts", {}).values()):
        events = trust.github.pages(f"/repos/{trust.repo}/issues/{item['number']}/events")
        state.append([event["id"] for event in events])
    return ids.digest(state)
