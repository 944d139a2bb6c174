import time

import pytest
import requests
import responses
from ghb_core.base import files, hosts, paths
from ghb_core.base.errors import GhbError, Scope, UnavailableError
from ghb_core.github import pacing
from ghb_core.github.client import GitHub, RefusedError

API = "https://api.github.com"


@pytest.fixture
def slept(monkeypatch):
    """Sleeping only moves the clock."""
    naps, start = [], time.time()
    monkeypatch.setattr(time, "sleep", naps.append)
    monkeypatch.setattr(time, "time", lambda: start + sum(naps))
    return naps


@pytest.fixture
def server(home, slept):
    with responses.RequestsMock() as mock:
        yield mock


@pytest.mark.parametrize("failure", [{"status": 502}, {"body": "<html>"}, {"body": requests.ConnectionError()}])
def test_a_failed_read_is_retried_and_never_taken_for_an_empty_answer(server, failure):
    server.get(f"{API}/x", **failure)
    with pytest.raises(UnavailableError):
        GitHub("t").pages("/x")
    server.replace("GET", f"{API}/x", json=[1])
    assert GitHub("t").pages("/x") == [1]


def test_a_write_that_landed_unanswered_is_not_sent_again(server):
    route = server.post(f"{API}/x", status=502)
    assert GitHub("t").write("POST", "/x", {}, landed=lambda: {"id": 1}) == {"id": 1}
    assert route.call_count == 1


def test_a_redirected_write_keeps_its_method_body_and_token_despite_netrc(server, home):
    (home / ".netrc").write_text("machine api.github.com login a password b")
    server.post(f"{API}/old", status=301, headers={"Location": f"{API}/new"})
    expected = [
        responses.matchers.json_params_matcher({"a": 1}),
        responses.matchers.header_matcher({"Authorization": "Bearer t"}),
    ]
    server.post(f"{API}/new", json={"ok": True}, match=expected)
    assert GitHub("t").write("POST", "/old", {"a": 1}) == {"ok": True}


@pytest.mark.parametrize(
    "reply",
    [
        {"status": 302, "headers": {"Location": "https://other.invalid/x"}},
        {"json": [], "headers": {"Link": '<https://other.invalid/x>; rel="next"'}},
    ],
)
def test_the_token_never_follows_a_link_to_another_host(server, reply):
    server.get(f"{API}/x", **reply)
    with pytest.raises(GhbError, match="must not get the token"):
        GitHub("t").pages("/x")


def test_a_short_wait_is_slept_and_a_long_one_binds_the_next_process(server, slept):
    server.get(f"{API}/x", status=403, headers={"Retry-After": "7"}, json={})
    server.get(f"{API}/x", status=403, headers={"Retry-After": "600"}, json={})
    for _ in range(2):
        with pytest.raises(UnavailableError, match="rate limit"):
            GitHub("t").get("/x")
    assert sum(slept) == pytest.approx(7)
    assert len(server.calls) == 2


def test_any_other_403_is_a_permission_error(server):
    server.get(
        f"{API}/x", status=403, json={"message": "No"}, headers={"X-Accepted-GitHub-Permissions": "issues=write"}
    )
    with pytest.raises(RefusedError, match="issues=write"):
        GitHub("t").get("/x")


def test_the_81st_creation_in_a_minute_waits(server, slept):
    server.post(f"{API}/x", json={})
    for _ in range(81):
        GitHub("t").write("POST", "/x", {})
    assert sum(slept) == pytest.approx(60)


def test_partial_graphql_data_is_an_error(server):
    server.post(f"{API}/graphql", json={"data": {"a": None}, "errors": [{"type": "FORBIDDEN", "message": "No"}]})
    with pytest.raises(RefusedError):
        GitHub("t").graphql("{a}")


