"""Whether the token may read what `follow_up: [ci]` watches."""

from urllib.parse import quote

from ghb_core.base.errors import GhbError
from ghb_core.config.schema import Config
from ghb_core.github import checks
from ghb_core.github.checks import Source
from ghb_core.github.client import client, overlapped

from .findings import FAIL, NOTE, OK, WARN, Finding

_CHECK = "follow-up"


def check(config: Config, repos: list[str]) -> list[Finding]:
    return overlapped(_examine, [repo for repo in repos if "ci" in config.for_repo(repo).follow_up])


def _examine(repo: str) -> Finding:
    try:
        branch = client().get(f"/repos/{repo}")["default_branch"]
        commit = client().get(f"/repos/{repo}/git/ref/heads/{quote(branch)}")["object"]["sha"]
        refused = [source for source in Source if checks.read(source, repo, commit) is None]
    except GhbError as error:
        return Finding(WARN, _CHECK, f"its checks could not be read: {error}", repo)
    # GitHub offers a fine-grained token no permission for check runs, so that lack has no remedy but another token.
    missing = " and ".join(source.value for source in refused if source != Source.CHECK_RUNS)
    if missing:
        remedy = f"give the token read access to {missing}, or take `ci` out of `follow_up`"
        return Finding(FAIL, _CHECK, f"red checks would be missed; {remedy}", repo)
    if refused:
        return Finding(NOTE, _CHECK, "it sees Actions and commit statuses; other check runs need a classic token", repo)
    return Finding(OK, _CHECK, "the token may read its checks", repo)
