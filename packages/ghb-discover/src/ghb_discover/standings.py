"""Who edited and labelled each waiting item. That costs quota, so it is remembered until the item changes."""

from ghb_core import Json
from ghb_core.base import files, ids, paths
from ghb_core.base.typed import Typed, shaped
from ghb_core.github import commands, queries
from ghb_core.github.client import overlapped
from ghb_core.github.standing import standing_of
from ghb_core.github.trust import Trust
from ghb_core.model import labels
from ghb_core.model.item import Standing

MOST_REMEMBERED = 5000


class _Remembered(Typed):
    state: str  # A digest of all that the standing rests on.
    standing: Standing


def standings(trust: Trust, issues: list[Json]) -> dict[int, Standing | None]:
    """The standing of each issue from a REST list. None for one that no longer exists."""
    if not issues:
        return {}
    path = paths.STANDINGS.of(trust.repo) / "waiting.json"
    memory = shaped(dict[str, _Remembered], files.read_cache(path))

    def recall(issue: Json) -> Standing | None:
        known = memory.get(str(issue["number"]))
        return known.standing if known and known.state == _digest(trust, issue, known.standing) else None

    found = dict(zip((issue["number"] for issue in issues), overlapped(recall, issues), strict=True))
    unknown = [issue for issue in issues if not found[issue["number"]]]
    nodes = queries.read_many(trust.github, trust.repo, [issue["number"] for issue in unknown])

    # A command can settle a doubt, and only the whole discussion shows that.
    discussed = [issue["number"] for issue in unknown if issue["comments"] or "pull_request" in issue]
    doubted = [number for number in discussed if number in nodes and standing_of(nodes[number], trust).has_doubts()]
    whole = queries.read_many(trust.github, trust.repo, doubted, whole=True)

    def learn(issue: Json) -> None:
        node = whole.get(issue["number"], nodes[issue["number"]])
        given = commands.read([node], trust) if issue["number"] in whole else []
        standing = found[issue["number"]] = standing_of(node, trust, given)
        # Remember it only if this read is as new as the list. One that lags would be believed for good.
        is_current = node["updatedAt"] >= issue["updated_at"] and not standing.is_lagging
        if is_current and set(standing.labels) == set(labels.names(issue["labels"])):
            memory[str(issue["number"])] = _Remembered(state=_digest(trust, issue, standing), standing=standing)

    overlapped(learn, [issue for issue in unknown if issue["number"] in nodes])
    if unknown:
        latest = list(memory.items())[-MOST_REMEMBERED:]
        files.write_cache(path, {number: known.to_json() for number, known in latest})
    return found


def _digest(trust: Trust, issue: Json, standing: Standing) -> str:
    basis = [issue["updated_at"], issue["comments"], issue["title"], issue["body"], labels.names(issue["labels"])]
    basis += [sorted(trust.ids), trust.own_id, trust.config.trust_writers, list(trust.config.providers)]
    # A good standing is checked again by the claim. Only a doubt must end as soon as an event settles it.
    if standing.has_doubts():
        events = trust.github.pages(f"/repos/{trust.repo}/issues/{issue['number']}/events")
        basis.append([event["id"] for event in events])
    return ids.digest(basis)
