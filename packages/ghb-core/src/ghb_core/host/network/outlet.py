"""A sandbox's one way out: ports on its own loopback, which this process serves from outside."""

import selectors
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple, cast

from ghb_core.host.network.gate import Gate

PROXY_PORT = 61080  # Above the range from which Linux picks free ports.
MAX_CONNECTIONS = 256  # At once. More wait for their turn.


class Outlet(NamedTuple):
    """What a sandbox needs in order to use the way out."""

    launcher: list[str]  # Goes before the command.
    shown: list[Path]  # The files that the launcher needs.
    env: dict[str, str]
    descriptor: int  # The sandbox must inherit it.

    def added_to(self, variables: dict[str, str]) -> dict[str, str]:
        """Java's one variable may hold options of the owner's too. Of two values for one option, the last counts."""
        java = [each["JAVA_TOOL_OPTIONS"] for each in (variables, self.env) if "JAVA_TOOL_OPTIONS" in each]
        return variables | self.env | {"JAVA_TOOL_OPTIONS": " ".join(java)}


@contextmanager
def opened(gate: Gate) -> Iterator[Outlet]:
    """Serve one sandbox until the block ends."""
    outside, inside = socket.socketpair()
    stop_receiver, stop_sender = socket.socketpair()
    threading.Thread(target=_accept, args=[outside, stop_receiver, gate], daemon=True).start()
    python = Path(sys.executable).resolve()
    source = Path(__file__).with_name("launcher.py").read_text(encoding="utf-8")
    ports = ",".join(map(str, sorted({PROXY_PORT, *gate.allowance.forwarded_ports()})))
    launcher = [str(python), "-IS", "-c", source, str(inside.fileno()), ports]
    libraries = {Path(sys.base_prefix, name) for name in ("lib", sys.platlibdir)}
    shown = [python, *libraries, *(path.resolve() for path in libraries)]
    with inside, stop_sender:
        yield Outlet(launcher, list(filter(Path.exists, shown)), _proxy_variables(), inside.fileno())


def _proxy_variables() -> dict[str, str]:
    url, direct = f"http://127.0.0.1:{PROXY_PORT}", "localhost,127.0.0.1,::1"
    common = {"HTTP_PROXY": url, "HTTPS_PROXY": url, "ALL_PROXY": url, "NO_PROXY": direct}
    java = [f"-D{scheme}.proxyHost=127.0.0.1 -D{scheme}.proxyPort={PROXY_PORT}" for scheme in ("http", "https")]
    return {
        **common,
        **{name.lower(): value for name, value in common.items()},
        # These win over a proxy in the tool's own settings, which the sandbox could not reach.
        **dict.fromkeys(("PIP_PROXY", "npm_config_proxy", "npm_config_https_proxy", "CARGO_HTTP_PROXY"), url),
        **dict.fromkeys(("YARN_HTTP_PROXY", "YARN_HTTPS_PROXY"), url),
        "NODE_USE_ENV_PROXY": "1",
        # The last property is for Maven from 3.9 on, which otherwise ignores the others.
        "JAVA_TOOL_OPTIONS": " ".join([*java, "-Daether.connector.http.useSystemProperties=true"]),
    }


def _accept(channel: socket.socket, stop: socket.socket, gate: Gate) -> None:
    """Take the listeners that the launcher sends, and give each connection to them a thread."""
    room = threading.BoundedSemaphore(MAX_CONNECTIONS)
    with ExitStack() as sockets, selectors.DefaultSelector() as selector:
        for each in (channel, stop):
            selector.register(sockets.enter_context(each), selectors.EVENT_READ)
        while True:
            ready = cast(socket.socket, selector.select()[0][0].fileobj)
            if ready is stop:
                return
            if ready is not channel:
                room.acquire()
                threading.Thread(target=_serve, args=[ready.accept()[0], gate, room], daemon=True).start()
                continue
            message, descriptors, _, _ = socket.recv_fds(channel, 1, 1)
            for descriptor in descriptors:
                selector.register(sockets.enter_context(socket.socket(fileno=descriptor)), selectors.EVENT_READ)
            if not message:
                selector.unregister(channel)


def _serve(client: socket.socket, gate: Gate, room: threading.BoundedSemaphore) -> None:
    from ghb_core.host.network import proxy  # It takes 30 ms, which would delay every agent's start.

    try:
        with client, suppress(OSError):  # Either side may hang up at any time.
            port = client.getsockname()[1]
            if port == PROXY_PORT:
                proxy.serve(client, gate)
            else:
                proxy.forward(client, gate.allowance.forwarded_ports()[port], port)
    finally:
        room.release()
