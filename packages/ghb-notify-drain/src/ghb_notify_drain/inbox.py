"""The bot's unread notifications. Times here are GitHub's own UTC strings, which sort as they should."""

import re
from datetime import datetime, timedelta
from email.utils import parsedate_to_datetime
from typing import NamedTuple

from ghb_core import Json
from ghb_core.base import clock, times
from ghb_core.base.errors import UnavailableError
from ghb_core.github.client import client, overlapped

FIRST_PAGE = "/notifications?per_page=50"
KINDS = {"Issue": "issue", "PullRequest": "pr"}
STEADY_TRIES = 4


class Notification(NamedTuple):
    id: str
    repo: str
    type: str
    number: int | None  # Only an issue or pull request has one.
    updated_at: str
    last_read_at: str | None

    @classmethod
    def parse(cls, shown: Json) -> "Notification":
        subject = shown["subject"]
        number = None
        if subject["type"] in KINDS:
            found = re.search(r"/(?:issues|pulls)/(\d+)$", subject["url"] or "")
            number = int(found[1]) if found else None
        repo = shown["repository"]["full_name"]
        return cls(shown["id"], repo, subject["type"], number, shown["updated_at"], shown["last_read_at"])

    @property
    def name(self) -> str:
        return f"{self.repo}#{self.number}"


class Listing(NamedTuple):
    notifications: list[Notification]
    now: str  # By the server's clock, as the listing began.
    pages: list[str]


def shifted(moment: str, seconds: float) -> str:
    return times.iso(datetime.fromisoformat(moment) + timedelta(seconds=seconds))


def unread(expected_pages: list[str] | None = None) -> Listing:
    """List every unread notification. The `expected_pages` are fetched ahead, all at once.

    No request is conditional, because GitHub answers 304 even when notifications have been read since.
    """
    github = client()
    expected = expected_pages or [FIRST_PAGE]
    replies = overlapped(lambda url: github.request("GET", url), expected)
    ahead = dict(zip(expected, replies, strict=True))
    notifications: dict[str, Notification] = {}
    pages: list[str] = []
    url: str | None = FIRST_PAGE
    while url:
        reply = ahead.get(url) or github.request("GET", url)
        if not isinstance(reply.body, list):
            raise UnavailableError("GitHub's answer for /notifications was not a list; the next drain tries again")
        for shown in reply.body:
            notifications.setdefault(shown["id"], Notification.parse(shown))
        pages.append(url)
        url = reply.next_url
    date = ahead[FIRST_PAGE].headers.get("date")
    now = parsedate_to_datetime(date) if date else clock.now()
    return Listing(list(notifications.values()), times.iso(now), pages)


def unread_without_gaps(earlier: Listing) -> list[Notification]:
    """List the inbox until two listings agree, or it fits on one page.

    When a notification leaves a page during a listing, the later ones move up and one of them is missed.
    """
    for _ in range(STEADY_TRIES):
        listing = unread(earlier.pages)
        if len(listing.pages) == 1 or listing.notifications == earlier.notifications:
            return listing.notifications
        earlier = listing
    raise UnavailableError("the inbox kept changing while it was listed; the next drain tries again")
