"""A company's HTTP proxy, on loopback. It wants a password, and leads every name to a server of the test's own."""

import socket
import socketserver
import threading
from contextlib import suppress
from urllib.parse import urlsplit


class OwnersProxy(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, locate, login):
        """`locate` turns a host and a port into the loopback address that serves them."""
        super().__init__(("127.0.0.1", 0), _Handler)
        self.locate, self.login = locate, login
        self.requests = []  # Each request's host, and its Proxy-Authorization header.
        url = f"http://{login}@127.0.0.1:{self.server_address[1]}"
        self.variables = {"http_proxy": url, "https_proxy": url, "no_proxy": "127.0.0.1,localhost"}

    def __enter__(self):
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(socketserver.StreamRequestHandler):
    rbufsize = 0

    def handle(self):
        method, target, version = self.rfile.readline().decode().split()
        lines = list(iter(self.rfile.readline, b"\r\n"))
        headers = {name.lower(): value.strip() for name, _, value in (line.decode().partition(":") for line in lines)}
        url = urlsplit(f"//{target}" if method == "CONNECT" else target)
        self.server.requests.append((url.hostname, headers.get("proxy-authorization")))
        with socket.create_connection(self.server.locate(url.hostname, url.port or 80)) as server:
            if method == "CONNECT":
                self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            else:
                path = url._replace(scheme="", netloc="").geturl()
                server.sendall(f"{method} {path} {version}\r\n".encode() + b"".join(lines) + b"\r\n")
            threading.Thread(target=_copy, args=[self.request, server], daemon=True).start()
            _copy(server, self.request)


def _copy(source, target):
    with suppress(OSError):
        while data := source.recv(1 << 16):
            target.sendall(data)
        target.shutdown(socket.SHUT_WR)
