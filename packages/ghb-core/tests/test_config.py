import os

import pytest
from ghb_core.base import hosts
from ghb_core.base.errors import UsageError
from ghb_core.config.loading import load_config


def load(home, data):
    path = home / "config.yml"
    path.write_bytes(data if isinstance(data, bytes) else data.encode())
    os.environ["GHB_CONFIG"] = str(path)
    return load_config()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_as_people_save_and_type_it(home, encoding):
    typed = 'repos: https://github.com/ann/app.git/\r\ntrusted: ["@Ann", no, 007]\r\nlease: 1h 30 min\r\nenv:\r\n'
    found = load(home, typed.encode(encoding))
    assert (found.repo_names(), found.trusted, found.lease, found.env) == (["ann/app"], ["ann", "no", "007"], 5400, [])


@pytest.mark.parametrize(
    "typed",
    ["ann/a.b", "git@github.com:ann/a.b.git", "github.com/ann/a.b", "ssh://git@github.com:22/ann/a.b", "work:ann/a.b"],
)
def test_repository_spellings(home, typed):
    assert hosts.repo_name(typed) == "ann/a.b"


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("jobs: 2\ntimout: 2h", r"config.yml, line 2: unknown key 'timout'.*'timeout'"),
        ("lease: 15", "line 1: lease: expected a duration"),
        ("jobs: 1\njobs: 2", "line 2: 'jobs' is given twice"),
        ("jobs: 1\ntrusted: @Ann", "line 2: .*drop the @"),
        ("repos:\n\t- a/b", "line 2: .*spaces"),
        ("repos: [{name: a/b, jobs: 2}]", "unknown key 'jobs'"),
        ("repos: [https://gitlab.com/a/b]", "set GH_HOST"),
        (f"token_file: ghp_{'a' * 36}", "line 1: token_file: this is the token itself; put it in a file[^_]*$"),
        ("sandbox: none", "line 1: .*any of mode, read, write"),
        ("env: [GH_TOKEN]", "never given to an agent"),
        ("providers: {cluade: {model: x}}", "give it a `command`"),
    ],
)
def test_a_mistake_names_its_line(home, typed, message):
    with pytest.raises(UsageError, match=message):
        load(home, typed)


def test_a_repository_overrides_only_what_it_names(home):
    found = load(
        home, "sandbox: {mode: none}\nattempts: 5\nrepos: [a/b, {name: a/C, attempts: 1, sandbox: {read: /x}}]"
    )
    assert (found.for_repo("a/b").attempts, found.for_repo("a/c").attempts) == (5, 1)
    assert found.for_repo("a/c").sandbox.mode == "none"


def test_github_coms_token_does_not_go_to_an_enterprise_host(home):
    os.environ |= {"GH_HOST": "git.example.invalid", "GH_TOKEN": "cloud"}
    with pytest.raises(UsageError, match="GH_ENTERPRISE_TOKEN"):
        hosts.token.__wrapped__(None)


@pytest.mark.parametrize(
    ("gh_repo", "api"),
    [
        ("ann/app", "https://api.github.com"),
        ("ann/app ann/site", "https://api.github.com"),
        ("ann/app\nann/site", "https://api.github.com"),
        ("ann/app/", "https://api.github.com"),
        ("git@github.com:ann/app git@github.com:ann/site", "https://api.github.com"),
        ("https://github.com/ann/app", "https://api.github.com"),
        ("www.github.com/ann/app", "https://api.github.com"),
        (" Git.example.invalid/ann/app", "https://git.example.invalid/api/v3"),
        ("git.example.invalid:8443/ann/app", "https://git.example.invalid:8443/api/v3"),
        ("git.example.invalid/ann/app git.example.invalid/ann/site", "https://git.example.invalid/api/v3"),
    ],
)
def test_the_token_goes_only_to_a_host_that_gh_repo_names(home, gh_repo, api):
    os.environ["GH_REPO"] = gh_repo
    assert hosts.api_url() == api
    assert load_config().repo_names()[0] == "ann/app"


@pytest.mark.parametrize("other", ["ann/site", "other.example.invalid/ann/site"])
def test_repositories_on_two_hosts_are_refused(home, other):
    os.environ["GH_REPO"] = f"git.example.invalid/ann/app {other}"
    with pytest.raises(UsageError, match="set GH_HOST"):
        load_config().repo_names()
