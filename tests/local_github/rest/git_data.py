"""Refs and commits, read from the bare repository."""

from typing import Any

from ..clock import iso
from ..errors import not_found
from ..model import Repo
from ..web import Request
from . import show
from .routing import route


def _ref(req: Request, repo: Repo, ref: str) -> show.Json:
    base, sha = show.repo_url(req, repo), repo.git.refs()[ref]
    return {
        "ref": ref,
        "node_id": f"REF_{ref}",
        "url": f"{base}/git/{ref}",
        "object": {"type": "commit", "sha": sha, "url": f"{base}/git/commits/{sha}"},
    }


@route("GET", "/repos/{repo}/git/ref/{rest}")
def get_ref(req: Request, repo: Repo, name: str) -> Any:
    if f"refs/{name}" not in repo.git.refs():
        raise not_found()
    return _ref(req, repo, f"refs/{name}")


@route("GET", "/repos/{repo}/git/matching-refs/{rest}", "/repos/{repo}/git/matching-refs/?")
def matching_refs(req: Request, repo: Repo, prefix: str = "") -> Any:
    """A plain prefix match, not paginated."""
    return [_ref(req, repo, ref) for ref in sorted(repo.git.refs()) if ref.startswith(f"refs/{prefix}")]


@route("GET", "/repos/{repo}/activity")
def list_activity(req: Request, repo: Repo) -> Any:
    """Newest first, on one page."""
    shown = []
    for number, push in enumerate(repo.pushes, 1):
        kind = "push" if push.before else "branch_creation"
        shown.append(
            {
                "id": number,
                "node_id": f"PSH_{number}",
                "ref": push.ref,
                "before": push.before or "0" * 40,
                "after": push.after or "0" * 40,
                "timestamp": iso(push.at),
                "activity_type": kind if push.after else "branch_deletion",
                "actor": show.user(req, push.actor) if push.actor else None,
            }
        )
    return [each for each in reversed(shown) if req.query.get("ref") in (None, each["ref"])]


@route("GET", "/repos/{repo}/git/commits/{name}")
def get_git_commit(req: Request, repo: Repo, sha: str) -> Any:
    if repo.git.resolve(sha) != sha:
        raise not_found()
    return show.git_commit(req, repo, sha)
