"""Records as the REST API shows them."""

from typing import Any
from urllib.parse import quote

from .. import attachments, issues, pulls
from ..bare import Signature
from ..clock import iso
from ..model import Comment, Event, Issue, Label, Post, Repo, Review, ReviewComment, User, association
from ..names import html_url, node_id
from ..web import Request

Json = dict[str, Any]

USER_LINKS = {
    "followers": "followers",
    "following": "following{/other_user}",
    "gists": "gists{/gist_id}",
    "starred": "starred{/owner}{/repo}",
    "subscriptions": "subscriptions",
    "organizations": "orgs",
    "repos": "repos",
    "events": "events{/privacy}",
    "received_events": "received_events",
}
PLAIN_REPO_LINKS = (
    "contributors deployments downloads events forks hooks languages merges "
    "stargazers subscribers subscription tags teams"
)
REPO_LINKS = {name: name for name in PLAIN_REPO_LINKS.split()} | {
    "archive": "{archive_format}{/ref}",
    "assignees": "assignees{/user}",
    "blobs": "git/blobs{/sha}",
    "branches": "branches{/branch}",
    "collaborators": "collaborators{/collaborator}",
    "comments": "comments{/number}",
    "commits": "commits{/sha}",
    "compare": "compare/{base}...{head}",
    "contents": "contents/{+path}",
    "git_commits": "git/commits{/sha}",
    "git_refs": "git/refs{/sha}",
    "git_tags": "git/tags{/sha}",
    "issue_comment": "issues/comments{/number}",
    "issue_events": "issues/events{/number}",
    "issues": "issues{/number}",
    "keys": "keys{/key_id}",
    "labels": "labels{/name}",
    "milestones": "milestones{/number}",
    "notifications": "notifications{?since,all,participating}",
    "pulls": "pulls{/number}",
    "releases": "releases{/id}",
    "statuses": "statuses/{sha}",
    "trees": "git/trees{/sha}",
}


def repo_url(req: Request, repo: Repo) -> str:
    return f"{req.api}/repos/{repo.full_name}"


def issue_url(req: Request, item: Issue, kind: str = "issues") -> str:
    return f"{repo_url(req, item.repo)}/{kind}/{item.number}"


def comment_url(req: Request, item: Comment | ReviewComment) -> str:
    return f"{repo_url(req, item.issue.repo)}/{'issues' if isinstance(item, Comment) else 'pulls'}/comments/{item.id}"


def ids(record: Any) -> Json:
    return {"id": record.id, "node_id": node_id(record)}


def user(req: Request, who: User | None) -> Any:
    if who is None:
        return None
    url = f"{req.api}/users/{quote(who.login)}"
    return {
        "login": who.login,
        **ids(who),
        "avatar_url": f"{req.web}/avatars/{who.id}",
        "gravatar_id": "",
        "url": url,
        "html_url": f"{req.web}/{quote(who.login)}",
        **{f"{name}_url": f"{url}/{path}" for name, path in USER_LINKS.items()},
        "type": who.type,
        "site_admin": False,
    }


def permissions(repo: Repo, who: User | None) -> Json:
    roles = {"admin": "admin", "maintain": "maintain", "push": "write", "triage": "triage", "pull": "read"}
    return {name: repo.allows(who, role) for name, role in roles.items()}


def minimal_repo(req: Request, repo: Repo) -> Json:
    url = repo_url(req, repo)
    return {
        **ids(repo),
        "name": repo.name,
        "full_name": repo.full_name,
        "private": repo.private,
        "owner": user(req, repo.owner),
        "html_url": f"{req.web}/{repo.full_name}",
        "description": None,
        "fork": repo.parent is not None,
        "url": url,
        **{f"{name}_url": f"{url}/{path}" for name, path in REPO_LINKS.items()},
    }


def repository(req: Request, repo: Repo) -> Json:
    if repo.id not in req.open_counts:
        req.open_counts[repo.id] = sum(item.state == "open" for item in repo.issues.values())
    open_count = req.open_counts[repo.id]
    return {
        **minimal_repo(req, repo),
        **dict.fromkeys(("created_at", "updated_at", "pushed_at"), iso(repo.created_at)),
        **dict.fromkeys(("homepage", "language", "license", "mirror_url")),
        **dict.fromkeys(("size", "forks", "forks_count", "stargazers_count", "watchers", "watchers_count"), 0),
        **dict.fromkeys(
            ("has_projects", "has_wiki", "has_pages", "has_downloads", "has_discussions", "disabled"), False
        ),
        "archived": repo.archived,
        "has_issues": True,
        "open_issues": open_count,
        "open_issues_count": open_count,
        "clone_url": f"{req.web}/{repo.full_name}.git",
        "git_url": f"git://github.invalid/{repo.full_name}.git",
        "ssh_url": f"git@github.invalid:{repo.full_name}.git",
        "svn_url": f"{req.web}/{repo.full_name}",
        "default_branch": repo.default_branch,
        "visibility": "private" if repo.private else "public",
    }


