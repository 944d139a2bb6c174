"""The one GitHub client: timeouts, retries, safe redirects, pages, ETags and rate limits."""

import re
import threading
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar
from urllib.parse import urlencode, urljoin, urlsplit

from ghb_core import VERSION, Json
from ghb_core.base import certificates, clock, files, hosts, ids, paths
from ghb_core.base.errors import GhbError, HostError, Retry, Scope, UnavailableError, UsageError
from ghb_core.base.paths import Place
from ghb_core.config.loading import load_config
from ghb_core.github import refusals
from ghb_core.github.pacing import Pace, endpoint_of
from ghb_core.github.throttle import Throttle

if TYPE_CHECKING:
    import requests

T = TypeVar("T")
R = TypeVar("R")
TRIES = 5
CONNECT_DEADLINE = 5  # Seconds.
REPLY_DEADLINE = 30  # Seconds for a whole reply. GitHub itself gives a request up after 10.
DOWNLOAD_SECONDS = 60  # A download stops after this long, and keeps what it has.
LOOKS = 3  # For the result of an unanswered write, before it is sent again. A read may lag behind a write.
MAX_AT_ONCE = 25
# Called before each try of a write. A claim sets it, to stop the write by raising once its lease is lost.
before_write: ContextVar[Callable[[], None]] = ContextVar("before_write", default=lambda: None)


class RefusedError(GhbError):
    """GitHub understood the request and said no."""

    def __init__(self, message: str, status: int, body: Any = None) -> None:
        super().__init__(message)
        self.status = status
        self.body = body

    def is_about_field(self, name: str) -> bool:
        """Whether this is a failed validation that calls the field invalid."""
        errors = self.body.get("errors", []) if isinstance(self.body, dict) else []
        invalid = [each.get("field") for each in errors if isinstance(each, dict) and each.get("code") == "invalid"]
        return name in invalid


class BarredError(RefusedError):
    """An organisation's policy, such as single sign-on, keeps the token from the whole repository."""

    retry = Retry.FREE
    scope = Scope.REPOSITORY


class Reply(NamedTuple):
    status: int
    headers: Any
    body: Any
    next_url: str | None = None


class _NoAnswerError(Exception):
    """A request failed in a way that does not say whether it took effect."""


def _is_object_or_list(body: Any) -> bool:
    return isinstance(body, dict | list)


def _is_cached_reply(kept: Json) -> bool:
    if kept.keys() != {"etag", "body", "next"}:
        return False
    return isinstance(kept["etag"], str) and isinstance(kept["next"], str | None)


def _page_of(body: Any, key: str | None) -> Any:
    if not key:
        return body
    return body.get(key) if isinstance(body, dict) else None


