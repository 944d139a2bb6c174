"""Which hosts a sandbox may reach. No connection is made here, except to the test's own listeners."""

import socket
import threading
from contextlib import suppress

import pytest
from ghb_core.host.network import proxy
from ghb_core.host.network.gate import Gate
from ghb_core.model.links import linked_hosts
from ghb_core.model.network import Allowance, Zone, unwrapped, zone_of

OWN = {unwrapped("192.168.1.5"), unwrapped("2001:db8::5")}


@pytest.mark.parametrize(
    ("zone", "addresses"),
    [
        (Zone.PUBLIC, "203.0.113.9 198.18.0.7 2001:db8::9 ::ffff:203.0.113.9 64:ff9b::cb00:7109"),
        (Zone.PRIVATE, "10.0.0.1 172.31.0.1 192.168.1.6 100.64.0.1 fd12::1 ::ffff:10.0.0.1 255.255.255.255"),
        (
            Zone.THIS_MACHINE,
            "127.0.0.1 127.9.9.9 0.0.0.0 :: ::1 ::ffff:127.0.0.1 2002:7f00:1:: 192.168.1.5 2001:db8::5",
        ),
        (Zone.LINK_LOCAL, "169.254.169.254 fe80::1%eth0 64:ff9b::a9fe:a9fe fd00:ec2::254 100.100.100.200 224.0.0.1"),
    ],
)
def test_zones(zone, addresses):
    assert {text: zone_of(unwrapped(text), OWN) for text in addresses.split()} == dict.fromkeys(addresses.split(), zone)


@pytest.mark.parametrize(
    ("allowance", "host", "port", "zone"),
    [
        (Allowance(), "a.example", 443, None),
        (Allowance(is_base_setup=True), "a.example", 443, Zone.PRIVATE),
        (Allowance(learned=["a.example"]), "a.example", 443, Zone.PRIVATE),
        (Allowance(learned=["a.example"]), "b.a.example", 443, None),
        (Allowance(trusted_texts=["https://a.example"]), "a.example", 443, Zone.PUBLIC),
        (Allowance(["*"]), "a.example", 22, Zone.PUBLIC),
        (Allowance(["a.example"]), "a.example", 22, Zone.PRIVATE),
        (Allowance(["*.a.example"]), "c.b.a.example", 443, Zone.PRIVATE),
        (Allowance(["*.a.example"]), "nota.example", 443, None),
        (Allowance(["*.a.example"]), "a.example", 443, None),
        (Allowance(["a.example:8080"]), "a.example", 8080, Zone.THIS_MACHINE),
        (Allowance(["a.example:8080"]), "a.example", 22, None),
        (Allowance(["localhost:5432"]), "127.0.0.1", 5432, Zone.THIS_MACHINE),
        (Allowance(["localhost:5432"]), "localhost", 22, None),
        (Allowance(["[fd12::1]"]), "fd12::1", 443, Zone.PRIVATE),
    ],
)
def test_how_close_a_name_may_lead(allowance, host, port, zone):
    assert allowance.closest_zone(host, port) == zone


@pytest.mark.parametrize(
    ("text", "hosts"),
    [
        (
            "See https://A.example/x, [this](http://b.example:8080) and www.c.example.",
            "a.example b.example www.c.example",
        ),
        (
            "<https://a.example>, **https://b.example** and [c][1]\n\n[1]: https://c.example",
            "a.example b.example c.example",
        ),
        ("https://a.example@b.example/ https://bücher.example", "b.example xn--bcher-kva.example"),
        ("`https://a.example`\n\n    https://b.example\n\n```\nhttps://c.example\n```", ""),
        ("> https://a.example\nhttps://b.example\n\n- > https://c.example", ""),
        (
            "<blockquote>\n\nhttps://a.example\n\n</blockquote>\n\n<code>https://b.example</code> https://c.example",
            "c.example",
        ),
    ],
)
def test_linked_hosts(text, hosts):
    assert linked_hosts(text) == set(hosts.split())


def through_proxy(request, listener):
    """The proxy's answer to these bytes, when it may reach only the listener."""
    gate = Gate(Allowance([f"127.0.0.1:{listener.getsockname()[1]}"]))
    with socket.create_server(("127.0.0.1", 0)) as door, socket.create_connection(door.getsockname()) as client:
        client.sendall(request)
        client.shutdown(socket.SHUT_WR)
        with door.accept()[0] as served:
            proxy.serve(served, gate)
        return client.recv(1000)


def test_only_one_request_of_a_connection_is_passed_on(home):
    heard = []

    def answer(listener):
        with listener.accept()[0] as connection:
            connection.settimeout(0.3)
            with suppress(TimeoutError):
                heard.extend(iter(lambda: connection.recv(1000), b""))
            connection.sendall(b"HTTP/1.1 200 OK\r\n\r\n")

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=answer, args=[listener]).start()
        authority = f"127.0.0.1:{listener.getsockname()[1]}"
        first = f"POST http://{authority}/a?b HTTP/1.1\r\nHost: other.example\r\nContent-Length: 2\r\n\r\nhi"
        assert b" 200 " in through_proxy(f"{first}GET http://other.example/ HTTP/1.1\r\n\r\n".encode(), listener)
    sent = f"POST /a?b HTTP/1.1\r\nHost: {authority}\r\nContent-Length: 2\r\nConnection: close\r\n\r\nhi"
    assert b"".join(heard).decode() == sent


@pytest.mark.parametrize("line", ["\x16\x03", "GET / HTTP/1.1", "GET ftp://a/ HTTP/1.1", "CONNECT a`b:443 HTTP/1.1"])
def test_a_malformed_request_is_answered(home, line):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        assert through_proxy(f"{line}\r\nHost: a\r\n\r\n".encode(), listener).startswith(b"HTTP/1.1 400")
