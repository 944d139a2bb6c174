"""The control API under /_sim/. Its requests are not logged, delayed, charged or struck by faults."""

import re
from dataclasses import asdict
from typing import Any

from .clock import iso
from .errors import ApiError, unimplemented
from .faults import Fault
from .gateway import Gateway
from .model import Issue, Post, Repo, Thread
from .seed import Seeder
from .web import Request, Response, refuse, reply
from .world import World


def _post(post: Post) -> dict[str, Any]:
    return {
        "id": post.id,
        "author": post.author and post.author.login,
        "body": post.body,
        "reactions": post.reactions,
        "created_at": iso(post.created_at),
        "updated_at": iso(post.updated_at),
    }


def _issue(world: World, issue: Issue) -> dict[str, Any]:
    pr = issue.pull
    return _post(issue) | {
        "number": issue.number,
        "title": issue.title,
        "state": issue.state,
        "labels": [label.name for label in issue.labels],
        "assignees": [user.login for user in issue.assignees],
        "comments": [_post(comment) for comment in issue.comments],
        "events": [
            {
                "event": e.kind,
                "created_at": e.created_at,
                "actor": e.actor and e.actor.login,
                "label": e.data["label"].name if "label" in e.data else None,
            }
            for e in issue.events
        ],
        "sub_issues": [child.number for child in world.issues(issue.children)],
        "blocked_by": [other.number for other in world.issues(issue.blocked_by)],
        "pull": pr
        and {
            "head": f"{pr.head_owner.login}:{pr.head_ref}",
            "head_sha": pr.head_sha,
            "base": pr.base_ref,
            "draft": pr.draft,
            "merged": pr.merged_at is not None,
            "reviews": [_post(review) | {"state": review.state} for review in pr.reviews],
            "review_comments": [
                _post(c) | {"reply_to": c.reply_to and c.reply_to.id, "resolved": bool(c.resolved_by)}
                for c in pr.comments
            ],
        },
    }


def _repo(world: World, repo: Repo) -> dict[str, Any]:
    return {
        "git_dir": str(repo.git.path),
        "refs": repo.git.refs(),
        "labels": [label.name for label in repo.labels.values()],
        "issues": {number: _issue(world, issue) for number, issue in repo.issues.items()},
    }


def _thread(thread: Thread) -> dict[str, Any]:
    return {
        "id": str(thread.id),
        "user": thread.user.login,
        "repo": thread.repo.full_name,
        "number": thread.number,
        "type": thread.type,
        "reason": thread.reason,
        "unread": thread.unread,
        "updated_at": iso(thread.updated_at),
    }


def _configure(gateway: Gateway, *, latency: float | None = None, advance_clock: float = 0, quota: int = 0) -> None:
    gateway.quota.limit = quota or gateway.quota.limit
    gateway.world.clock.offset += advance_clock
    if latency is not None:
        gateway.latency = latency


def _answer(gateway: Gateway, req: Request) -> Any:
    world = gateway.world
    match req.method, *req.path.split("/")[2:]:
        case "POST", "seed":
            return Seeder(world).seed(**req.json)
        case "GET", "state":
            return {
                "now": iso(world.clock.now()),
                "repos": {repo.full_name: _repo(world, repo) for repo in world.repos.values()},
                "notifications": [_thread(thread) for thread in world.threads.values()],
            }
        case "GET", "state", owner, name, number:
            return _issue(world, world.issue(world.repos[f"{owner}/{name}".lower()], int(number)))
        case "GET", "log":
            return [asdict(entry) for entry in gateway.log]
        case "DELETE", "log":
            gateway.log.clear()
        case "POST", "config":
            _configure(gateway, **req.json)
        case "POST", "faults":
            fault = Fault(**req.json)
            fault.snapshot = world.snapshot() if fault.kind == "stale" else None
            gateway.faults.append(fault)
        case "DELETE", "faults":
            gateway.faults.clear()
        case _:
            raise unimplemented(f"{req.method} {req.path}")
    return {}


def handle(gateway: Gateway, req: Request) -> Response:
    try:
        with gateway.lock:
            return reply(_answer(gateway, req))
    except ApiError as error:
        return refuse(error)
    except (TypeError, ValueError, KeyError, re.error) as error:
        return refuse(ApiError(400, f"{type(error).__name__}: {error}"))
