"""The socket: HTTP/1.1 with keep-alive on 127.0.0.1."""

import base64
import socket
import ssl
import sys
import time
from contextlib import suppress
from email.utils import formatdate
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from . import control
from .gateway import DOWNLOADS, Gateway
from .git_http import GIT_PATH
from .web import Request, Response


def _token(authorization: str) -> str | None:
    scheme, _, value = authorization.partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            name, _, password = base64.b64decode(value).decode().partition(":")
            return name if password in ("", "x-oauth-basic") else password
    return value.strip() or authorization or None


def _enterprise_route(path: str) -> str:
    """An Enterprise Server has its API under /api, and nothing but git and downloads outside it."""
    if path == "/api/graphql":
        return "/graphql"
    if path.startswith("/api/v3/") and path != "/api/v3/graphql":
        return path.removeprefix("/api/v3")
    return path if GIT_PATH.fullmatch(path) or path.startswith(DOWNLOADS) else f"/_outside_the_api{path}"


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: "Server"

    def _body(self) -> bytes:
        if self.headers.get("Transfer-Encoding", "").lower() != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        chunks = []
        while size := int(self.rfile.readline().split(b";")[0], 16):
            chunks.append(self.rfile.read(size))
            self.rfile.readline()
        self.rfile.readline()
        return b"".join(chunks)

    def _answer(self) -> Response | None:
        gateway, url, body = self.server.gateway, urlsplit(self.path), self._body()
        host = self.headers.get("Host", "127.0.0.1")
        path, web = url.path, f"http://{host}"
        api = web
        if self.server.tls:
            web = f"https://{host}"
            api = f"{web}/api/v3"
            path = _enterprise_route(path)
        req = Request(
            method=self.command,
            path=path,
            query=dict(parse_qsl(url.query)),
            headers=self.headers,
            body=body,
            api=api,
            web=web,
            world=gateway.world,
            token=_token(self.headers.get("Authorization", "")),
        )
        if path.startswith("/_sim/"):
            return control.handle(gateway, req)
        return gateway.handle(req, f"{path}?{url.query}" if url.query else path)

    def _serve(self) -> None:
        response = self._answer()
        if response is None:
            self.close_connection = True
            return
        headers = {"Server": "local-github", "Date": formatdate(self.server.gateway.world.clock.now(), usegmt=True)}
        if response.status not in (204, 304):
            headers["Content-Length"] = str(len(response.body))
        lines = [f"HTTP/1.1 {response.status} {HTTPStatus(response.status).phrase}"]
        lines += [f"{name}: {value}" for name, value in (headers | response.headers).items()]
        whole = "\r\n".join([*lines, "", ""]).encode("latin-1") + response.body
        if not response.seconds_a_byte:
            self.wfile.write(whole)
            return
        for byte in whole:
            self.wfile.write(bytes([byte]))
            time.sleep(response.seconds_a_byte)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = _serve

    def log_message(self, format: str, *args: Any) -> None:
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, gateway: Gateway, tls: ssl.SSLContext | None = None) -> None:
        """With `tls` it speaks HTTPS, and has the paths of an Enterprise Server."""
        self.gateway, self.tls = gateway, tls
        self._connections: set[socket.socket] = set()
        super().__init__(("127.0.0.1", 0), Handler)

    def get_request(self) -> tuple[socket.socket, Any]:
        connection, address = super().get_request()
        if self.tls:
            connection = self.tls.wrap_socket(connection, server_side=True, do_handshake_on_connect=False)
        return connection, address

    def process_request(self, request: Any, client_address: Any) -> None:
        self._connections.add(request)
        super().process_request(request, client_address)

    def close_request(self, request: Any) -> None:
        self._connections.discard(request)
        super().close_request(request)

    def server_close(self) -> None:
        """Kept-alive connections end with the server."""
        super().server_close()
        for connection in list(self._connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError | ssl.SSLError):  # A client that hangs up is not news.
            super().handle_error(request, client_address)
