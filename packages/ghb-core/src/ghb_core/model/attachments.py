"""Find the uploaded files that posts link to, and decide which of them the token may fetch."""

import re
from collections.abc import Iterable, Sequence
from enum import Enum, auto
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from ghb_core.base import ids
from ghb_core.model import quotations
from ghb_core.model.item import Post, PostKind, Role

MAX_FILES = 20
MAX_BYTES = 25 * 2**20

_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_NAME = r"[\w%+~.-]*\w"  # It cannot end in a full stop, which belongs to the sentence.
_REPO = r"[\w-]+/[\w.-]*[\w-]"
_PATH = rf"user-attachments/assets/{_UUID}|{_REPO}/assets/\d+/{_UUID}|(?:user-attachments|{_REPO})/files/\d+/{_NAME}"
_OLD_IMAGE = rf"https://user-images\.githubusercontent\.com/\d+/{_NAME}"
_STORAGE_HOST = r"[\w-]+\.githubusercontent\.com|github-production-[\w-]+\.s3\.amazonaws\.com"
_IMAGE_STARTS = {
    "png": rb"\x89PNG\r\n\x1a\n",
    "jpeg": rb"\xff\xd8\xff",
    "gif": rb"GIF8[79]a",
    "webp": rb"(?s)RIFF....WEBP",
}


class Miss(Enum):
    """Why the agent does not get an attachment."""

    TOO_MANY = auto()
    TOO_LARGE = auto()
    NOT_PUBLIC = auto()  # The token may not be used for it.
    REFUSED = auto()  # The token was tried too.
    ELSEWHERE = auto()  # It led to a host that is not GitHub's.
    UNAVAILABLE = auto()


class Attachment(NamedTuple):
    address: str
    post: Post
    is_vouched_for: bool  # A trusted person's own words hold the address.

    @property
    def name(self) -> str:
        """The end of the address, made safe for a path, a prompt and a comment."""
        return re.sub(r"[^A-Za-z0-9._-]", "_", unquote(self.address.rpartition("/")[2]))[-80:]

    @property
    def file_name(self) -> str:
        """It is the same in every run. The prefix parts equal names, and keeps a CLI from loading an AGENTS.md."""
        return f"{ids.digest(self.address)[:8]}-{self.name}"


def linked_in(posts: Sequence[Post], site: str) -> list[Attachment]:
    """Each attachment once, in the order in which they count towards the limit.

    Those that a trusted person vouches for come first, so that a stranger cannot crowd them out.
    Within each kind the descriptions come first, and then the newest posts.
    """
    newest_first = sorted(posts, key=lambda post: post.at, reverse=True)
    ordered = sorted(newest_first, key=lambda post: post.kind != PostKind.DESCRIPTION)
    linked = [attachment for post in ordered for attachment in _linked_in(post, site)]
    by_address: dict[str, Attachment] = {}
    for attachment in sorted(linked, key=lambda each: not each.is_vouched_for):
        by_address.setdefault(attachment.address, attachment)
    return list(by_address.values())


def _linked_in(post: Post, site: str) -> Iterable[Attachment]:
    addresses = _addresses(post.text, site)
    own: set[str] = set()
    if addresses and post.role == Role.INSTRUCTION:
        own = set(_addresses(quotations.own_words(post.text), site))
    return (Attachment(address, post, address in own) for address in addresses)


def _addresses(text: str, site: str) -> list[str]:
    return re.findall(rf"{re.escape(site)}/(?:{_PATH})|{_OLD_IMAGE}", text, re.ASCII)


def is_on_site(url: str, site: str) -> bool:
    return url.startswith(f"{site}/")


def is_storage(url: str, site: str) -> bool:
    """Whether GitHub keeps uploads at this address. An Enterprise Server uses its own host, or one below it."""
    below_site = rf"[\w-]+\.{re.escape(urlsplit(site).netloc)}"
    return is_on_site(url, site) or bool(re.match(rf"https://(?:{_STORAGE_HOST}|{below_site})/", url, re.ASCII))


def image_format(start: bytes) -> str | None:
    """The format that a file's first bytes show, if it is one that models take."""
    return next((name for name, pattern in _IMAGE_STARTS.items() if re.match(pattern, start)), None)
