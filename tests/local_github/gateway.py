"""The path every request takes: latency, faults, authentication, quota, caching and the log."""

import hashlib
import re
import threading
import time
import traceback
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import git_http, pulls, rest
from .clock import iso
from .errors import ApiError
from .faults import Fault
from .quota import Bucket, Quota
from .web import Request, Response, refuse, reply
from .world import World

DOWNLOADS = ("/_blob/", "/user-attachments/")  # They are outside the API, and cost no quota.
GAP = re.compile(rb'"message":"local-github ((?:[^"\\]|\\.)*)')


@dataclass
class LogEntry:
    time: float  # On arrival, by the real clock.
    method: str
    path: str
    token: str | None
    user: str | None
    git: bool
    write: bool
    status: int = 0  # Stays 0 if the connection was dropped.
    cost: int = 0
    duration: float = 0.0
    fault: str | None = None
    unimplemented: bool = False


def _is_fresh(req: Request, response: Response) -> bool:
    tags = [tag.strip().removeprefix("W/") for tag in req.headers.get("If-None-Match", "").split(",")]
    return response.headers["ETag"].removeprefix("W/") in tags


class Gateway:
    def __init__(self, root: Path) -> None:
        self.world = World(root)
        self.quota = Quota(self.world.clock)
        self.lock = threading.RLock()  # Guards all state. Never held while sleeping or serving git.
        self.latency = 0.0
        self.faults: list[Fault] = []
        self.log: list[LogEntry] = []
        self.gaps: list[str] = []  # What could not be answered. Clearing the log leaves it.
        self.exchanges: list[tuple[Request, Response]] | None = None  # Kept only on request: they are large.

    def handle(self, req: Request, target: str) -> Response | None:
        """None means: drop the connection. Half the latency passes before the work, and half after."""
        git = bool(git_http.GIT_PATH.fullmatch(req.path)) and not req.path.startswith("/repos/")
        write = req.method == "POST" and git_http.is_push(req) if git else req.method != "GET"
        entry = LogEntry(time.time(), req.method, target, req.token, req.login, git, write)
        with self.lock:
            self.log.append(entry)
        time.sleep(self.latency / 2)
        try:
            response = self._with_faults(req, entry)
        except ApiError as error:
            response = refuse(error)
        except Exception:
            response = refuse(ApiError(500, f"local-github failed:\n{traceback.format_exc()}"))
        time.sleep(self.latency / 2)
        entry.duration = time.time() - entry.time
        if response:
            entry.status = response.status
            entry.unimplemented = not git and bool(GAP.search(response.body))
            if entry.unimplemented:
                self.gaps.append(f"{req.method} {target}: {GAP.search(response.body)[1].decode()}")
            if self.exchanges is not None and not (git or entry.fault):
                self.exchanges.append((req, response))
        return response

    def _with_faults(self, req: Request, entry: LogEntry) -> Response | None:
        query = None
        with self.lock:
            if req.path == "/graphql" and req.method == "POST":
                from . import gql  # Only GraphQL clients pay for importing the parser.

                query = gql.prepare(req)
                entry.write = query.is_mutation
            fault = next((f for f in self.faults if f.strikes(req, entry.path, git=entry.git, write=entry.write)), None)
        kind = entry.fault = fault.kind if fault else None
        if kind == "drop_before":
            return None
        if fault and kind in ("error", "secondary_limit"):
            return fault.response() if entry.git else self._with_quota_headers(req, fault.response())
        if fault and kind == "delay":
            time.sleep(fault.seconds or 0)
        if entry.git:
            response = self._git(req, entry)
        else:
            with self.lock:
                response = self._api(req, entry, query, fault)
        if fault and kind == "error_after":
            return fault.response()
        if fault and kind == "trickle":
            response.seconds_a_byte = fault.seconds or 0
        return None if kind == "drop_after" else response

    def _git(self, req: Request, entry: LogEntry) -> Response:
        try:
            with self.lock:
                repo, environment = git_http.authorise(req)
        except ApiError as error:
            return git_http.refusal(error)
        response = git_http.run_backend(req, environment)
        if entry.write:
            with self.lock:
                repo.git.forget_refs()
                pulls.follow_branches(self.world, repo, req.user)
        return response

    def _bucket(self, req: Request) -> Bucket:
        resource = "graphql" if req.path == "/graphql" else "core"
        with self.lock:
            return self.quota.bucket(req.login, resource)

    def _with_quota_headers(self, req: Request, response: Response) -> Response:
        response.headers |= self._bucket(req).headers()
        return response

    def _api(self, req: Request, entry: LogEntry, query: Any, fault: Fault | None) -> Response:
        if req.token and req.user is None:
            raise ApiError(401, "Bad credentials")
        if not req.headers.get("User-Agent"):
            raise ApiError(
                403, "Request forbidden by administrative rules. Please make sure your request has a User-Agent header"
            )
        if query:
            _ = req.viewer  # GraphQL has no anonymous access.
        bucket = self._bucket(req)
        if fault and fault.kind == "quota" and bucket.remaining:
            bucket.used, bucket.reset = bucket.limit, self.world.clock.now() + int(fault.seconds or 0)
        if fault and fault.snapshot:
            req.world = fault.snapshot
        free, exceeded = req.path.startswith(DOWNLOADS), f"API rate limit exceeded for {entry.user or 'this address'}."
        if not free and not bucket.remaining:
            status = (fault.status if fault and fault.kind == "quota" else None) or 403
            response = (
                reply({"errors": [{"type": "RATE_LIMITED", "message": exceeded}]})
                if query
                else refuse(ApiError(status, exceeded))
            )
        elif query:
            entry.cost = query.cost
            bucket.used += entry.cost
            response = reply(query.run(bucket.figures() | {"resetAt": iso(bucket.reset)}))
        else:
            response = self._rest(req)
            entry.cost = 0 if free or (response.status == 304 and req.user) else 1
            bucket.used += entry.cost
        response.headers |= bucket.headers()
        return response

    def _rest(self, req: Request) -> Response:
        try:
            response = rest.dispatch(req)
        except ApiError as error:
            return refuse(error)
        if req.method == "GET" and response.status == 200:
            response.headers["ETag"] = f'W/"{hashlib.sha256(str(req.token).encode() + response.body).hexdigest()}"'
            response.headers["Cache-Control"] = "private, max-age=60, s-maxage=60"
            if _is_fresh(req, response):
                return Response(
                    304, headers={k: v for k, v in response.headers.items() if k not in ("Content-Type", "Link")}
                )
        return response
