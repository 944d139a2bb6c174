"""Find the runs on an issue that may have pushed a branch without naming it."""

from ghb_core import Json
from ghb_core.github import posts
from ghb_core.github.trust import Trust, login
from ghb_core.model import labels, markers
from ghb_core.model.item import Notice, UnnamedRun


def unnamed(issue: Json, trust: Trust) -> list[UnnamedRun]:
    return [*_before_branches_were_named(issue, trust), *_unfinished(issue, trust)]


def _before_branches_were_named(issue: Json, trust: Trust) -> list[UnnamedRun]:
    """The runs of home-made scripts and of release 0.1.0. They stop counting once a later run has named its branch."""
    accounts: list[str] = []
    for comment in issue["comments"]:
        if not posts.is_ghbs(comment, trust):
            continue
        hidden = markers.hidden_line(comment["body"])
        if hidden and hidden.branch:
            accounts.clear()
        elif not hidden or (hidden.branch is None and (hidden.outcome or hidden.note == Notice.LIMIT)):
            accounts.append(login(comment["author"]))
    return [UnnamedRun(account=account) for account in dict.fromkeys(accounts)]


def _unfinished(issue: Json, trust: Trust) -> list[UnnamedRun]:
    """The runs since the last completion. One that died or was stopped left only the event of its label."""
    found: list[UnnamedRun] = []
    for event in issue["timelineItems"]:
        name = event["label"]["name"].lower() if event["__typename"] == "LabeledEvent" else None
        if name == labels.COMPLETE:
            found.clear()
        elif name == labels.NEED_ATTENTION:
            for run in found:
                run.ended = run.ended or event["createdAt"]
        elif name == labels.IN_PROGRESS and trust.accepts(event["actor"]):
            found.append(UnnamedRun(account=login(event["actor"]), began=event["createdAt"]))
    return found
