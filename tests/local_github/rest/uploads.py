"""Attachments, on the web host and in storage."""

import mimetypes

from .. import attachments
from ..errors import ApiError, not_found
from ..model import Attachment
from ..web import Request, Response
from .routing import route


@route("GET", "/user-attachments/{rest}")
def get_attachment(req: Request, path: str) -> Response:
    """A private repository's file takes a classic token. A fine-grained one is as good as none here."""
    found = req.world.attachments.get(path)
    reader = None if req.token in req.world.fine_grained_tokens else req.user
    if found is None or not found.repo.allows(reader, "read"):
        raise not_found()
    return Response(302, headers={"Location": attachments.signed_url(req, found)})


@route("GET", "/_blob/attachments/{id}/{name}")
def download_attachment(req: Request, attachment_id: int, name: str) -> Response:
    """Stands in for the storage host, where only the signature counts."""
    found = req.world.get(Attachment, attachment_id)
    if not attachments.is_signed(req, found):
        raise ApiError(403, "Request has expired or is not signed")
    return Response(200, found.data, {"Content-Type": mimetypes.guess_type(name)[0] or "application/octet-stream"})
