"""Find the complete issues whose pull request needs a follow-up. While nothing changes, that costs no quota."""

from collections.abc import Sequence

from ghb_core import Json
from ghb_core.base import files, ids, paths
from ghb_core.github import checks, items, pulls
from ghb_core.github.client import overlapped
from ghb_core.github.trust import Trust
from ghb_core.model import follow_ups, labels
from ghb_core.model.item import Standing


class Watched(Standing):
    state: str = ""  # A digest of all that this rests on.
    causes: Sequence[str] = ()


def needing_follow_up(trust: Trust, issues: list[Json]) -> dict[int, Watched]:
    complete = [issue for issue in issues if _is_complete(issue)]
    if not trust.config.follow_up or not complete:
        return {}
    own_pulls = pulls.by_issue(trust, trust.repo)
    with_pull = [issue for issue in complete if issue["number"] in own_pulls]
    found = overlapped(lambda issue: _look(trust, issue, own_pulls[issue["number"]]), with_pull)
    return {issue["number"]: watched for issue, watched in zip(with_pull, found, strict=True) if watched.causes}


def _is_complete(issue: Json) -> bool:
    return set(labels.names(issue["labels"])) & set(labels.STATUSES) == {labels.COMPLETE}


def _look(trust: Trust, issue: Json, pull: Json) -> Watched:
    config, repo = trust.config, trust.repo
    signals = checks.signals(config, repo, pull["number"])
    reviews = pulls.reviews(trust, pull) if "reviews" in config.follow_up else []
    review_ids = [review["id"] for review in reviews if trust.trusts(review["user"])]
    if not signals and not review_ids:
        return Watched()

    # Reading the whole item costs quota, so do that only when something has changed.
    causes = [cause.id for cause in signals]
    state = ids.digest(causes, review_ids, issue["updated_at"], issue["comments"], config.follow_up, sorted(trust.ids))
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
        opt_in_doubts=item.opt_in_doubts,
        removal_doubts=item.removal_doubts,
        state=state,
        causes=[cause.id for cause in follow_ups.open_causes(config, item, signals)],
    )
    files.write_cache(path, watched.to_json())
    return watched
