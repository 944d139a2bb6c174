"""A small client for a running simulator, in this process or another. Standard library only."""

import base64
import json
import mimetypes
import uuid
from dataclasses import dataclass
from email.message import Message
from http.client import HTTPConnection
from typing import Any
from urllib.parse import quote, urlsplit


@dataclass
class Answer:
    status: int
    headers: Message
    body: bytes

    @property
    def json(self) -> Any:
        return json.loads(self.body)


class Client:
    def __init__(self, url: str) -> None:
        self.url = url

    def request(
        self,
        method: str,
        path: str,
        data: Any = None,
        *,
        token: str | None = None,
        headers: dict[str, str] | None = None,
    ) -> Answer:
        """One request, as any client would send it. Redirects are not followed."""
        sent = {
            "User-Agent": "local-github",
            **({"Authorization": f"Bearer {token}"} if token else {}),
            **(headers or {}),
        }
        connection = HTTPConnection(urlsplit(self.url).netloc, timeout=120)
        try:
            connection.request(method, path.removeprefix(self.url), None if data is None else json.dumps(data), sent)
            response = connection.getresponse()
            return Answer(response.status, response.headers, response.read())
        finally:
            connection.close()

    def _control(self, method: str, path: str, data: Any = None) -> Any:
        answer = self.request(method, f"/_sim/{path}", data)
        if answer.status != 200:
            raise RuntimeError(f"{method} /_sim/{path}: {answer.status} {answer.body.decode()}")
        return answer.json

    def seed(self, **spec: Any) -> Any:
        return self._control("POST", "seed", spec)

    def attach(self, repo: str, name: str, data: bytes, *, size: int = 0) -> str:
        """Upload a file, as by dropping it on a comment box. Returns the address to write in a body."""
        key = uuid.uuid4()
        is_media = (mimetypes.guess_type(name)[0] or "").startswith(("image/", "video/"))
        path = f"assets/{key}" if is_media else f"files/{key.int % 10**8}/{name}"
        upload = {"path": path, "name": name, "content": base64.b64encode(data).decode(), "size": size}
        self.seed(repos=[{"name": repo, "attachments": [upload]}])
        return f"{self.url}/user-attachments/{quote(path)}"

    def state(self) -> Any:
        return self._control("GET", "state")

    def issue(self, repo: str, number: int) -> Any:
        return self._control("GET", f"state/{repo}/{number}")

    def log(self) -> Any:
        return self._control("GET", "log")

    def reset_log(self) -> None:
        self._control("DELETE", "log")

    def configure(self, **settings: Any) -> None:
        self._control("POST", "config", settings)

    def add_fault(self, kind: str, **options: Any) -> None:
        self._control("POST", "faults", {"kind": kind, **options})

    def clear_faults(self) -> None:
        self._control("DELETE", "faults")

    def clone_url(self, repo: str, token: str | None = None) -> str:
        return f"{self.url}/{repo}.git".replace("://", f"://x-access-token:{token}@" if token else "://")
