"""Find the complete issues whose pull request needs a follow-up. While nothing changes, that costs no quota."""

from collections.abc import Sequence

from ghb_core import Json
from ghb_core.base import files, ids, log, paths
from ghb_core.github import checks, items, pulls
from ghb_core.github.client import overlapped
from ghb_core.github.trust import Trust
from ghb_core.host import crashes
from ghb_core.model import follow_ups, labels
from ghb_core.model.item import Standing


class Watched(Standing):
    state: str = ""  # A digest of all that this rests on.
    causes: Sequence[str] = ()
    trouble: str = ""  # Why its pull request could not be read.


def needing_follow_up(trust: Trust, issues: list[Json]) -> dict[int, Watched]:
    """Each issue with a cause or with trouble. Nothing is raised, so that the repository's other items go on."""
    complete = [issue for issue in issues if _is_complete(issue)]
    if not trust.config.follow_up or not complete:
        return {}
    try:
        own_pulls = pulls.by_issue(trust, trust.repo)
    except Exception as caught:
        return dict.fromkeys((issue["number"] for issue in complete), _troubled(trust.repo, caught))

    def look(issue: Json) -> Watched:
        try:
            return _look(trust, issue, own_pulls[issue["number"]])
        except Exception as caught:
            return _troubled(f"{trust.repo}#{issue['number']}", caught)

    with_pull = [issue for issue in complete if issue["number"] in own_pulls]
    found = zip(with_pull, overlapped(look, with_pull), strict=True)
    return {issue["number"]: watched for issue, watched in found if watched.causes or watched.trouble}


def _troubled(name: str, caught: Exception) -> Watched:
    trouble = f"could not look for follow-ups: {crashes.explain(caught)}"
    log.warn(f"{name}: {trouble}")
    return Watched(trouble=trouble)


def _is_complete(issue: Json) -> bool:
    return set(labels.names(issue["labels"])) & set(labels.STATUSES) == {labels.COMPLETE}


def _look(trust: Trust, issue: Json, pull: Json) -> Watched:
    config, repo = trust.config, trust.repo
    signals = checks.signals(config, repo, pull["number"])
    reviews = pulls.reviews(trust, pull) if "reviews" in config.follow_up else []
    verdicts = [(review["id"], review["state"]) for review in reviews if trust.trusts(review["user"])]
    if not signals and not verdicts:
        return Watched()

    # Reading the whole item costs quota, so do that only when something has changed.
    causes = [cause.id for cause in signals]
    state = ids.digest(causes, verdicts, issue["updated_at"], issue["comments"], config.follow_up, sorted(trust.ids))
    path = paths.STANDINGS.of(repo) / f"{issue['number']}.json"
    watched = Watched.parse(files.read_cache(path), lenient=True)
    if watched.state == state:
        return watched
    item = items.read(config, repo, issue["number"])
    if not item:
        return Watched()
    watched = Watched(
        closed=item.closed,
        labels=item.labels,
        text_doubt=item.text_doubt,
        is_adopted=item.is_adopted,
        opt_in_doubts=item.opt_in_doubts,
        removal_doubts=item.removal_doubts,
        state=state,
        causes=[cause.id for cause in follow_ups.open_causes(config, item, signals)],
    )
    files.write_cache(path, watched.to_json())
    return watched
