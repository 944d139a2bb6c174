"""GitHub: the token, and each repository's permissions, labels and lease refs."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import date
from typing import Any

from ghb_core.base import clock, ids
from ghb_core.base.errors import GhbError, LeaseLostError
from ghb_core.config.schema import Config
from ghb_core.github import labelling, queries, trust
from ghb_core.github.client import RefusedError, client, overlapped
from ghb_core.host.lease_ref import LeaseRef, PushRefusedError
from ghb_core.host.store import Store
from ghb_core.model import labels
from ghb_core.model.terms import LeaseState, Terms

from . import setups
from .findings import FAIL, NOTE, OK, WARN, Finding, failure

WARNING_DAYS = 7


def check(config: Config, repos: list[str], *, fix: bool, dry_run: bool, has_git: bool) -> list[Finding]:
    try:
        user = client().request("GET", "/user")
    except GhbError as error:
        return [failure("token", error)]

    def examine(repo: str) -> list[Finding]:
        own = config.for_repo(repo)
        found = [_access(own, repo, user.body["login"])]
        if found[0].status == OK:
            found.append(_labels(own, repo, fix=fix, dry_run=dry_run))
            skipped = Finding(NOTE, "lease", "not tried: it takes a push", repo)
            found.append(_lease(own, repo) if has_git and not dry_run else skipped)
            found.append(setups.check(own, repo, may_fetch=has_git and not dry_run))
        return found

    findings = list(token(user.body["login"], user.headers))
    for found in overlapped(examine, repos):
        findings += found
    return findings


def token(login: str, headers: Mapping[str, Any]) -> Iterator[Finding]:
    """Check the token's scopes and expiry. GitHub lists scopes only for a classic token.

    An App's user token gets an empty list. So does a classic one without scopes, which the check of its lease finds.
    """
    scopes = set(headers.get("x-oauth-scopes", "").replace(",", " ").split())
    if scopes and not scopes & {"repo", "public_repo"}:
        yield Finding(
            FAIL, "token", f"{login}'s token lacks the `repo` scope; add it, or run `gh auth refresh -s repo`"
        )
        return
    yield Finding(OK, "token", f"GitHub knows it as {login}")
    if scopes and "workflow" not in scopes:
        yield Finding(NOTE, "token", "without the `workflow` scope, a change to .github/workflows parks its item")
    with suppress(ValueError):
        ends = date.fromisoformat(headers.get("github-authentication-token-expiration", "")[:10])
        if (ends - clock.now().date()).days <= WARNING_DAYS:
            yield Finding(WARN, "token", f"it expires on {ends}; make a new one, then run `ghb-doctor --crontab`")


def _access(config: Config, repo: str, login: str) -> Finding:
    try:
        facts = client().get(f"/repos/{repo}")
        trust.pinned_ids(client(), config.trusted)
    except GhbError as error:
        is_missing = isinstance(error, RefusedError) and error.status == 404
        return failure("repository", queries.missing_repository(repo) if is_missing else error, repo)
    if facts["archived"]:
        return Finding(FAIL, "repository", "it is archived; unarchive it, or stop naming it", repo)
    if not facts.get("permissions", {}).get("push"):
        return Finding(FAIL, "repository", f"{login} may not write to it; grant write access, or change tokens", repo)
    people = list(config.trusted or [login])
    if config.trust_writers:
        people.append("all writers")
    return Finding(OK, "repository", f"{login} may write to it; trusted: {', '.join(people)}", repo)


def _labels(config: Config, repo: str, *, fix: bool, dry_run: bool) -> Finding:
    wanted = labels.every(config.provider_names())
    try:
        present = labels.names(client().pages(f"/repos/{repo}/labels"))
        missing = [name for name in wanted if name not in present]
        if fix and not dry_run:
            overlapped(lambda name: labelling.create(repo, name), missing)
    except GhbError as error:
        return failure("labels", error, repo)
    if not missing:
        return Finding(OK, "labels", f"all {len(wanted)} exist", repo)
    if fix:
        done = "would create" if dry_run else "created"
        return Finding(NOTE if dry_run else OK, "labels", f"{done} {', '.join(missing)}", repo)
    named = f"all {len(wanted)}" if missing == wanted else ", ".join(missing)
    return Finding(WARN, "labels", f"it lacks {named}; run `ghb-doctor --fix`", repo)


def _lease(config: Config, repo: str) -> Finding:
    """Create a lease ref, check that an update from a stale commit fails, and delete it.

    The ref's name is not a number, so no tick takes it for an item's lease.
    """
    try:
        ref = LeaseRef(Store(repo), f"{config.lease_prefix}/doctor-{ids.new_id()}")
        commit = ref.move(None, Terms(state=LeaseState.FREE, id=ids.new_id()))
        is_guarded = False
        try:
            commit = ref.move("1" * len(commit or ""), Terms(state=LeaseState.FREE, id=ids.new_id()))
        except LeaseLostError:
            is_guarded = True
        finally:
            ref.move(commit, None)
    except PushRefusedError as error:
        remedy = "give the token write access to its contents, or set `lease_prefix` to refs that it accepts"
        return Finding(FAIL, "lease", f"{error}; {remedy}", repo)
    except (GhbError, OSError) as error:
        return Finding(FAIL, "lease", str(error), repo)
    if not is_guarded:
        problem = "a stale update got through, so two hosts could take one item; look for a wrapper that forces pushes"
        return Finding(FAIL, "lease", problem, repo)
    return Finding(OK, "lease", f"it takes refs under {config.lease_prefix}; a stale update fails", repo)
