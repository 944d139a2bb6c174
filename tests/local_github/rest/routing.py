"""The route table, pagination and query parameters."""

import re
from bisect import bisect_right
from collections.abc import Callable, Sequence
from typing import Any, TypeVar
from urllib.parse import unquote, urlencode

from .. import cursors
from ..clock import parse_iso
from ..errors import ApiError, invalid, not_found, unimplemented
from ..model import Comment, Repo
from ..web import Request, Response, reply

T = TypeVar("T")
Handler = Callable[..., Any]

PATTERNS = {
    "repo": r"[^/]+/[^/]+",
    "name": r"[^/]+",
    "rest": r".+",
    **dict.fromkeys(("issue", "pull", "comment", "id"), r"\d+"),
}
ROUTES: list[tuple[str, re.Pattern[str], Handler]] = []


def route(method: str, *templates: str) -> Callable[[Handler], Handler]:
    """Register a handler, which returns a Response, or plain data for a 200.

    Placeholders arrive as records. {issue}, {pull} and {comment} take the place of {repo}.
    """

    def register(handler: Handler) -> Handler:
        for template in templates:
            pattern = re.sub(r"\{(\w+)\}", lambda m: f"(?P<{m[1]}>{PATTERNS[m[1]]})", template)
            ROUTES.append((method, re.compile(pattern), handler))
        return handler

    return register


def _arguments(req: Request, match: re.Match[str]) -> list[Any]:
    values: list[Any] = []
    for key, raw in match.groupdict().items():
        if key == "repo":
            values.append(req.world.repo(unquote(raw), req.user))
        elif key in ("issue", "pull"):
            values.append(req.world.issue(values.pop(), int(raw)))
            if key == "pull" and not values[-1].pull:
                raise not_found()
        elif key == "comment":
            comment = req.world.get(Comment, int(raw))
            if comment.issue.repo is not values.pop():
                raise not_found()
            values.append(comment)
        else:
            values.append(int(raw) if key == "id" else unquote(raw))
    return values


def _refuse_if_archived(req: Request, match: re.Match[str]) -> None:
    name = match.groupdict().get("repo")
    if name and not req.path.endswith("/notifications") and req.world.repo(unquote(name), req.user).archived:
        raise ApiError(403, "Repository was archived so is read-only.")


def dispatch(req: Request) -> Response:
    if by_id := re.match(r"/repositories/(\d+)", req.path):
        req.path = f"/repos/{req.world.get(Repo, int(by_id[1])).full_name}{req.path[by_id.end() :]}"
    for method, pattern, handler in ROUTES:
        if method == req.method and (match := pattern.fullmatch(req.path)):
            if method != "GET":
                _ = req.viewer  # Every write needs a token.
                _refuse_if_archived(req, match)
            result = handler(req, *_arguments(req, match))
            return result if isinstance(result, Response) else reply(result)
    raise unimplemented(f"{req.method} {req.path}")


def positive(req: Request, key: str, default: int) -> int:
    text = req.query.get(key, "")
    return int(text) if text.isdecimal() and int(text) > 0 else default


def choice(req: Request, key: str, *allowed: str) -> str:
    """The parameter's value; the first allowed value is the default."""
    value = req.query.get(key) or allowed[0]
    if value not in allowed:
        raise invalid("Request", key)
    return value


def moment(text: str | None, key: str) -> int | None:
    try:
        return parse_iso(text) if text else None
    except ValueError:
        raise invalid("Request", key, message=f"The {key} parameter needs to be in ISO 8601 format") from None


def updated_since(req: Request, items: Sequence[Any]) -> list[Any]:
    since = moment(req.query.get("since"), "since")
    return [item for item in items if since is None or item.updated_at >= since]


def sorted_comments(req: Request, comments: Sequence[Any]) -> list[Any]:
    """`direction` counts only beside `sort`."""
    field = f"{choice(req, 'sort', 'created', 'updated')}_at"
    descending = "sort" in req.query and choice(req, "direction", "desc", "asc") == "desc"
    return sorted(updated_since(req, comments), key=lambda each: (getattr(each, field), each.id), reverse=descending)


def _link_header(req: Request, relations: dict[str, dict[str, Any]]) -> dict[str, str]:
    """GitHub's links name the repository by id."""
    path = re.sub(
        r"^/repos/([^/]+/[^/]+)", lambda m: f"/repositories/{req.world.repo(unquote(m[1]), req.user).id}", req.path
    )
    links = [f'<{req.api}{path}?{urlencode(req.query | changes)}>; rel="{rel}"' for rel, changes in relations.items()]
    return {"Link": ", ".join(links)} if links else {}


def page(
    req: Request,
    items: Sequence[T],
    show: Callable[[Request, T], Any],
    *,
    default: int = 30,
    cap: int = 100,
    wrap: Callable[[list[Any]], Any] = list,
) -> Response:
    size, number = min(positive(req, "per_page", default), cap), positive(req, "page", 1)
    last = max(1, -(-len(items) // size))
    relations = {
        "prev": (number - 1, number > 1),
        "next": (number + 1, number < last),
        "last": (last, number != last),
        "first": (1, number > 1),
    }
    headers = _link_header(req, {rel: {"page": n} for rel, (n, applies) in relations.items() if applies})
    return reply(wrap([show(req, item) for item in items[(number - 1) * size : number * size]]), headers=headers)


def cursor_page(req: Request, items: Sequence[T], show: Callable[[Request, T], Any], rank: cursors.Rank) -> Response:
    """The issue list's way: `next` carries a cursor, there is no `last`, and deep page numbers are refused."""
    size, number = min(positive(req, "per_page", 30), 100), positive(req, "page", 1)
    start = (number - 1) * size
    if req.query.get("after"):
        start = bisect_right(items, cursors.decode(req.query["after"]), key=rank)
    elif number * size >= 10_000:
        raise ApiError(
            422,
            "Pagination with the page parameter is not supported for large datasets, "
            "please use cursor based pagination (after/before)",
        )
    relations: dict[str, dict[str, Any]] = {"prev": {"page": number - 1, "after": ""}} if number > 1 else {}
    if start + size < len(items):
        relations["next"] = {"page": number + 1, "after": cursors.encode(rank(items[start + size - 1]))}
    return reply([show(req, item) for item in items[start : start + size]], headers=_link_header(req, relations))


def counted(key: str, total: int) -> Callable[[list[Any]], Any]:
    return lambda shown: {"total_count": total, key: shown}
