"""The query root, users, repositories, labels, refs and commits."""

from functools import partial
from typing import Any

from .. import issues
from ..clock import iso
from ..model import Issue, Repo
from ..names import node_id
from .registry import Call, View, attr, connection, failure, fields, find_node


def state_of(issue: Issue) -> str:
    return "MERGED" if issue.pull and issue.pull.merged_at else issue.state.upper()


def _repository(_: None, call: Call) -> Repo:
    name = f"{call['owner']}/{call['name']}"
    repo = call.world.repos.get(name.lower())
    if repo is None or not repo.allows(call.viewer, "read"):
        raise failure("NOT_FOUND", f"Could not resolve to a Repository with the name '{name}'.")
    return repo


def _numbered(noun: str, *is_pull: bool) -> Any:
    def resolve(repo: Repo, call: Call) -> Issue:
        issue = repo.issues.get(call["number"])
        if issue is None or bool(issue.pull) not in is_pull:
            raise failure("NOT_FOUND", f"Could not resolve to {noun} with the number of {call['number']}.")
        return issue

    return resolve


def _listed(found: list[Issue], call: Call) -> Any:
    if states := call["states"]:
        found = [issue for issue in found if state_of(issue) in states]
    if labels := call["labels"]:  # Any one label is enough, unlike REST.
        found = [issue for issue in found if any(map(issue.has_label, labels))]
    rank = partial(issues.rank, by="created", descending=False)
    return connection(sorted(found, key=rank), call, rank)


def ref(repo: Repo | None, name: str) -> View | None:
    full = name if name.startswith("refs/") else f"refs/heads/{name}"
    return View("Ref", repo, full) if repo and full in repo.git.refs() else None


def _refs(repo: Repo, call: Call) -> Any:
    prefix, wanted = call["refPrefix"], call["query"] or ""
    names = [name for name in sorted(repo.git.refs()) if name.startswith(prefix) and wanted in name[len(prefix) :]]
    return connection([View("Ref", repo, name) for name in names], call)


def _pulls_of_ref(view: View, call: Call) -> Any:
    candidates = [issue for repo in filter(None, (view.subject, view.subject.parent)) for issue in repo.pulls()]
    head = (view.subject, view.key.removeprefix("refs/heads/"))
    return _listed([issue for issue in candidates if (issue.pr.head_repo, issue.pr.head_ref) == head], call)


def commit(repo: Repo, sha: str | None) -> View | None:
    return View("Commit", repo, sha) if sha else None


fields(
    "Query",
    viewer=lambda _, call: call.viewer,
    rateLimit=lambda _, call: call.context.rate_limit,
    repository=_repository,
    user=lambda _, call: call.world.user(call["login"]),
    node=lambda _, call: find_node(call, call["id"]),
    nodes=lambda _, call: [partial(find_node, call, text) for text in call["ids"]],  # Each may fail alone.
)
fields("User Bot Organization Repository Label", id=lambda record, call: node_id(record), databaseId=attr("id"))
fields("User Bot Organization", login=lambda user, call: user.login.removesuffix("[bot]"))  # REST keeps the suffix.
fields("Label", name=attr("name"))
fields(
    "Repository",
    name=attr("name"),
    nameWithOwner=attr("full_name"),
    owner=attr("owner"),
    url=lambda repo, call: f"{call.web}/{repo.full_name}",
    isArchived=attr("archived"),
    isPrivate=attr("private"),
    defaultBranchRef=lambda repo, call: ref(repo, repo.default_branch),
    refs=_refs,
    issue=_numbered("an Issue", False),
    issueOrPullRequest=_numbered("an issue or pull request", False, True),
    issues=lambda repo, call: _listed([issue for issue in repo.issues.values() if not issue.pull], call),
    pullRequests=lambda repo, call: _listed(repo.pulls(), call),
    label=lambda repo, call: repo.labels.get(call["name"].lower()),
)
fields(
    "Ref",
    associatedPullRequests=_pulls_of_ref,
    name=lambda view, call: view.key.split("/", 2)[2],
    target=lambda view, call: commit(view.subject, view.subject.git.refs()[view.key]),
)
fields(
    "Commit",
    oid=attr("key"),
    message=lambda view, call: view.subject.git.commit(view.key).message,
    committedDate=lambda view, call: iso(view.subject.git.commit(view.key).committer.date),
)
