"""An Enterprise Server behind a private certificate authority, reached as a user's installation reaches it."""

import os
import shutil
import subprocess

import pytest
from ghb_core.base import certificates
from ghb_core.github import transport
from ghb_core.github.client import GitHub
from harness import REPO

pytestmark = pytest.mark.skipif(not shutil.which("openssl"), reason="openssl makes the certificates")


@pytest.fixture
def authority(world, tmp_path):
    """The authority's file, alone in its directory. The host has GH_HOST, and no GITHUB_API_URL."""
    authority = tmp_path / "authorities/company.crt"
    authority.parent.mkdir()
    request = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
    own = ["-subj", "/CN=company", "-keyout", "ca.key", "-out", authority, "-addext", "keyUsage=keyCertSign"]
    server = [
        "-subj",
        "/CN=github",
        "-keyout",
        "server.key",
        "-out",
        "server.pem",
        "-CA",
        authority,
        "-CAkey",
        "ca.key",
    ]
    server += ["-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=critical,CA:FALSE"]
    for arguments in (own, server):
        subprocess.run([*request, *arguments], cwd=tmp_path, check=True, capture_output=True)
    env = world.host.env
    env["GH_HOST"] = world.github.serve_tls(tmp_path / "server.pem", tmp_path / "server.key")
    env["GH_ENTERPRISE_TOKEN"] = env.pop("GH_TOKEN")
    del env["GITHUB_API_URL"]
    return authority


def test_an_issue_becomes_a_pull_request_over_tls_from_a_clone(world, authority):
    clone = world.host.home / "app"
    world.run("git", "init", "-q", clone)
    world.run("git", "remote", "add", "origin", f"https://{world.host.env['GH_HOST']}/{REPO}.git", cwd=clone)
    world.configure(repos=None)
    n = world.add_issue()

    world.tick(cwd=clone, env={"SSL_CERT_FILE": authority})

    assert world.labels(n) == {"claude", "ai-complete"}
    assert len(world.pulls()) == 1
    world.tick(cwd=clone, env={"SSL_CERT_FILE": authority})
    world.github.reset_log()
    world.tick(cwd=clone, env={"SSL_CERT_FILE": authority})
    assert {(entry["status"], entry["cost"]) for entry in world.github.log()} == {(304, 0)}


def test_a_directory_of_authorities_serves_the_api_and_git(world, authority):
    world.add_issue()
    env = {"REQUESTS_CA_BUNDLE": authority.parent}
    found = world.run("ghb-discover", env=env).records
    [claimed] = world.run("ghb-claim", stdin=[found[0] | {"provider": "claude"}], env=env).records
    assert claimed["claim"]
    assert world.leases()


def test_an_unknown_authority_is_named_as_the_cause_and_gets_no_token(world, authority):
    result = world.run("ghb-discover", env={"SSL_CERT_FILE": authority.with_name("typo.crt")}, check=1)
    assert "is not trusted" in result.stderr
    assert "typo.crt" in result.stderr
    assert world.github.log() == []


def test_the_systems_authorities_are_trusted_with_no_setting(world, authority, monkeypatch):
    monkeypatch.setattr(os, "environ", world.host.env)
    monkeypatch.setattr(certificates, "SYSTEM_BUNDLES", (str(authority),))
    transport.tls_context.cache_clear()
    try:
        assert GitHub("t-ann").get("/user")["login"] == "ann"
    finally:
        transport.tls_context.cache_clear()