@pytest.mark.parametrize("damage", [{"etag": 5}, {"next": 5}, {"body": None}, {"body": {}}])
def test_a_cached_page_of_the_wrong_shape_counts_as_missing(server, damage):
    server.get(f"{API}/x", json=[1], headers={"ETag": '"a"'})
    GitHub("t").pages("/x")
    [cached] = paths.ETAGS.path.iterdir()
    files.write_json(cached, files.read_json(cached) | damage)
    assert GitHub("t").pages("/x") == [1]
    assert "If-None-Match" not in server.calls[-1].request.headers


def test_an_unwritable_cache_stops_no_read(server):
    server.get(f"{API}/x", json={"id": 1}, headers={"ETag": '"a"'})
    for place in (paths.ETAGS, paths.LASTING_REPLIES):
        files.write_text(place.path, "a file where the directory should be")
    assert GitHub("t").get("/x") == {"id": 1}
    assert GitHub("t").lasting("/x", "id") == {"id": 1}


@pytest.mark.parametrize("state", [{"core": "soon"}, {"secondary": None}, {"created": 5}, {"created": ["now"]}])
def test_a_throttle_file_with_wrong_types_counts_as_empty(server, state):
    server.post(f"{API}/x", json={"id": 1})
    github = GitHub("t")
    files.write_json(paths.THROTTLES.path / f"{github.account}.json", state)
    assert github.write("POST", "/x", {}) == {"id": 1}


@pytest.mark.parametrize(
    ("message", "headers", "remedy"),
    [
        ("Resource protected by organization SAML enforcement.", {}, "single sign-on"),
        ("No", {"X-GitHub-SSO": "required; url=https://github.com/orgs/o/sso?a=1"}, "at https://github.com/orgs/o/sso"),
        ("The `o` organization has an IP allow list enabled", {}, "this host's address"),
        ("The `o` organization has enabled OAuth App access restrictions", {}, "approve the token's app"),
        ("`o` forbids access via a personal access token (classic).", {}, "kind and lifetime"),
    ],
)
def test_an_organisations_policy_gets_its_own_remedy_and_concerns_the_repository(server, message, headers, remedy):
    server.get(f"{API}/x", status=403, json={"message": message}, headers=headers)
    server.post(f"{API}/graphql", json={"errors": [{"type": "FORBIDDEN", "message": message}]}, headers=headers)
    for ask in (lambda: GitHub("t").get("/x"), lambda: GitHub("t").graphql("{a}")):
        with pytest.raises(RefusedError, match=remedy) as refused:
            ask()
        assert "write access" not in str(refused.value)
        assert refused.value.scope == Scope.REPOSITORY


def test_each_request_uses_the_latest_token_that_the_file_held(server, home):
    server.get(f"{API}/x", json={})
    github = GitHub(lambda: hosts.token(home / "token"))
    for text in ("old", "", "new"):
        (home / "token").write_text(text)
        github.get("/x")
    assert [call.request.headers["Authorization"] for call in server.calls] == [
        "Bearer old",
        "Bearer old",
        "Bearer new",
    ]


def test_reads_of_one_endpoint_are_paced_across_clients_and_repositories(server, slept, monkeypatch):
    monkeypatch.setattr(pacing, "REST_POINTS", 4)
    monkeypatch.setattr(pacing, "TRIM_AT_BYTES", 40)
    for path in ("a/b/issues", "c/d/issues", "a/b/pulls"):
        server.get(f"{API}/repos/{path}", json=[])
    for minutes in range(3):
        for path in ("a/b/issues", "c/d/issues", "a/b/pulls") * 2:
            GitHub("t").get(f"/repos/{path}")
            assert sum(slept) == pytest.approx(60 * minutes)


def test_a_write_counts_for_five_reads(server, slept, monkeypatch):
    monkeypatch.setattr(pacing, "REST_POINTS", 9)
    server.patch(f"{API}/x", json={})
    for minutes in range(2):
        GitHub("t").write("PATCH", "/x", {})
        assert sum(slept) == pytest.approx(60 * minutes)
