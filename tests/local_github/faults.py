"""Injected faults, and which request each one strikes."""

import random
import re
import time
from dataclasses import dataclass, field

from .errors import ApiError
from .web import Request, Response, refuse, reply
from .world import World

KINDS = ("error", "error_after", "secondary_limit", "quota", "drop_before", "drop_after", "stale", "delay", "trickle")
SECONDARY_LIMIT = "You have exceeded a secondary rate limit. Please wait a few minutes before you try again."


@dataclass(kw_only=True)
class Fault:
    """Picks requests by `method`, `path` (with the query) and `body`, which are regular expressions, and by `user`
    and `git`. It is limited by `skip`, `count`, `probability` (with `seed`) and `lasts` (seconds). The kinds:

    error, error_after       `status` (default 502) instead of the work, or after doing it; `reply` and `headers`
                             give it a JSON body and headers of its own
    drop_before, drop_after  the connection closes unanswered, before or after the work
    secondary_limit          403 or `status`, with `Retry-After: seconds` (None for no header)
    quota                    uses up the caller's quota, which resets in `seconds`
    stale                    reads see the state as it was when the fault was added
    delay                    waits `seconds` before the work
    trickle                  does the work, and sends the reply one byte every `seconds`, from its status line on
    """

    kind: str
    method: str = ".*"
    path: str = ""
    body: str = ""
    user: str | None = None
    git: bool = False
    skip: int = 0
    count: int | None = None
    probability: float = 1.0
    seed: int = 0
    lasts: float | None = None
    status: int | None = None
    seconds: float | None = 60
    reply: dict | None = None
    headers: dict[str, str] = field(default_factory=dict)
    fired: int = field(default=0, init=False)
    snapshot: World | None = field(default=None, init=False)

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise ValueError(f"kind must be one of {KINDS}")
        for pattern in (self.method, self.path, self.body):
            re.compile(pattern)
        self._random = random.Random(self.seed)
        self._added = time.monotonic()

    def strikes(self, req: Request, target: str, *, git: bool, write: bool) -> bool:
        matches = (
            git == self.git
            and not (self.kind == "stale" and write)
            and re.fullmatch(self.method, req.method, re.IGNORECASE)
            and re.search(self.path, target)
            and (not self.body or re.search(self.body, req.body.decode(errors="replace")))
            and (self.user is None or req.user is req.world.users.get(self.user.lower(), False))
            and (self.count is None or self.fired < self.count)
            and (self.lasts is None or time.monotonic() - self._added < self.lasts)
        )
        if not matches:
            return False
        if self.skip:
            self.skip -= 1
            return False
        struck = self._random.random() < self.probability
        self.fired += struck
        return struck

    def response(self) -> Response:
        if self.kind == "secondary_limit":
            return secondary_limit(self.seconds, self.status or 403)
        if self.reply is not None:
            return reply(self.reply, self.status or 502, self.headers)
        if self.status in (None, 502, 503, 504):  # These come from a proxy, and are not JSON.
            return Response(
                self.status or 502, b"<html><body><h1>Unicorn!</h1></body></html>", {"Content-Type": "text/html"}
            )
        return refuse(ApiError(self.status or 500, "Server Error"))


def secondary_limit(retry_after: float | None, status: int = 403) -> Response:
    response = refuse(ApiError(status, SECONDARY_LIMIT))
    if retry_after is not None:
        response.headers["Retry-After"] = str(int(retry_after))
    return response
