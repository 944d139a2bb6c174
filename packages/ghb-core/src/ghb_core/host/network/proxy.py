"""Serve one connection from a sandbox: as an HTTP proxy, or as a forwarded port."""

import re
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any
from urllib.parse import urlsplit

import h11

from ghb_core.host.network import upstream
from ghb_core.host.network.gate import Gate, HostRefusedError

CHUNK = 256 * 1024
REQUEST_SECONDS = 60  # For a client to say where it wants to go.
_HOP_HEADERS = (b"host", b"connection", b"keep-alive", b"proxy-connection", b"proxy-authorization", b"upgrade")


def forward(client: socket.socket, host: str, port: int) -> None:
    with socket.create_connection((host, port)) as server:
        _exchange(client, server, partial(_copy, client, server))


def serve(client: socket.socket, gate: Gate) -> None:
    parser = h11.Connection(h11.SERVER)
    client.settimeout(REQUEST_SECONDS)
    try:
        request = _next_event(parser, client)
        if not isinstance(request, h11.Request):
            return
        host, port = _destination(request)
        is_tunnel = request.method == b"CONNECT"
        route = upstream.connect(host, port, gate.admit(host, port), is_tunnel=is_tunnel)
    except (h11.ProtocolError, ValueError):
        _answer(client, "400 Bad Request", "ghb's proxy takes CONNECT, or a request for an http:// URL")
    except HostRefusedError as refusal:
        _answer(client, "403 Forbidden", str(refusal))
    except OSError as error:
        _answer(client, "502 Bad Gateway", f"ghb's proxy could not connect: {error}")
    else:
        gate.on_reach(host)
        _carry(request, parser, client, route)


def _carry(request: h11.Request, parser: h11.Connection, client: socket.socket, route: upstream.Route) -> None:
    client.settimeout(None)
    with route.socket as server:
        if request.method == b"CONNECT":
            client.sendall(b"HTTP/1.1 200 Connection established\r\n\r\n")
            server.sendall(parser.trailing_data[0])
            _exchange(client, server, partial(_copy, client, server))
        else:
            _exchange(client, server, partial(_pass_on_request, request, parser, client, route))


def _destination(request: h11.Request) -> tuple[str, int]:
    target = request.target.decode("ascii")
    url = urlsplit(f"//{target}" if request.method == b"CONNECT" else target)
    host = (url.hostname or "").removesuffix(".")
    if url.scheme not in ("", "http") or not re.fullmatch(r"[\w.-]{1,253}|[\da-f:.]{2,45}", host):
        raise ValueError(target)
    return host, url.port or 80


def _next_event(parser: h11.Connection, client: socket.socket) -> object:
    while (event := parser.next_event()) is h11.NEED_DATA:
        parser.receive_data(client.recv(CHUNK))
    return event


def _pass_on_request(
    request: h11.Request, parser: h11.Connection, client: socket.socket, route: upstream.Route
) -> None:
    """Send this one request, and no further one: the next on the connection could be for another host."""
    host, port = _destination(request)
    url = urlsplit(request.target.decode("ascii"))
    authority = (f"[{host}]" if ":" in host else host) + (f":{port}" if url.port else "")
    path = (url.path or "/") + (f"?{url.query}" if url.query else "")
    headers = [(name, value) for name, value in request.headers.raw_items() if name.lower() not in _HOP_HEADERS]
    # With both, the two ends could disagree on where the body stops, and so on whether another request follows.
    if any(name == b"transfer-encoding" for name, _ in request.headers):
        headers = [(name, value) for name, value in headers if name.lower() != b"content-length"]
    headers = [(b"Host", authority.encode()), *headers, (b"Connection", b"close"), *route.proxy_headers]
    target = f"http://{authority}{path}" if route.is_to_http_proxy else path

    writer = h11.Connection(h11.CLIENT)
    event: Any = h11.Request(method=request.method, target=target, headers=headers)
    with suppress(OSError, h11.ProtocolError):
        while isinstance(event, h11.Request | h11.Data | h11.EndOfMessage):
            route.socket.sendall(writer.send(event) or b"")
            if isinstance(event, h11.EndOfMessage):
                return
            event = _next_event(parser, client)
    # The request broke off, so the server must not wait for the rest.
    with suppress(OSError):
        route.socket.shutdown(socket.SHUT_WR)


def _exchange(client: socket.socket, server: socket.socket, send: Callable[[], None]) -> None:
    """Run `send`, which carries what the client says, while the server's answer is copied back."""
    for each in (client, server):
        each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    sender = threading.Thread(target=send, daemon=True)
    sender.start()
    _copy(server, client)
    sender.join()


def _copy(source: socket.socket, target: socket.socket) -> None:
    with suppress(OSError):
        while data := source.recv(CHUNK):
            target.sendall(data)
    with suppress(OSError):
        target.shutdown(socket.SHUT_WR)


def _answer(client: socket.socket, status: str, text: str) -> None:
    body = f"{text}\n".encode()
    head = f"HTTP/1.1 {status}\r\nContent-Type: text/plain\r\nContent-Length: {len(body)}\r\nConnection: close\r\n\r\n"
    client.sendall(head.encode() + body)
