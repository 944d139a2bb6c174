"""A requests session that opens many parallel connections cheaply, and gives each reply a deadline."""

import http.client
import io
import socket
import ssl
from contextlib import suppress
from functools import cache
from typing import Any

import requests
from requests.adapters import HTTPAdapter

from ghb_core.base import certificates
from ghb_core.base.deadlines import Deadline
from ghb_core.base.errors import UsageError


class _DeadlineReader(io.RawIOBase):
    """Reads a socket until its timeout has passed in all. By itself a socket starts counting again at each byte."""

    def __init__(self, sock: socket.socket, file: io.IOBase) -> None:
        self._socket = sock
        self._file = file  # While this is open, closing the connection leaves the socket readable.
        self._timeout = sock.gettimeout() or 0
        self._deadline = Deadline(self._timeout)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while True:
            self._socket.settimeout(self._deadline.next_wait())
            try:
                with suppress(TimeoutError):
                    return self._socket.recv_into(buffer)
            finally:
                self._socket.settimeout(self._timeout)

    def close(self) -> None:
        self._file.close()
        super().close()


class _DeadlineResponse(http.client.HTTPResponse):
    def __init__(self, sock: socket.socket, *args: Any, **options: Any) -> None:
        super().__init__(sock, *args, **options)
        self.fp = io.BufferedReader(_DeadlineReader(sock, self.fp))


@cache
def _with_deadline(connection_class: type) -> type:
    return type(connection_class.__name__, (connection_class,), {"response_class": _DeadlineResponse})


@cache
def tls_context() -> ssl.SSLContext:
    """Made once. By default every parallel connection parses the authorities again."""
    try:
        return ssl.create_default_context(cafile=certificates.bundle())
    except ssl.SSLError as error:
        names = ", ".join(certificates.VARIABLES)
        raise UsageError(f"a trusted certificate is damaged ({error}); check the files named in {names}") from None


class _Adapter(HTTPAdapter):
    """Here a request's read timeout covers its whole reply, from the status line to the body's end."""

    def get_connection_with_tls_context(self, *args: Any, **options: Any) -> Any:
        pool: Any = super().get_connection_with_tls_context(*args, **options)
        pool.ConnectionCls = _with_deadline(type(pool).ConnectionCls)
        return pool

    def build_connection_pool_key_attributes(self, request: Any, verify: Any, cert: Any = None) -> Any:
        host, pool = super().build_connection_pool_key_attributes(request, verify, cert)
        if host["scheme"] != "https":
            return host, pool
        return host, {**pool, "ssl_context": tls_context()}

    def cert_verify(self, conn: Any, url: Any, verify: Any, cert: Any) -> None:
        """Do nothing: the shared context already requires a valid certificate and host name."""


def new_session(url: str, size: int) -> requests.Session:
    if url.startswith("https:"):
        tls_context()  # Make it before threads would race to.
    session = requests.Session()
    session.proxies = requests.utils.get_environ_proxies(url)
    session.trust_env = False  # Ignore .netrc, whose entry would replace the token.
    adapter = _Adapter(pool_maxsize=size)
    for scheme in ("http://", "https://"):
        session.mount(scheme, adapter)
    return session