class GitHub:
    def __init__(self, token: str | Callable[[], str]) -> None:
        """A function for `token` is asked before each request."""
        self._token = token
        self.api = hosts.api_url()
        self._at_once = threading.Semaphore(MAX_AT_ONCE)

    @property
    def token(self) -> str:
        return self._token if isinstance(self._token, str) else self._token()

    @property
    def account(self) -> str:
        return ids.digest(self.api, self.token)

    @cached_property
    def session(self) -> "requests.Session":
        from ghb_core.github.transport import new_session  # It loads requests, which takes 130 ms.

        made = new_session(self.api, MAX_AT_ONCE)
        made.headers.update(
            {
                "Accept": "application/vnd.github+json",
                "X-GitHub-Api-Version": "2022-11-28",
                "User-Agent": f"ghb/{VERSION}",
            }
        )
        return made

    def connect(self) -> None:
        """Make the session now. Call it before threads would race to make one, or to use time spent waiting."""
        _ = self.session

    def get(self, path: str, **query: object) -> Any:
        """A conditional read: it costs no quota while nothing changes."""
        return self._revalidated(self._url(path, query)).body

    def pages(self, path: str, key: str | None = None, **query: object) -> list[Json]:
        """Every page of a list, or of the list under `key`, each revalidated."""
        query = {"per_page": 100, **query}
        found: list[Json] = []
        url: str | None = self._url(path, query)
        while url:
            reply = self._revalidated(url, fits=lambda body: isinstance(_page_of(body, key), list))
            page = _page_of(reply.body, key)
            if not isinstance(page, list):
                raise UnavailableError(f"GitHub's answer for {path} was not a list; the next tick tries again")
            found += page
            url = reply.next_url
            if not url and len(page) == query["per_page"]:
                # Ask for the page after a full last one. That one stays "unchanged" even when a new page follows it.
                url = self._url(path, query | {"page": len(found) // len(page) + 1})
        return found

    def lasting(self, path: str, *keys: str) -> Json:
        """These keys of something that does not change, such as a commit or the token's user."""
        place = self._cache_file(paths.LASTING_REPLIES, path)
        kept = files.read_cache(place)
        if not all(key in kept for key in keys):
            fresh = self.request("GET", path).body
            kept |= {key: fresh[key] for key in keys}
            files.write_cache(place, kept)
        return kept

    def download_tail(self, path: str, size: int) -> str:
        """The end of a file behind a redirect, such as a job's log. Its host does not get the token."""
        import requests

        reply = self.request("GET", path, follow=False)
        kept = b""
        ends_at = clock.uptime() + DOWNLOAD_SECONDS
        timeout = (CONNECT_DEADLINE, DOWNLOAD_SECONDS + REPLY_DEADLINE)
        try:
            with self.session.get(reply.headers["location"], stream=True, timeout=timeout) as response:
                response.raise_for_status()
                for chunk in response.iter_content(1 << 16):
                    kept = (kept + chunk)[-size:]
                    if clock.uptime() > ends_at:
                        break
        except requests.RequestException as error:
            raise UnavailableError(
                f"could not download {path} ({type(error).__name__}); the next tick tries again"
            ) from None
        return kept.decode(errors="replace")

    def write(self, method: str, path: str, data: Any = None, *, landed: Callable[[], Any] | None = None) -> Any:
        """A write that is not safe to repeat passes `landed`, which looks for its result before it is sent again."""
        return self.request(method, path, data, landed=landed).body

    def graphql(self, query: str, *, landed: Callable[[], Any] | None = None, **variables: object) -> Json:
        """What cannot be found is null. Any other error fails the call, so that it is never taken for an answer."""
        body = {"query": query, "variables": variables}
        return dict(self.request("POST", hosts.graphql_url(), body, landed=landed).body.get("data") or {})

    def request(
        self,
        method: str,
        path: str,
        data: Any = None,
        *,
        headers: dict[str, str] | None = None,
        landed: Callable[[], Any] | None = None,
        follow: bool = True,
    ) -> Reply:
        url = self._url(path, {})
        cause = ""
        is_graphql = url == hosts.graphql_url()
        resource = "graphql" if is_graphql else "core"
        creates = data["query"].lstrip().startswith("mutation") if is_graphql else method == "POST"
        writes = creates or method not in ("GET", "POST")
        endpoint = "graphql" if is_graphql else endpoint_of(urlsplit(url.removeprefix(self.api)).path)
        for tries in range(TRIES):
            throttle = Throttle(self.account)
            throttle.wait(resource, Pace(self.account, endpoint, writes=writes), creates=creates)
            if writes:
                before_write.get()()
            try:
                reply = self._send(method, url, data, headers, follow=follow)
                problem = _graphql_problem(reply.body) if is_graphql and reply.status == 200 else ""
            except _NoAnswerError as error:
                cause = str(error)
                found = _look_for_result(landed) if landed else None
                if found:
                    return Reply(200, {}, found)
                if tries < TRIES - 1:
                    clock.back_off(tries)
                continue
            if reply.status < 400 and not problem:
                return reply
            cause = problem or _message(reply.body)
            may_be_limit = reply.status in (403, 429) or "rate limit" in problem.lower()
            is_limit = may_be_limit and throttle.note_refusal(resource, reply.headers, cause, reply.status)
            if not is_limit:
                raise _refusal(method, urlsplit(url).path, reply, cause)
        raise UnavailableError(
            f"GitHub did not answer {method} {urlsplit(url).path} ({cause}); "
            "check the network, or wait: the next tick tries again"
        )

    def _send(self, method: str, url: str, data: Any, headers: dict[str, str] | None, *, follow: bool) -> Reply:
        import requests

        timeout = (CONNECT_DEADLINE, REPLY_DEADLINE)
        for _ in range(5):  # Follow redirects here, because requests would turn a redirected write into a read.
            if urlsplit(url)[:2] != urlsplit(self.api)[:2]:
                raise GhbError(f"GitHub pointed to {urlsplit(url).netloc}, which must not get the token; check GH_HOST")
            try:
                with self._at_once:
                    sent = {"Authorization": f"Bearer {self.token}", **(headers or {})}
                    response = self.session.request(
                        method, url, json=data, headers=sent, timeout=timeout, allow_redirects=False
                    )
            except requests.RequestException as error:
                raise _failure_to_reach(url, error) from None
            if not (response.is_redirect and follow):
                return _reply(response)
            url = urljoin(url, response.headers["location"])
        raise _NoAnswerError("too many redirects")

    def _revalidated(self, url: str, fits: Callable[[Any], bool] = _is_object_or_list) -> Reply:
        """Read the URL, reusing the cached body if GitHub says it is unchanged. One that `fits` rejects is not used."""
        place = self._cache_file(paths.ETAGS, url)
        kept = files.read_cache(place)
        usable = _is_cached_reply(kept) and fits(kept["body"])
        reply = self.request("GET", url, headers={"If-None-Match": kept["etag"]} if usable else None)
        if reply.status == 304:
            return Reply(304, reply.headers, kept["body"], kept["next"])
        etag = reply.headers.get("etag")
        if etag:
            files.write_cache(place, {"etag": etag, "body": reply.body, "next": reply.next_url})
        return reply

    def _cache_file(self, place: Place, key: str) -> Path:
        return place.path / ids.digest(self.account, key)

    def _url(self, path: str, query: dict[str, object]) -> str:
        url = path if path.startswith(("http://", "https://")) else self.api + path
        return f"{url}?{urlencode(query)}" if query else url


def _look_for_result(landed: Callable[[], Any]) -> Any:
    for look in range(LOOKS):
        clock.back_off(look + 1)
        found = landed()
        if found:
            return found
    return None


def _failure_to_reach(url: str, error: Exception) -> Exception:
    untrusted = re.search(r"CERTIFICATE_VERIFY_FAILED\] (?:certificate verify failed: )?([^(]*)", str(error))
    if untrusted:
        cause = f"the certificate of {urlsplit(url).netloc} is not trusted ({untrusted[1].strip()})"
        return HostError(f"{cause}; {certificates.remedy()}")
    return _NoAnswerError(type(error).__name__)


def _reply(response: "requests.Response") -> Reply:
    status = response.status_code
    if status >= 500 and status != 501:  # A 501 is a refusal: the server has no such route.
        raise _NoAnswerError(f"HTTP {status}")
    try:
        body = response.json() if response.content or status == 200 else None
    except ValueError:
        if status < 400:
            raise _NoAnswerError("the reply was not JSON") from None
        body = None
    return Reply(status, response.headers, body, response.links.get("next", {}).get("url"))


def _graphql_problem(body: Json) -> str:
    """The errors in a reply, or "". A timeout or an empty reply counts as no answer."""
    errors = [error for error in body.get("errors") or [] if error.get("type") != "NOT_FOUND"]
    message = "; ".join(str(error.get("message")) for error in errors[:3])
    if "went wrong" in message or "timeout" in message.lower() or not (errors or body.get("data")):
        raise _NoAnswerError(message or "an empty reply")
    return message


def _message(body: Any) -> str:
    if not isinstance(body, dict):
        return "no reason given"
    parts = [body.get("message")]
    for error in body.get("errors", []):
        if isinstance(error, dict):
            parts.append(error.get("message") or f"{error.get('field', '')} {error.get('code', '')}".strip())
        else:
            parts.append(error)
    return ": ".join(str(part) for part in parts if part)


def _refusal(method: str, path: str, reply: Reply, cause: str) -> GhbError:
    if reply.status == 401:
        return UsageError(
            f"GitHub rejected the token ({cause}); it is wrong or has expired. "
            "Put a new one in GH_TOKEN or `token_file`, or run `gh auth login`"
        )
    refused = f"GitHub refused {method} {path} ({reply.status}: {cause})"
    way_past = refusals.way_past_barrier(cause, reply.headers)
    if way_past:
        return BarredError(f"{refused}; {way_past}", reply.status, reply.body)
    remedy = refusals.remedy(reply.status, reply.headers)
    return RefusedError(f"{refused}; {remedy}" if remedy else refused, reply.status, reply.body)


@cache
def client() -> GitHub:
    token_file = load_config().token_file
    hosts.token(token_file)  # Fail here, once, if there is none.
    return GitHub(lambda: hosts.token(token_file))


def overlapped(work: Callable[[T], R], inputs: Iterable[T]) -> list[R]:
    """Call `work` on all inputs at the same time. The results keep the inputs' order."""
    given = list(inputs)
    if len(given) < 2:
        return [work(each) for each in given]
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(MAX_AT_ONCE) as pool:
        return list(pool.map(work, given))
