"""The simulator as a context manager."""

import ssl
import tempfile
import threading
from pathlib import Path
from typing import Self

from .client import Client
from .gateway import Gateway
from .server import Server
from .web import Request, Response


class Simulator(Client):
    """Serves from threads of this process between `with` and its end, then removes all of its state."""

    def __init__(self) -> None:
        super().__init__("")

    def __enter__(self) -> Self:
        self._directory = tempfile.TemporaryDirectory(prefix="local-github-", ignore_cleanup_errors=True)
        self._servers: list[Server] = []
        self._server = self._serve(Server(Gateway(Path(self._directory.name))))
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        return self

    def _serve(self, server: Server) -> Server:
        self._servers.append(server)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        return server

    def serve_tls(self, certificate: Path, key: Path) -> str:
        """Serve the same state as an Enterprise Server too, on a port of its own. Returns what GH_HOST would hold."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate, key)
        return f"127.0.0.1:{self._serve(Server(self._server.gateway, context)).server_port}"

    @property
    def gaps(self) -> list[str]:
        return self._server.gateway.gaps

    def record(self) -> list[tuple[Request, Response]]:
        """A list that every later API request joins, with its reply, unless a fault struck it."""
        self._server.gateway.exchanges = []
        return self._server.gateway.exchanges

    def __exit__(self, *_: object) -> None:
        for server in self._servers:
            server.shutdown()
            server.server_close()
        self._directory.cleanup()
