"""Connect to a host that the gate has admitted: directly, or through the owner's own proxy."""

import socket
from base64 import b64encode
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import SplitResult, unquote, urlsplit
from urllib.request import getproxies_environment, proxy_bypass_environment  # type: ignore[attr-defined]

from ghb_core.base import log
from ghb_core.model import network

CONNECT_SECONDS = 30


class Route(NamedTuple):
    socket: socket.socket
    is_to_http_proxy: bool = False  # Such a proxy wants a plain request with its whole URL, and no tunnel.
    proxy_headers: Sequence[tuple[bytes, bytes]] = ()


def connect(host: str, port: int, addresses: Sequence[str], *, is_tunnel: bool) -> Route:
    """Raises OSError with a text that the sandbox may read, and so with nothing of the owner's proxy in it."""
    proxy = _owners_proxy(host, port, is_tunnel=is_tunnel)
    if not proxy:
        return Route(_connect_directly(host, port, addresses))
    if proxy.scheme not in ("http", "socks4", "socks4a", "socks5", "socks5h"):
        raise OSError("the owner's proxy must have an http:// or socks5:// address")
    try:
        return _connect_through(proxy, host, port, is_tunnel=is_tunnel)
    except Exception as error:
        log.detail(f"the proxy {proxy.hostname} did not connect to {host}:{port}: {error}")
        raise OSError(f"the owner's proxy did not connect to {host}") from None


def _owners_proxy(host: str, port: int, *, is_tunnel: bool) -> SplitResult | None:
    proxies = getproxies_environment()
    url = proxies.get("https" if is_tunnel else "http") or proxies.get("all")
    if not url or host in network.LOOPBACK_NAMES or proxy_bypass_environment(f"{host}:{port}", proxies):
        return None
    return urlsplit(url if "://" in url else f"http://{url}")


def _connect_directly(host: str, port: int, addresses: Sequence[str]) -> socket.socket:
    """Use the addresses that were judged. A second lookup could give others."""
    problem = "the name does not resolve"
    for address in addresses:
        try:
            connection = socket.create_connection((address, port), CONNECT_SECONDS)
        except OSError as error:
            problem = error.strerror or str(error)
            continue
        connection.settimeout(None)
        return connection
    raise OSError(f"{host}: {problem}")


def _connect_through(proxy: SplitResult, host: str, port: int, *, is_tunnel: bool) -> Route:
    from python_socks import ProxyType
    from python_socks.sync import Proxy

    user, password = unquote(proxy.username or ""), unquote(proxy.password or "")
    kind = ProxyType[proxy.scheme.rstrip("ah").upper()]
    address = proxy.hostname or "", proxy.port or (80 if kind == ProxyType.HTTP else 1080)
    if kind == ProxyType.HTTP and not is_tunnel:
        login = [(b"Proxy-Authorization", b"Basic " + b64encode(f"{user}:{password}".encode()))] if user else []
        route = Route(socket.create_connection(address, CONNECT_SECONDS), is_to_http_proxy=True, proxy_headers=login)
    else:
        tunnel = Proxy(kind, *address, username=user or None, password=password or None, rdns=True)
        route = Route(tunnel.connect(host, port, timeout=CONNECT_SECONDS))
    route.socket.settimeout(None)
    return route
