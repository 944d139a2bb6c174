"""Look at a repository's leases from this host. A lease is a ref on GitHub whose commit message holds its terms."""

import json
import os
from pathlib import Path

from ghb_core.base import clock, files, ids, paths, stored
from ghb_core.base.typed import Typed
from ghb_core.config.schema import Config
from ghb_core.github.client import RefusedError, client, overlapped
from ghb_core.model.refusal import Refusal
from ghb_core.model.state import ClaimState
from ghb_core.model.terms import Lease, Terms, Viewpoint, obstacle


class _Sighting(Typed):
    commit: str = ""
    at: float = -1  # The uptime at which this host first saw that commit.


def host_id(repo: str) -> str:
    """What this host calls itself in a repository's leases.

    A host takes its own lease back when its local lock is free, so all who share an id must share that lock.
    A copy of the state directory has other locks, and so has the same repository under another name.
    """
    machine = [files.text_or_nothing("/etc/machine-id"), os.uname().nodename]
    return ids.digest(_random_id(), machine, paths.state_dir(), repo.lower())[:16]


def _random_id() -> str:
    path = paths.HOST_ID.path
    if not files.read_json(path).get("id"):
        with files.editing(path) as host:
            host["id"] = host.get("id") or ids.new_id()
    return str(files.read_json(path)["id"])


def is_ours(repo: str, key: int | str, terms: Terms) -> bool:
    """Whether this host took the lease, under this name of the repository."""
    if terms.host == _random_id():
        # Release 0.1.0 gave the random id alone, which copies share. The claim's file tells them apart.
        return stored.read(ClaimState, local_file(repo, key, "json")).terms.id == terms.id
    return terms.host == host_id(repo)


def local_file(repo: str, key: int | str, suffix: str) -> Path:
    """One of the files that this host keeps for a claim."""
    return paths.CLAIMS.of(repo) / f"{key}.{suffix}"


def terms_in(message: str) -> Terms:
    try:
        return Terms.parse(json.loads(message.rpartition("\n\n")[2]))
    except (ValueError, RecursionError):
        return Terms()


def terms_on_github(repo: str, commit: str) -> Terms:
    try:
        return terms_in(client().lasting(f"/repos/{repo}/git/commits/{commit}", "message")["message"])
    except RefusedError as error:
        if error.status not in (404, 422):
            raise
        return Terms()


def listed(config: Config, repo: str) -> dict[int, Lease]:
    """Every lease in a repository, by conditional requests."""
    prefix = config.lease_prefix + "/"
    try:
        refs = client().get(f"/repos/{repo}/git/matching-refs/{prefix.removeprefix('refs/')}")
    except RefusedError as error:
        if error.status != 409:  # A 409 means that the repository is empty.
            raise
        return {}
    named = {ref["ref"].removeprefix(prefix): ref["object"]["sha"] for ref in refs}
    commits = {int(name): commit for name, commit in named.items() if name.isascii() and name.isdigit()}
    found = overlapped(lambda commit: Lease(commit, terms_on_github(repo, commit)), commits.values())
    return dict(zip(commits, found, strict=True))


def watch(repo: str, key: int | str, lease: Lease) -> float:
    """The seconds since this host first saw this lease commit. Counting them here spares comparing two clocks."""
    path = paths.LEASE_SIGHTINGS.of(repo) / f"{key}.json"
    sighting, now = stored.read(_Sighting, path), clock.uptime()
    if sighting.commit != lease.commit or not 0 <= sighting.at <= now:
        sighting = _Sighting(commit=lease.commit, at=now)
        stored.write(path, sighting)
    return now - sighting.at


def refusal(config: Config, repo: str, key: int | str, lease: Lease, *, idle_here: bool = False) -> Refusal | None:
    """Why this host cannot take a lease now. `idle_here` says that no process on this host holds the item."""
    holder_lives = not idle_here and files.is_locked(local_file(repo, key, "holder"))
    here = Viewpoint(is_ours(repo, key, lease.terms), holder_lives, watch(repo, key, lease))
    return obstacle(lease.terms, here, reclaim=config.reclaim)
