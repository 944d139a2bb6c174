"""Read an issue or pull request from GitHub as an Item."""

from collections import Counter
from enum import Enum, auto

from ghb_core import Json
from ghb_core.base.errors import GhbError
from ghb_core.base.text import printable
from ghb_core.config.schema import Config
from ghb_core.github import commands, earlier_runs, posts, queries
from ghb_core.github.client import client
from ghb_core.github.posts import Published
from ghb_core.github.pulls import first_description
from ghb_core.github.standing import standing_of
from ghb_core.github.trust import Trust, login
from ghb_core.model import branches, labels, markers
from ghb_core.model.item import Fork, Item, Post, PostKind, Pull, PullState, Role, Standing, Withheld
from ghb_core.model.record import Record


class Strangers(Enum):
    """How much untrusted text to keep. What is kept has the role UNTRUSTED."""

    NONE = auto()
    DESCRIPTION = auto()
    ALL = auto()


def for_record(config: Config, record: Record) -> Item | None:
    """A read-only task answers anyone, and a maintainer's request may be about a stranger's issue."""
    strangers = Strangers.DESCRIPTION if record.request else Strangers.NONE
    return read(config, record.repo, record.number, Strangers.ALL if record.is_read_only else strangers)


def require(config: Config, record: Record) -> Item:
    item = for_record(config, record)
    if not item:
        raise GhbError("there is no such issue or pull request; check its number")
    return item


def read(config: Config, repo: str, number: int, strangers: Strangers = Strangers.NONE) -> Item | None:
    """None if the item does not exist."""
    github = client()
    trust = Trust(github, config, repo, ask_for_writers=strangers != Strangers.ALL)
    node, repository = queries.read_with_repository(github, repo, number, config.provider_names())
    if not node:
        return None
    default = repository["defaultBranchRef"]
    default_branch = default["name"] if default else None
    pulls = _pulls(node, repository, trust)
    is_issue = node["__typename"] == "Issue"
    pull = _pull_to_continue(node, pulls, default_branch, trust) if is_issue else pulls[0]
    discussions = [node]
    if pull and pull.number != number:
        discussions += queries.read_many(github, repo, [pull.number], whole=True).values()

    item = describe(repo, discussions, trust, strangers)
    item.repo_url = repository["url"]
    item.archived = repository["isArchived"]
    item.private = repository["isPrivate"]
    item.missing_labels = repository["missing_labels"]
    item.default_branch = default_branch
    item.heads = {ref["name"]: ref["target"]["oid"] for ref in (default, *repository["refs"]["nodes"]) if ref}
    item.unnamed_runs = earlier_runs.unnamed(node, trust) if is_issue else []
    item.pulls, item.pull = pulls, pull
    item.key = branches.lease_number(pull, number)
    return item


def describe(repo: str, discussions: list[Json], trust: Trust, strangers: Strangers = Strangers.NONE) -> Item:
    """The first GraphQL node is the item, and a second is its pull request."""
    node = discussions[0]
    item = Item(**vars(standing_of(node, trust, commands.read(discussions, trust))))
    item.repo, item.number, item.url = repo, node["number"], node["url"]
    item.kind = "pr" if node["__typename"] == "PullRequest" else "issue"
    item.overflow = next((each["overflow"] for each in discussions if "overflow" in each), None)
    if strangers != Strangers.NONE or item.is_adopted or not item.text_doubt:
        item.title = printable(node["title"])
        item.description = posts.post_of(Published(node, PostKind.DESCRIPTION), trust, or_untrusted=True)
    if item.description and item.text_doubt:
        item.description.role = Role.UNTRUSTED

    everyone = strangers == Strangers.ALL
    said = [post for each in discussions for post in posts.read(each, trust, everyone=everyone)]
    withheld = [reason for each in discussions for reason in posts.withheld(each, trust, everyone=everyone)]
    withheld += [Withheld.HIDDEN_TEXT for each in discussions if posts.hides_text(each)]
    item.withheld = dict(Counter(withheld))
    for pull_node in discussions[1:]:
        item.pull_title, item.pull_description = (
            _present_title(pull_node, trust),
            _present_description(pull_node, trust),
        )
    if item.pull_description and item.pull_description.role == Role.INSTRUCTION:
        said.append(item.pull_description)
    item.posts = sorted(said, key=lambda post: post.at)

    marks = [posts.marks(each, trust) for each in discussions]
    item.marks = [mark for found in marks for mark in found]
    item.notes = [mark for mark in marks[0] if mark.kind == PostKind.COMMENT]
    return item


