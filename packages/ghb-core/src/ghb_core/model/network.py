"""Which hosts a sandbox may reach. Both the name and the addresses that it resolves to are judged."""

from collections.abc import Collection, Sequence
from enum import IntEnum
from functools import cached_property
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from ghb_core.model.links import linked_hosts

Address = IPv4Address | IPv6Address

ANY_PUBLIC = "*"
LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")

_PRIVATE = ("10.0.0.0/8", "100.64.0.0/10", "172.16.0.0/12", "192.0.0.0/24", "192.168.0.0/16", "fc00::/7", "fec0::/10")
# Clouds hand out a machine's credentials at link-local addresses, and at these few others.
_METADATA = ("100.100.100.200", "168.63.129.16", "192.0.0.192", "fd00:ec2::254", "fd20:ce::254")
_NAT64 = "64:ff9b::/96"
_PRIVATE_ENDINGS = (".local", ".localhost", ".localdomain", ".internal", ".intranet", ".corp", ".lan", ".home", ".arpa")


class Zone(IntEnum):
    """How close to the owner an address is. Whoever may reach one zone may also reach those before it."""

    PUBLIC = 1
    PRIVATE = 2
    THIS_MACHINE = 3
    LINK_LOCAL = 4  # No sandbox ever reaches this one.


class Allowance:
    def __init__(
        self,
        named: Sequence[str] = (),
        *,
        learned: Collection[str] = (),
        trusted_texts: Sequence[str] = (),
        is_base_setup: bool = False,
    ) -> None:
        """`named` are patterns as in `sandbox.hosts`, and `learned` are the hosts that `setup` has reached."""
        self.named = [_split(pattern) for pattern in named]
        self.learned, self.trusted_texts, self.is_base_setup = learned, trusted_texts, is_base_setup

    @cached_property
    def _linked(self) -> set[str]:
        return {host for text in self.trusted_texts for host in linked_hosts(text)}

    def closest_zone(self, host: str, port: int) -> Zone | None:
        """The closest zone that this name may lead to. None means that it may not even be looked up."""
        if (host, port) in self.named or (host in LOOPBACK_NAMES and port in self.forwarded_ports()):
            return Zone.THIS_MACHINE
        patterns = [name for name, named_port in self.named if named_port in (None, port)]
        if self.is_base_setup or host in self.learned or any(_matches(name, host) for name in patterns):
            return Zone.PRIVATE
        return Zone.PUBLIC if ANY_PUBLIC in patterns or host in self._linked else None

    def forwarded_ports(self) -> dict[int, str]:
        """The ports of this machine that appear on the sandbox's own loopback, each with the name to connect to."""
        return {port: name for name, port in self.named if port and name in LOOPBACK_NAMES}


def _split(pattern: str) -> tuple[str, int | None]:
    name, colon, port = pattern.lower().rpartition(":")
    if colon and port.isdigit():
        return name.strip("[]"), int(port)
    return pattern.lower().strip("[]"), None


def _matches(pattern: str, host: str) -> bool:
    return host.endswith(pattern[1:]) if pattern.startswith("*.") else host == pattern


def unwrapped(text: str) -> Address:
    """An address, or the IPv4 address that it only carries."""
    address = ip_address(text.partition("%")[0])
    if isinstance(address, IPv4Address):
        return address
    if address in ip_network(_NAT64):
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour or address


def zone_of(address: Address, own: Collection[Address]) -> Zone:
    """`own` are the addresses of this machine's interfaces."""
    if address.is_link_local or address.is_multicast or str(address) in _METADATA:
        return Zone.LINK_LOCAL
    if address.is_loopback or address.is_unspecified or address in ip_network("0.0.0.0/8") or address in own:
        return Zone.THIS_MACHINE
    is_private = address.is_reserved or any(address in ip_network(network) for network in _PRIVATE)
    return Zone.PRIVATE if is_private else Zone.PUBLIC


def looks_private(host: str) -> bool:
    """Whether a name is one that only a private network can know."""
    return "." not in host or host.endswith(_PRIVATE_ENDINGS)


def pattern_for(host: str, port: int, zone: Zone) -> str | None:
    """The entry of `sandbox.hosts` that would allow a host in this zone, if any can."""
    name = f"[{host}]" if ":" in host else host
    if zone == Zone.LINK_LOCAL:
        return None
    return f"{name}:{port}" if zone == Zone.THIS_MACHINE else name
