"""The sandbox's own network, and its one way out. Every listener here is the test's own."""

import shlex
import sys
import threading
from base64 import b64encode
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from harness import WORK
from owners_proxy import OwnersProxy
from sandboxed import BRANCH, observed, put

pytestmark = pytest.mark.scenario
PYTHON = Path(sys.executable).resolve()
# Prints the status of each URL. "direct:" goes past the proxy, and "tunnel:" uses CONNECT.
FETCH = """
import http.client, os, sys, urllib.parse
proxy = urllib.parse.urlsplit(os.environ["HTTPS_PROXY"]).netloc
for target in sys.argv[1:]:
    how, _, host = target.partition(":")
    try:
        connection = http.client.HTTPConnection(host if how == "direct" else proxy, timeout=20)
        if how == "tunnel":
            connection.set_tunnel(host)
        connection.request("GET", f"http://{host}/" if how == "plain" else "/")
        print(connection.getresponse().status)
    except OSError as error:
        print(403 if "403" in str(error) else "closed")
"""


class Hello(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.seen.append(self.headers["Host"])
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Hello) as listening:
        listening.seen = []
        threading.Thread(target=listening.serve_forever, daemon=True).start()
        yield listening
        listening.shutdown()


@pytest.fixture
def internet(world, server):
    """The owner's proxy, behind which every name leads to `server`. Names under .example resolve nowhere else."""
    world.sandbox()
    (world.agent_dir / "fetch.py").write_text(FETCH)
    with OwnersProxy(lambda host, port: server.server_address, "ann:dummy-proxy-password") as proxy:
        world.host.env |= proxy.variables
        yield proxy


def fetch(world, *targets):
    return shlex.join([str(PYTHON), str(world.agent_dir / "fetch.py"), *targets])


def reached(world, *targets, **tick):
    world.agent({"run": [["sh", "-c", f"{fetch(world, *targets)} > seen.txt"]]})
    world.tick(**tick)
    [branch] = [ref for ref in world.refs() if ref.startswith("refs/heads/feature/1-")]
    return world.show(branch, "seen.txt").split()


def test_this_machine_is_out_of_reach_even_with_every_public_host_allowed(world, server, internet):
    world.add_issue()
    world.configure(sandbox={"hosts": ["*"]})
    port = server.server_port
    targets = [f"direct:127.0.0.1:{port}", f"plain:127.0.0.1:{port}", f"tunnel:localhost:{port}", f"plain:127.1:{port}"]
    assert reached(world, *targets, "plain:any.example") == ["closed", "403", "403", "403", "200"]
    assert server.seen == ["any.example"]


def test_a_named_port_of_this_machine_is_forwarded(world, server, internet):
    world.add_issue()
    world.configure(sandbox={"hosts": [f"localhost:{server.server_port}"]})
    assert reached(world, f"direct:localhost:{server.server_port}") == ["200"]
    assert internet.requests == []


def test_an_agent_reaches_what_setup_did_and_what_the_owner_named_or_linked(world, internet):
    body = "See https://docs.example/a and `https://code.example`.\n\n> https://quoted.example"
    world.add_issue(body=body, comments=[{"author": "eve", "body": "https://eve.example"}])
    world.configure(setup=fetch(world, "tunnel:mirror.example:443"), sandbox={"hosts": ["*.corp.example"]})
    allowed = ["plain:mirror.example", "tunnel:docs.example:443", "plain:a.corp.example"]
    refused = ["plain:code.example", "tunnel:quoted.example:443", "plain:eve.example", "plain:db.internal"]

    assert reached(world, *allowed, *refused) == ["200"] * 3 + ["403"] * 4

    assert {host for host, _ in internet.requests} == {"mirror.example", "docs.example", "a.corp.example"}
    assert {login for _, login in internet.requests} == {"Basic " + b64encode(internet.login.encode()).decode()}
    comment = world.comments(1)[-1]
    assert 'sandbox: {hosts: ["code.example", "quoted.example", "eve.example"]}' in comment
    assert "db.internal" not in comment
    [status] = [row for row in world.run("ghb-status", "ann/app#1").records if row["state"] == "done"]
    assert "db.internal" in status["refused_hosts"]