def label(req: Request, item: Label) -> Json:
    return {
        **ids(item),
        "url": f"{repo_url(req, item.repo)}/labels/{quote(item.name)}",
        "name": item.name,
        "color": item.color,
        "default": False,
        "description": item.description,
        "archived_at": None,
        "archived_by": None,
    }


def _post(req: Request, post: Post, url: str) -> Json:
    return {
        **ids(post),
        "url": url,
        "html_url": html_url(req.web, post),
        "user": user(req, post.author),
        "body": post.body,
        **attachments.rendered(req, post.body),
        "created_at": iso(post.created_at),
        "updated_at": iso(post.updated_at),
        "author_association": association(post),
    }


def _issue_or_pull(req: Request, item: Issue, url: str) -> Json:
    assignees = [user(req, who) for who in item.assignees]
    return {
        **_post(req, item, url),
        "number": item.number,
        "title": item.title,
        "body": item.body or None,
        "state": item.state,
        "locked": item.locked,
        "active_lock_reason": None,
        "labels": [label(req, each) for each in item.labels],
        "assignee": assignees[0] if assignees else None,
        "assignees": assignees,
        "milestone": None,
        "closed_at": iso(item.closed_at),
        "comments_url": f"{issue_url(req, item)}/comments",
    }


def issue(req: Request, item: Issue) -> Json:
    url = issue_url(req, item)
    shown = _issue_or_pull(req, item, url) | {
        "repository_url": repo_url(req, item.repo),
        "labels_url": f"{url}/labels{{/name}}",
        "events_url": f"{url}/events",
        "timeline_url": f"{url}/timeline",
        "comments": len(item.comments),
        "state_reason": item.state_reason,
        "closed_by": user(req, item.closed_by),
        "performed_via_github_app": None,
    }
    if item.pull:
        page = shown["html_url"]
        links = {
            "url": issue_url(req, item, "pulls"),
            "html_url": page,
            "diff_url": f"{page}.diff",
            "patch_url": f"{page}.patch",
            "merged_at": iso(item.pull.merged_at),
        }
        return shown | {"draft": item.pull.draft, "pull_request": links}
    unfinished, total = issues.open_and_total(req.world, item.children)
    done = total - unfinished
    shown["sub_issues_summary"] = {"total": total, "completed": done, "percent_completed": 100 * done // (total or 1)}
    counts = (*issues.open_and_total(req.world, item.blocked_by), *issues.open_and_total(req.world, item.blocking))
    shown["issue_dependencies_summary"] = dict(
        zip(("blocked_by", "total_blocked_by", "blocking", "total_blocking"), counts, strict=True)
    )
    if item.parent:
        shown["parent_issue_url"] = issue_url(req, req.world.get(Issue, item.parent))
    return shown


def linked_issue(req: Request, item: Issue) -> Json:
    """An issue that may live in another repository."""
    return issue(req, item) | {"repository": repository(req, item.repo)}


def comment(req: Request, item: Comment) -> Json:
    return _post(req, item, comment_url(req, item)) | {
        "issue_url": issue_url(req, item.issue),
        "performed_via_github_app": None,
    }


def event(req: Request, item: Event) -> Json:
    shown = {
        "event": item.kind,
        "actor": user(req, item.actor or req.world.ensure_user("ghost")),
        "created_at": iso(item.created_at),
    }
    data = item.data
    shown |= {
        **ids(item),
        "url": f"{repo_url(req, item.issue.repo)}/issues/events/{item.id}",
        "commit_id": None,
        "commit_url": None,
        "performed_via_github_app": None,
    }
    if "label" in data:
        shown["label"] = {"name": data["label"].name, "color": data["label"].color}
    if "assignee" in data:
        shown |= {"assignee": user(req, data["assignee"]), "assigner": shown["actor"]}
    return shown | {key: data[key] for key in ("rename", "state_reason", "commit_id") if key in data}


def _hrefs(**urls: str) -> Json:
    return {name: {"href": url} for name, url in urls.items()}


def pull(req: Request, item: Issue) -> Json:
    """A pull request as lists show it: no sizes, no mergeability, no maintainer_can_modify."""

    def end(repo: Repo | None, owner: User, ref: str, sha: str) -> Json:
        return {
            "label": f"{owner.login}:{ref}",
            "ref": ref,
            "sha": sha,
            "user": user(req, owner),
            "repo": repo and repository(req, repo),
        }

    pr, url, base = item.pr, issue_url(req, item, "pulls"), repo_url(req, item.repo)
    shown = _issue_or_pull(req, item, url)
    links = {
        "issue": issue_url(req, item),
        "comments": shown["comments_url"],
        "commits": f"{url}/commits",
        "review_comments": f"{url}/comments",
        "review_comment": f"{base}/pulls/comments{{/number}}",
        "statuses": f"{base}/statuses/{pr.head_sha}",
        "html": shown["html_url"],
    }
    return shown | {
        "id": pr.id,
        **{f"{name}_url": link for name, link in links.items()},
        "diff_url": f"{shown['html_url']}.diff",
        "patch_url": f"{shown['html_url']}.patch",
        "draft": pr.draft,
        "merged_at": iso(pr.merged_at),
        "merge_commit_sha": pr.merge_sha,
        "auto_merge": None,
        "requested_reviewers": [],
        "requested_teams": [],
        "head": end(pr.head_repo, pr.head_owner, pr.head_ref, pr.head_sha),
        "base": end(item.repo, item.repo.owner, pr.base_ref, pr.base_sha),
        "_links": _hrefs(self=url, **links),
    }


def full_pull(req: Request, item: Issue) -> Json:
    pr, changes, state = item.pr, pulls.changes(item), pulls.merge_state(item)
    return pull(req, item) | {
        "merged": pr.merged_at is not None,
        "merged_by": user(req, item.closed_by if pr.merged_at else None),
        "mergeable": None if state == "unknown" else state == "clean",
        "mergeable_state": state,
        "maintainer_can_modify": pr.maintainer_can_modify,
        "comments": len(item.comments),
        "review_comments": len(pr.comments),
        "commits": len(pulls.commits(item)),
        "additions": sum(change.additions for change in changes),
        "deletions": sum(change.deletions for change in changes),
        "changed_files": len(changes),
    }


def review(req: Request, item: Review) -> Json:
    page, pull_url = html_url(req.web, item), issue_url(req, item.issue, "pulls")
    return {
        **ids(item),
        "user": user(req, item.author),
        "body": item.body,
        **attachments.rendered(req, item.body),
        "state": item.state,
        "html_url": page,
        "pull_request_url": pull_url,
        "author_association": association(item),
        "submitted_at": iso(item.created_at),
        "commit_id": item.commit,
        "_links": _hrefs(html=page, pull_request=pull_url),
    }


def review_comment(req: Request, item: ReviewComment) -> Json:
    shown, pull_url = _post(req, item, comment_url(req, item)), issue_url(req, item.issue, "pulls")
    outdated = pulls.is_outdated(item)
    shown |= {
        "pull_request_review_id": item.review.id,
        "pull_request_url": pull_url,
        "diff_hunk": item.hunk,
        "path": item.path,
        "commit_id": item.commit if outdated else item.issue.pr.head_sha,
        "original_commit_id": item.commit,
        "position": item.line or 1,
        "original_position": item.line or 1,
        "side": "RIGHT",
        "subject_type": "line" if item.line else "file",
        "_links": _hrefs(self=shown["url"], html=shown["html_url"], pull_request=pull_url),
    }
    if item.line:
        shown |= {"line": None if outdated else item.line, "original_line": item.line}
    return shown | ({"in_reply_to_id": item.reply_to.id} if item.reply_to else {})


def signature(who: Signature) -> Json:
    return {"name": who.name, "email": who.email, "date": iso(who.date)}


def git_commit(req: Request, repo: Repo, sha: str) -> Json:
    def pointer(target: str) -> Json:
        return {
            "sha": target,
            "url": f"{repo_url(req, repo)}/git/commits/{target}",
            "html_url": f"{req.web}/{repo.full_name}/commit/{target}",
        }

    found = repo.git.commit(sha)
    return {
        **pointer(sha),
        "node_id": f"C_{sha}",
        "author": signature(found.author),
        "committer": signature(found.committer),
        "message": found.message,
        "tree": {"sha": found.tree, "url": f"{repo_url(req, repo)}/git/trees/{found.tree}"},
        "parents": [pointer(parent) for parent in found.parents],
        "verification": {
            "verified": False,
            "reason": "unsigned",
            "signature": None,
            "payload": None,
            "verified_at": None,
        },
    }
