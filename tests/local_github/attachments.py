"""Uploaded files: their signed storage addresses, and the rendered bodies that hold those."""

import hmac
import re
import secrets
from html import escape
from urllib.parse import quote, unquote

from .model import Attachment
from .web import Request

LINK_SECONDS = 300
KEY = secrets.token_bytes(32)
IMAGE = re.compile(r'!\[[^\]\n]*\]\(([^)\s]+)|<img\b[^>]*?\bsrc="([^"]+)"')


def _signature(attachment: Attachment, expires: str) -> str:
    return hmac.new(KEY, f"{attachment.id}.{expires}".encode(), "sha256").hexdigest()


def signed_url(req: Request, attachment: Attachment) -> str:
    """An image's file name holds its UUID, which pairs it with the address in the raw body."""
    kind, _, key = attachment.path.partition("/")
    name = f"{attachment.id}-{key}.{attachment.name.rpartition('.')[2]}" if kind == "assets" else attachment.name
    expires = str(req.world.clock.now() + LINK_SECONDS)
    return f"{req.web}/_blob/attachments/{attachment.id}/{quote(name)}?jwt={expires}.{_signature(attachment, expires)}"


def is_signed(req: Request, attachment: Attachment) -> bool:
    expires, _, signature = req.query.get("jwt", "").partition(".")
    return signature == _signature(attachment, expires) and req.world.clock.now() < int(expires)


def _image(req: Request, url: str) -> str:
    """It is signed if the reader may see it, whoever wrote the post."""
    found = req.world.attachments.get(unquote(url.removeprefix(f"{req.web}/user-attachments/")))
    if found and found.path.startswith("assets/") and found.repo.allows(req.user, "read"):
        url = signed_url(req, found)
    return f'<img src="{escape(url)}">'


def rendered(req: Request, body: str) -> dict[str, str]:
    """What the `full` media type adds to a post. Only its images are rendered."""
    if "vnd.github.full" not in req.headers.get("Accept", ""):
        return {}
    return {"body_html": "\n".join(_image(req, found[1] or found[2]) for found in IMAGE.finditer(body))}
