import pytest
from ghb_core.base.command import Done
from ghb_core.base.errors import Scope
from ghb_core.host import git_failures, lease_ref

HOOK = "pre-receive hook declined"
URL = "fatal: unable to access 'https://github.com/ann/app.git/': "


@pytest.mark.parametrize(
    ("reason", "said", "is_final"),
    [
        ("failure", "remote: fatal error in commit_refs", False),
        ("failure", "", False),
        ("Internal Server Error", "", False),
        ("cannot lock ref 'refs/heads/x': is at 1 but expected 2", "", False),
        ("Unable to determine if workflow can be created or updated due to timeout", "", False),
        ("words that nobody has seen yet", "", False),
        (HOOK, "remote: Internal Server Error", False),
        ("", f"remote: API rate limit exceeded\n{URL}The requested URL returned error: 403", False),
        ("push declined due to repository rule violations", "remote: error: GH013: Repository rule violations", True),
        ("protected branch hook declined", "remote: error: GH006: Protected branch update failed", True),
        (HOOK, "remote: error: GH009: Secrets detected!", True),
        (HOOK, "remote: error: GH001: Large files detected.", True),
        ("", "remote: fatal: pack exceeds maximum allowed size (2.00 GiB)", True),
        ("refusing to allow a Personal Access Token to create or update workflow `x`", "", True),
        ("permission denied", "", True),
        ("deny updating a hidden ref", "", True),
        ("directory file conflict", "", True),
        ("", f"remote: Write access to repository not granted.\n{URL}The requested URL returned error: 403", True),
    ],
)
def test_only_known_refusals_of_a_push_are_final(reason, said, is_final):
    out = f"!\tabc:refs/heads/x\t[remote rejected] ({reason})\n" if reason else ""
    assert lease_ref.is_refusal(Done(False, out, said)) == is_final


@pytest.mark.parametrize(
    ("said", "scope"),
    [
        (f"{URL}Could not resolve host: github.com", Scope.PASSING),
        (f"{URL}The requested URL returned error: 502", Scope.PASSING),
        (f"{URL}The requested URL returned error: 429", Scope.PASSING),
        ("error: RPC failed; curl 18\nfatal: early EOF\nfatal: fetch-pack: invalid index-pack output", Scope.PASSING),
        ("no answer in 60 seconds", Scope.PASSING),
        (f"{URL}The requested URL returned error: 403", Scope.REPOSITORY),
        ("error: RPC failed; HTTP 422 curl 22", Scope.REPOSITORY),
        ("fatal: repository 'https://github.com/ann/app.git/' not found", Scope.REPOSITORY),
        ("remote: aborting due to possible repository corruption on the remote side.\nearly EOF", Scope.REPOSITORY),
        ("error: cannot lock ref 'refs/heads/a/b': 'refs/heads/A' exists", Scope.REPOSITORY),
        ("fatal: write error: No space left on device\nfatal: early EOF", Scope.HOST),
        ("fatal: couldn't find remote ref refs/pull/2/head", Scope.ITEM),
    ],
)
def test_a_failed_fetch_has_a_scope(said, scope):
    assert git_failures.read_error("fetch", "ann/app", said).scope == scope