def _present_title(pull: Json, trust: Trust) -> str | None:
    renamers = [event["actor"] for event in pull["timelineItems"] if event["__typename"] == "RenamedTitleEvent"]
    last_writer = renamers[-1] if renamers else pull["author"]
    return printable(pull["title"]) if trust.accepts(last_writer) else None


def _present_description(pull: Json, trust: Trust) -> Post | None:
    if not trust.accepts(pull["author"]) or trust.untrusted_editor(pull):
        return None
    post = posts.post_of(Published(pull, PostKind.PULL_DESCRIPTION), trust, or_untrusted=True)
    if post and post.role == Role.UNTRUSTED:  # ghb's own account opened it, and a trusted person took the marker out.
        post.role = Role.CONTEXT
    return post


def listed(repo: str, number: int) -> Json:
    """The item as REST shows it, without any check of trust. The read is conditional."""
    return dict(client().get(f"/repos/{repo}/issues/{number}"))


def listed_standing(issue: Json) -> Standing:
    """As much of a standing as REST shows."""
    return Standing(closed=issue["state"] != "open", labels=labels.names(issue["labels"]))


def fill_in_labels(record: Record) -> None:
    """A record that was written by hand may lack the labels, which name its provider."""
    if not record.has("labels"):
        record.labels = [label["name"] for label in listed(record.repo, record.number)["labels"]]


def _pull_to_continue(issue: Json, pulls: list[Pull], default_branch: str | None, trust: Trust) -> Pull | None:
    """An accepted open pull request that more than its branch's name ties to the issue."""
    closing = {each["url"] for each in issue["closedByPullRequestsReferences"]}
    named = {mark.branch for mark in posts.marks(issue, trust)}
    scripts = {run.account for run in earlier_runs.unnamed(issue, trust) if not run.began}
    for pull in pulls:
        is_usable = pull.state == PullState.OPEN and pull.accepted and pull.head != default_branch
        if is_usable and (pull.url in closing or pull.marked or pull.head in named or pull.author in scripts):
            return pull
    return None


def _pulls(node: Json, repository: Json, trust: Trust) -> list[Pull]:
    """For a pull request, itself. For an issue, those of this repository that close it or use one of its branches."""
    if node["__typename"] == "PullRequest":
        return [_pull(node, trust)]
    found = list(node["closedByPullRequestsReferences"])
    for ref in repository["refs"]["nodes"]:
        if branches.issue_number(ref["name"]) == node["number"]:
            found += ref["associatedPullRequests"]["nodes"]
    by_number = {
        each["number"]: _pull(each, trust)
        for each in found
        if not each["isCrossRepository"] and each["repository"]["nameWithOwner"] == repository["nameWithOwner"]
    }
    return [by_number[number] for number in sorted(by_number)]


def _pull(node: Json, trust: Trust) -> Pull:
    accepted = trust.accepts(node["author"])
    hidden = markers.hidden_line(node["body"] or "") if accepted else None
    opening = _marked_description(node, trust) if accepted else ""
    closed_issues = filter(None, node["closingIssuesReferences"]["nodes"])
    return Pull(
        id=node["id"],
        number=node["number"],
        url=node["url"],
        state=PullState(node["state"]),
        draft=node["isDraft"],
        head=node["headRefName"],
        commit=node["headRefOid"],
        base=node["baseRefName"],
        accepted=accepted,
        author=login(node["author"]),
        marked=markers.is_marked(opening),
        by_ghb=markers.hidden_line(opening) is not None,
        unedited=hidden is not None and hidden.text == markers.text_digest(node["body"]),
        described=bool(hidden and hidden.described),
        notes_digest=markers.text_digest(markers.notes_in(node["body"] or "")),
        fork=_fork(node, trust) if node["isCrossRepository"] else None,
        closes=[issue["number"] for issue in closed_issues if issue["repository"] == node["repository"]],
    )


def _marked_description(node: Json, trust: Trust) -> str:
    """The description that shows whether ghb opened a pull request: today's, or else the first."""
    body: str = node["body"] or ""
    if node["lastEditedAt"] and not markers.hidden_line(body):
        return first_description(trust, node["id"]) or body
    return body


def _fork(node: Json, trust: Trust) -> Fork:
    head = node["headRepository"] or {}  # It is null once the fork is deleted.
    owner = head.get("owner")
    return Fork(
        repo=head.get("nameWithOwner"),
        default_branch=(head.get("defaultBranchRef") or {}).get("name"),
        trusted=trust.accepts(owner),
        writable=node["maintainerCanModify"] or trust.is_ghb(owner),
    )
