"""Apply an allowance to each connection, and keep a list of what was refused."""

import socket
from collections.abc import Callable, Sequence
from itertools import chain

from ghb_core.model.network import Address, Allowance, Zone, looks_private, pattern_for, unwrapped, zone_of
from ghb_core.model.record import RefusedHost

MAX_REFUSED = 20  # More are refused too, but not listed.


class HostRefusedError(Exception):
    pass


class Gate:
    def __init__(self, allowance: Allowance, on_reach: Callable[[str], None] = lambda host: None) -> None:
        self.allowance, self.on_reach = allowance, on_reach
        self.refused: dict[str, int] = {}  # Each host, with the first port that was asked for.

    def admit(self, host: str, port: int) -> list[str]:
        """The addresses to connect to, or none if the name does not resolve here. Raises HostRefusedError."""
        # A name that is not allowed is not looked up, since a lookup can carry data out too.
        closest = self.allowance.closest_zone(host, port)
        addresses = resolve(host) if closest else []
        if closest and zone(host, addresses) <= closest:
            return addresses
        if len(self.refused) < MAX_REFUSED:
            self.refused.setdefault(host, port)
        raise HostRefusedError(f"ghb's sandbox may not reach {host}:{port}; the owner can add it to `sandbox.hosts`")


def resolve(host: str, *, numeric_only: bool = False) -> list[str]:
    flags = socket.AI_NUMERICHOST if numeric_only else 0
    try:
        found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM, flags=flags)
    except (OSError, UnicodeError):
        return []
    return list(dict.fromkeys(str(address[0]) for *_, address in found))


def zone(host: str, addresses: Sequence[str]) -> Zone:
    """The closest zone among a name's addresses. A name that does not resolve here counts as public."""
    if host == "localhost" or host.endswith(".localhost"):
        return Zone.THIS_MACHINE
    own = _own_addresses() if addresses else set()
    return max((zone_of(unwrapped(address), own) for address in addresses), default=Zone.PUBLIC)


def _own_addresses() -> set[Address]:
    import psutil

    entries = chain.from_iterable(psutil.net_if_addrs().values())
    return {unwrapped(entry.address) for entry in entries if entry.family in (socket.AF_INET, socket.AF_INET6)}


def describe_refused(host: str, port: int, *, look_up: bool) -> RefusedHost:
    """Only a lookup shows that an ordinary name is private. Without `look_up`, the name alone is judged."""
    found = zone(host, resolve(host, numeric_only=not look_up))
    is_private = found != Zone.PUBLIC or (looks_private(host) and ":" not in host)
    return RefusedHost(host=host, private=is_private, allowed_by=pattern_for(host, port, found))
