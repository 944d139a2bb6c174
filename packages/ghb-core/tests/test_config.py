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
        ("sandbox: none", "line 1: .*any of hosts, mode, read, write"),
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
        hosts.token(None)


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


@pytest.mark.parametrize(
    ("typed", "key", "meant"),
    [
        ("follow_up: ci, reviews", "follow_up", ["ci", "reviews"]),
        ("follow_up:\n- ci,reviews,\n- conflicts", "follow_up", ["ci", "reviews", "conflicts"]),
        ("trusted: Ann, @bob", "trusted", ["ann", "bob"]),
        ("env: CC, CXX", "env", ["CC", "CXX"]),
        ("---\njobs: 2\n---\n# The end.\n", "jobs", 2),
        ("---\n---\njobs: 2\n...\n", "jobs", 2),
        ("jobs:\u00a02\nlease: 1m", "jobs", 2),
        ("jobs\u00a0: 2", "jobs", 2),
        ("trusted:\u00a0\n\u00a0\u00a0-\u00a0ann", "trusted", ["ann"]),
        ("min_free_space: 2\u202fKB", "min_free_space", 2048),
        ("verify:\u00a0grep 'a\u00a0b'", "verify", "grep 'a\u00a0b'"),
        ("verify: |\n  grep 'a:\u00a0b'", "verify", "grep 'a:\u00a0b'"),
        ("setup: npm\u00a0ci", "setup", "npm ci"),
        ("hours: 22:30 to 24:00", "hours", (1350, 0)),
        ("<<: [{jobs: 2}, {jobs: 3}]", "jobs", 2),
    ],
)
def test_a_value_is_what_was_meant(home, typed, key, meant):
    assert getattr(load(home, typed), key) == meant


def test_repositories_may_be_separated_by_commas(home):
    assert load(home, "repos: ann/app, ann/site").repo_names() == ["ann/app", "ann/site"]


def test_a_merge_brings_the_keys_that_a_mapping_lacks(home):
    typed = """repos:
      - &first {name: a/a, attempts: 1, verify: make}
      - &second {attempts: 2, <<: *first, name: a/b}
      - {<<: *second, name: a/c}
    """
    found = load(home, typed)
    assert [(each.name, each.attempts, each.verify) for each in found.repos] == [
        ("a/a", 1, "make"),
        ("a/b", 2, "make"),
        ("a/c", 2, "make"),
    ]


@pytest.mark.parametrize("key", ["args", "command"])
@pytest.mark.parametrize("length", [500, 5000])
def test_a_command_line_may_be_one_long_string(home, key, length):
    found = load(home, f"providers:\n  claude:\n    {key}: run '{'x' * length} y'")
    assert getattr(found.provider("claude"), key) == ["run", "x" * length + " y"]


def bomb(pattern):
    """Forty lines, each of which repeats the one before it twice."""
    lines = [f"k{n}: &a{n} " + pattern.replace("@", f"*a{n - 1}") for n in range(1, 40)]
    return "\n".join(["k0: &a0 {x: y}", *lines])


REFUSED = {
    "nested lists": ("jobs: 1\nrepos: " + "[" * 5000, "line 2: .*nested over 20 deep"),
    "nested mappings": ("jobs: 1\nrepos: " + "{a: " * 5000, "line 2: .*nested over 20 deep"),
    "nested dashes": ("repos:\n" + "- " * 5000, "line 2: .*nested over 20 deep"),
    "huge size": (f"min_free_space: {'9' * 400}GB", "line 1: min_free_space: .*at most"),
    "huge duration": (f"lease: {'9' * 400}s", "line 1: lease: .*at most 365d"),
    "huge number": (f"jobs: {'9' * 5000}", r"line 1: jobs: .* not '9{80}\.\.\.'$"),
    "huge path": (f"sandbox: {{read: {'x' * 500}}}", "line 1: read: .*too long"),
    "many aliases": ("repos:\n- &a a/b\n" + "- *a\n" * 3000, "line 1003: aliases repeat too much"),
    "alias bomb": (bomb("[@, @]"), r"line \d+: aliases repeat too much"),
    "merge bomb": (bomb("{<<: [@, @]}"), r"line \d+: aliases repeat too much"),
    "alias loop": ("sandbox: &a\n  <<: *a", r"line 2: \*a stands inside"),
    "merge of a word": ("sandbox:\n  <<: defaults", "line 2: `<<` merges"),
    "two documents": ("---\njobs: 1\n---\nlease: 1m", "line 3: this `---` starts a second document"),
    "leading !": ("verify: ! grep TODO", "line 1: .*put the value in quotes"),
    "Markdown's fence": ("```yaml\njobs: 1\n```", "line 1: .*remove Markdown's"),
    "leading *": ("verify: *.sh", "line 1: .*in quotes"),
    "NUL": (r'verify: "tr \0 x"', "line 1: verify: .*NUL"),
    "open quote": ("providers: {claude: {args: --say it's}}", "line 1: args: a quote is not closed"),
    "a full name": ("trusted: Ann Smith", "line 1: trusted: expected a GitHub login.*in a list"),
    "a later item": ("follow_up:\n- ci\n- review", "line 3: follow_up: .* not 'review'$"),
    "paths with commas": ("sandbox:\n  read: ~/a, ~/b", "line 2: read: several paths go in brackets"),
    "invisible character": ("jobs\u200b: 2", r"unknown key 'jobs\\u200b'; the nearest valid one is 'jobs'"),
    "no key is near": ("base: main", "unknown key 'base'; the keys here are attempts, "),
    "a host's key": ("repos: [{name: a/b, limit_backoff: 1h}]", "'limit_backoff' here; it belongs at the top level$"),
    "a provider's key": (
        "model: opus",
        "'model' here; it belongs under a provider's name in the top-level `providers`$",
    ),
    "a host's provider key": ("repos: [{name: a/b, providers: {claude: {args: x}}}]", "top-level `providers`$"),
    "a repository's provider": ("repos: [{name: a/b, providers: {model: x}}]", "holds claude, codex or cursor"),
    "a bare colon": ("priority: [priority: high]", "priority: put a label with a colon in quotes"),
    "a label twice": ("priority: [P0, [p0, now]]", "'p0' is given twice"),
    "no provider's name": ("providers: {model: opus}", "'model' belongs under a provider's name"),
    "a provider": ("claude: {model: opus}", "'claude' here; it belongs under `providers`"),
    "a key of two places": ("mode: none", "it belongs under `sandbox`, or under `recommend`$"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_a_refusal_names_the_true_cause(home, case):
    typed, message = REFUSED[case]
    with pytest.raises(UsageError, match=message):
        load(home, typed)