def test_the_password_of_the_owners_proxy_stays_outside(world, internet):
    world.add_issue()
    world.agent({"run": [["sh", "-c", "cat /proc/*/environ /proc/*/cmdline | grep -ac 'proxy-pas[s]word' > seen.txt"]]})
    world.tick()
    assert world.show(BRANCH, "seen.txt") == "0\n"


def test_that_password_is_blanked_in_settings_too(world, internet):
    settings = [world.host.home / name for name in (".npmrc", ".claude/hooks/notify.sh")]
    for path in settings:
        put(path, f"https_proxy={internet.variables['https_proxy']}\n")
    world.sandbox(read=settings[:1])
    world.add_issue()
    assert observed(world, f"grep -ho 'ann:.*@' {settings[0]} {settings[1]}") == ["ann:redacted@"] * 2


def test_the_owners_java_options_stay_beside_the_proxys(world, internet):
    world.configure(env=["JAVA_TOOL_OPTIONS"])
    world.add_issue()
    options = observed(world, "echo $JAVA_TOOL_OPTIONS", env={"JAVA_TOOL_OPTIONS": "-Xmx2g"})
    assert options[:2] == ["-Xmx2g", "-Dhttp.proxyHost=127.0.0.1"]


def test_only_the_bases_setup_teaches_hosts_and_it_runs_for_a_branch_too(world, internet):
    world.add_issue(pull={"head": "topic", "files": {"a.txt": "a"}})
    setup = f"{fetch(world, 'plain:base.example')}; test ! -e a.txt || {fetch(world, 'plain:setup.example')}"
    world.configure(setup=setup, verify=fetch(world, "plain:verify.example"))
    world.tick()
    assert {host for host, _ in internet.requests} == {"base.example"}
    assert '["setup.example", "verify.example"]' in world.comments(1)[0]


def test_no_agent_can_write_the_caches_of_setup_on_the_base(world, internet):
    world.add_issue()
    world.configure(setup="test ! -e ~/.cache/planted")
    world.agent(WORK | {"run": [["sh", "-c", "touch ~/.cache/planted"]]})
    world.tick()
    n = world.add_issue()
    world.tick()
    assert "ai-complete" in world.labels(n)


@pytest.mark.parametrize(("hosts", "status"), [(None, "200"), (["llm.example"], "403")])
def test_a_custom_provider_reaches_every_public_host_unless_it_names_its_own(world, internet, hosts, status):
    world.install("aider")
    world.configure(providers={"aider": {"command": "aider", "hosts": hosts}})
    world.add_issue(labels=["aider"])
    assert reached(world, "plain:llm.example", "plain:other.example") == ["200", status]


def test_a_run_with_a_strangers_text_never_gets_every_host(world, internet):
    world.configure(sandbox={"hosts": ["*"]})
    world.add_issue(author="eve", labels=[], body="https://eve.example", comments=[{"body": "Fix this"}])
    request = {"kind": "comment", "id": world.api("GET", "issues/1/comments")[0]["id"]}
    record = {"repo": "ann/app", "number": 1, "provider": "claude", "request": request}
    world.agent({"run": [["sh", "-c", f"{fetch(world, 'plain:eve.example')} > seen.txt"]]})
    [done] = world.tick("--stdin", stdin=[record]).records
    assert world.show(done["workspace"]["branch"], "seen.txt") == "403\n"


def test_items_that_run_at_once_can_use_one_port(world, internet):
    world.seed(issues=[{"count": 2, "labels": ["claude"]}])
    meet = world.agent_dir / "listening"
    meet.mkdir()
    script = f"""
import os, socket, time
listener = socket.create_server(("127.0.0.1", 8123))
open("{meet}/{{n}}", "w")
while len(os.listdir("{meet}")) < 2:
    time.sleep(0.05)
open("bound.txt", "w")
"""
    world.agent({"run": [[str(PYTHON), "-c", script]]})
    world.tick()
    assert len(world.pulls()) == 2
