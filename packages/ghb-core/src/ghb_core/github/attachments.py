"""Download an attachment. Only GitHub's own site is ever sent the token, and never after a redirect."""

import html
import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urljoin, urlsplit

import requests

from ghb_core import VERSION
from ghb_core.base import clock
from ghb_core.base.errors import GhbError
from ghb_core.github.client import CONNECT_DEADLINE, RefusedError, client
from ghb_core.github.transport import new_session
from ghb_core.model.attachments import MAX_BYTES, Attachment, Miss, is_on_site, is_storage
from ghb_core.model.item import Post, PostKind

TRIES = 3
MAX_REDIRECTS = 4
REPLY_DEADLINE = 120  # Seconds for a whole file.


def download(attachment: Attachment, site: str, path: Path, *, may_use_token: bool) -> Miss | None:
    """Save the file at `path`, or say why not."""
    try:
        for url, token in _ways(attachment, site, may_use_token=may_use_token):
            miss = _download_with_retries(url, token, site, path)
            if miss != Miss.REFUSED:
                return miss
    except RefusedError:
        return Miss.REFUSED
    except GhbError:
        return Miss.UNAVAILABLE
    return Miss.REFUSED if may_use_token else Miss.NOT_PUBLIC


def _ways(attachment: Attachment, site: str, *, may_use_token: bool) -> Iterator[tuple[str, str | None]]:
    """Each address to try, with the token to send there."""
    yield attachment.address, None
    if not may_use_token or not is_on_site(attachment.address, site):
        return
    yield attachment.address, client().token
    # A fine-grained token is refused there, but can read the rendered post, which has a signed link to each image.
    # GitHub signs whatever the reader may see, so that link counts as a use of the token too.
    if "/assets/" in attachment.address:
        for link in _signed_links(attachment)[:1]:
            yield link, None


def _signed_links(attachment: Attachment) -> list[str]:
    headers = {"Accept": "application/vnd.github.full+json"}
    rendered = client().request("GET", _api_path(attachment.post), headers=headers).body.get("body_html") or ""
    links = map(html.unescape, re.findall(r'\bsrc="([^"]+)"', rendered))
    return [link for link in links if re.search(rf"{attachment.name}[^/?]*\?", link)]


def _api_path(post: Post) -> str:
    owner, name, _, number = urlsplit(post.url).path.split("/")[1:5]
    places = {
        PostKind.DESCRIPTION: f"issues/{number}",
        PostKind.PULL_DESCRIPTION: f"issues/{number}",
        PostKind.COMMENT: f"issues/comments/{post.id}",
        PostKind.REVIEW: f"pulls/{number}/reviews/{post.id}",
        PostKind.INLINE: f"pulls/comments/{post.id}",
    }
    return f"/repos/{owner}/{name}/{places[post.kind]}"


def _download_with_retries(url: str, token: str | None, site: str, path: Path) -> Miss | None:
    for tries in range(TRIES):
        if tries:
            clock.back_off(tries - 1)
        try:
            miss = _follow(url, token, site, path)
        except requests.RequestException:
            miss = Miss.UNAVAILABLE
        if miss:
            path.unlink(missing_ok=True)
        if miss != Miss.UNAVAILABLE:
            return miss
    return Miss.UNAVAILABLE


def _follow(url: str, token: str | None, site: str, path: Path) -> Miss | None:
    timeout = (CONNECT_DEADLINE, REPLY_DEADLINE)
    for _ in range(MAX_REDIRECTS + 1):
        if not is_storage(url, site):
            return Miss.ELSEWHERE
        headers = {"User-Agent": f"ghb/{VERSION}"}
        if token:
            headers["Authorization"] = f"Bearer {token}"
        # Each request has a session of its own, so that no cookie can carry the token's rights to another.
        with (
            new_session(url, 1) as session,
            session.get(url, headers=headers, stream=True, timeout=timeout, allow_redirects=False) as response,
        ):
            if not response.is_redirect:
                return _save(response, path)
            url, token = urljoin(url, response.headers["location"]), None
    return Miss.REFUSED


def _save(response: requests.Response, path: Path) -> Miss | None:
    if response.status_code == 429 or response.status_code >= 500:
        return Miss.UNAVAILABLE
    if response.status_code != 200 or _is_sign_in_page(response):
        return Miss.REFUSED
    with path.open("wb") as file:
        for chunk in response.iter_content(1 << 16):
            file.write(chunk)
            if file.tell() > MAX_BYTES:
                return Miss.TOO_LARGE
    return None


def _is_sign_in_page(response: requests.Response) -> bool:
    """Whether this is a page of GitHub's. An uploaded page is offered for saving, or has a file's name."""
    is_page = response.headers.get("content-type", "").startswith("text/html")
    is_upload = "content-disposition" in response.headers or urlsplit(response.url).path.endswith((".html", ".htm"))
    return is_page and not is_upload
